"""Deletes the images that were generated from a deleted memory."""

from collections.abc import Iterable

from django.db.models import Q

from kos.images.models import Image
from kos.tools.types import Caller
from kos.work.deletion import drawn_on
from memories.deletion import leaks
from memories.deletion.handlers import DeletionHandler
from memories.deletion.leaks import id_array
from memories.deletion.plans import Deletion, Effect, Kind, Plan
from memories.models import Memory
from nlp.terms import query_terms


def repeated_by(caller: Caller, prompt: str) -> set[int]:
    """The memories that a model's prompt reveals. Prompts are not stored, so this runs at generation time."""
    seen, terms = drawn_on(caller, prompt), {0: frozenset(query_terms(prompt))}
    others = Memory.objects.filter(pk__in=seen).exclude(pk=caller.question or 0)
    return {memory.pk for memory in others if leaks.revealing_texts(memory, terms, seen)}


class ImageHandler(DeletionHandler):
    def effects(self, plan: Plan) -> Iterable[Effect]:
        found: dict[int, Image] = {}
        images = Image.objects.select_related("question", "made_by").order_by("pk")
        for batch in plan.touched.batches():  # no prompt is kept to tell which clause an image shows
            newest = list(images.filter(Q(given__overlap=id_array(batch)) | Q(question__in=leaks.among(batch))))
            while newest:
                found |= {image.pk: image for image in newest}
                newest = list(images.filter(original__in=newest).exclude(pk__in=found))
        for image in found.values():
            day = image.created_at.astimezone(image.made_by.zone)
            text = f"The image {image.public_id} of {day.day} {day:%B %Y} is deleted."
            workspace_id = image.question.workspace_id if image.question else image.workspace_id
            yield Effect(Kind.IMAGE, image.pk, image.public_id, text, workspace_id)

    def pre_delete(self, deletion: Deletion) -> None:
        Image.objects.filter(pk__in=deletion.plan.changed(Kind.IMAGE)).delete()
