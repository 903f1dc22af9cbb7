"""Records what users think of replies. Each field that is given replaces their earlier word on it."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.access import Scope
from chat.models import Feedback, Rating
from memories.models import Memory
from memories.selectors import get_memory


@transaction.atomic
def give_feedback(*, scope: Scope, message: Memory, said: dict[str, Any]) -> None:
    if message.conversation_id is None:
        raise ValidationError({"message_id": "Must name a message in a conversation."})
    overall = {name: value for name, value in said.items() if name in ("rating", "goal_met")}
    if overall:
        Rating.objects.update_or_create(user=scope.user, conversation_id=message.conversation_id, defaults=overall)
    if not said.keys() - overall.keys():
        return
    thumbs = {"helpful": said["helpful"]} if "helpful" in said else {}
    feedback, _ = Feedback.objects.update_or_create(user=scope.user, message=message, defaults=thumbs)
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
