"""The images' part of an export."""

import base64
from collections.abc import Iterator, Sequence
from typing import Any

from rest_framework import serializers

from accounts.access import scope_of, writable_workspace
from accounts.models import User
from core.api.fields import StrictSerializer
from inference.images import MAX_IMAGE_BYTES, ImageData, detect_format
from kos.images.models import Image
from kos.images.selectors import ID, visible_images
from memories.ids import memory_id
from memories.selectors import visible_memories
from transfer.archive.records import MemoryId, Record, Time, Verbatim
from transfer.archive.sections import Links, Section

_WHOLE_ID = rf"^{ID.pattern}\Z"


class Content(serializers.Field):
    def to_internal_value(self, data: Any) -> ImageData:
        try:
            content = base64.b64decode(data)
        except (TypeError, ValueError):
            content = b""
        if len(content) > MAX_IMAGE_BYTES or not (kind := detect_format(content)):
            raise serializers.ValidationError("Is not a PNG, JPEG or WebP image in base64.")
        return ImageData(content, kind)


class ImageRecord(StrictSerializer):
    id = serializers.RegexField(_WHOLE_ID)
    workspace = serializers.RegexField(r"^[^/]+\Z", max_length=100)
    question = MemoryId(allow_null=True)
    original = serializers.RegexField(_WHOLE_ID, allow_null=True)
    model = Verbatim(255)
    created_at = Time()
    content = Content()


class SourceRecord(StrictSerializer):
    image = serializers.RegexField(_WHOLE_ID)
    memories = serializers.ListField(child=MemoryId(), allow_empty=False)


def _export(user: User) -> Iterator[Record]:
    own = scope_of(user).own_unless_named(None)
    images = list(visible_images(own).order_by("pk"))
    ids = {image.pk: image.public_id for image in images}
    for image in images:
        yield {
            "id": image.public_id,
            "workspace": own.names[image.place],
            "question": image.question_id and memory_id(image.question_id),
            "original": ids.get(image.original_id),
            "model": image.model,
            "created_at": image.created_at,
            # Loaded one at a time, so that only one image is in memory.
            "content": base64.b64encode(Image.objects.values_list("content", flat=True).get(pk=image.pk)).decode(),
        }


def _restore(links: Links, records: Sequence[Record]) -> None:
    for record in records:
        stored = visible_images(scope_of(links.user).own_unless_named(None))
        question = links.memory(record["question"])
        original = stored.filter(public_id=record["original"]).first() if record["original"] else None
        was_forgotten = (record["question"] and not question) or (record["original"] and not original)
        if was_forgotten or stored.filter(public_id=record["id"]).exists():
            continue
        Image.objects.create(
            public_id=record["id"],
            question_id=question,
            workspace_id=None if question else writable_workspace(links.user, record["workspace"]).workspace_id,
            original=original,
            made_by=links.user,
            model=record["model"],
            format=record["content"].format,
            content=record["content"].content,
            created_at=record["created_at"],
        )


def _export_sources(user: User) -> Iterator[Record]:
    own = scope_of(user).own_unless_named(None)
    for image in visible_images(own).exclude(given=[]).order_by("pk"):
        if own_sources := visible_memories(own).filter(pk__in=image.given).order_by("pk").values_list("pk", flat=True):
            yield {"image": image.public_id, "memories": [*map(memory_id, own_sources)]}


def _restore_sources(links: Links, records: Sequence[Record]) -> None:
    """An image that has its sources was here before, and stays even if one of them has since been edited."""
    restored = visible_images(scope_of(links.user).own_unless_named(None)).filter(given=[])
    for record in records:
        for image in restored.filter(public_id=record["image"]):
            image.given = links.all_of(record["memories"])
            if len(image.given) == len(record["memories"]):
                image.save(update_fields=["given"])
            else:  # one was forgotten here
                image.delete()


SECTION = Section("images.jsonl", ImageRecord, _export, _restore)
SOURCES = Section("image-sources.jsonl", SourceRecord, _export_sources, _restore_sources)
