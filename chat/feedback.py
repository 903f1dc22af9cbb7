"""Records what users think of replies. Each field that is given replaces its earlier value."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from accounts.access import Scope
from accounts.models import User
from chat.models import Feedback, Rating, Turn
from memories.models import Memory
from memories.selectors import get_memory
from routing.models import Trace


def _rate(user: User, conversation_id: int, said: dict[str, Any]) -> None:
    """An answer that is sent again unchanged keeps the time at which it was given."""
    rating, _ = Rating.objects.select_for_update().get_or_create(user=user, conversation_id=conversation_id)
    for name, value in said.items():
        if value != getattr(rating, name):
            setattr(rating, name, value)
            setattr(rating, f"{name}_at", timezone.now())
    requests = Trace.objects.filter(user=user, conversation=conversation_id)
    rating.trace_id = requests.order_by("pk").values_list("pk", flat=True).last()
    rating.save()


@transaction.atomic
def give_feedback(*, scope: Scope, message: Memory, said: dict[str, Any]) -> None:
    if message.conversation_id is None:
        raise ValidationError({"message_id": "Must name a message in a conversation."})
    overall = {name: value for name, value in said.items() if name in ("rating", "goal_met")}
    if overall:
        _rate(scope.user, message.conversation_id, overall)
    if not said.keys() - overall.keys():
        return
    thumbs = {"helpful": said["helpful"]} if "helpful" in said else {}
    trace_id = Turn.objects.filter(reply=message, user=scope.user).values_list("trace", flat=True).first()
    values = thumbs | {"trace_id": trace_id}
    feedback, _ = Feedback.objects.update_or_create(user=scope.user, message=message, defaults=values)
    relevant, irrelevant = (
        {get_memory(scope, each) for each in said.get(name, ())} for name in ("relevant", "irrelevant")
    )
    if relevant & irrelevant:
        raise ValidationError({"irrelevant": "Must not name a memory that is also marked relevant."})
    for name, marks, marked, others in (
        ("relevant", feedback.relevant, relevant, feedback.irrelevant),
        ("irrelevant", feedback.irrelevant, irrelevant, feedback.relevant),
    ):
        if name in said:
            marks.set(marked)
            others.remove(*marked)


def delete_orphans() -> None:
    """Deletes votes whose message or conversation, and whose trace, are gone."""
    Feedback.objects.filter(message=None, trace=None).delete()
    Rating.objects.filter(conversation=None, trace=None).delete()
