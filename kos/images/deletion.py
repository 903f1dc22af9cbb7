"""Images' part in forgetting: one that was drawn from a memory goes with it."""

from collections.abc import Iterator

from django.db.models import Q

from kos.images.models import Image
from kos.tools.types import Caller
from kos.work.deletion import drawn_on
from memories.deletion import leaks
from memories.deletion.forgetting import Forgetting
from memories.deletion.plans import Effect, Kind, Plan
from memories.models import Memory
from nlp.terms import query_terms


def repeated_by(caller: Caller, prompt: str) -> set[int]:
    """The memories that a model's prompt gives away. It is not kept, so this cannot wait until one is forgotten."""
    seen, terms = drawn_on(caller, prompt), {0: frozenset(query_terms(prompt))}
    others = Memory.objects.filter(pk__in=seen).exclude(pk=caller.question or 0)
    return {memory.pk for memory in others if leaks.giving_away(memory, terms, seen)}


def effects(plan: Plan) -> Iterator[Effect]:
    found: dict[int, Image] = {}
    images = Image.objects.select_related("question", "made_by").order_by("pk")
    for batch in plan.memory_ids.batches():
        newest = list(images.filter(Q(given__overlap=batch) | Q(question__in=leaks.among(batch))))
        while newest:
            found |= {image.pk: image for image in newest}
            newest = list(images.filter(original__in=newest).exclude(pk__in=found))
    for image in found.values():
        day = image.created_at.astimezone(image.made_by.zone)
        text = f"The image {image.public_id} of {day.day} {day:%B %Y} is deleted."
        workspace_id = image.question.workspace_id if image.question else image.workspace_id
        yield Effect(Kind.IMAGE, image.pk, image.public_id, text, workspace_id)


def erase(forgetting: Forgetting) -> None:
    Image.objects.filter(pk__in=forgetting.plan.changed(Kind.IMAGE)).delete()
