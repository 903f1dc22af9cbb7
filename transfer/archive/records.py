"""The export's layout, and the serializer of each kind of line."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from rest_framework import serializers

from core.api.fields import Metadata, StrictBoolean, StrictChoice, StrictInteger, StrictSerializer, Text
from memories.api.fields import MAX_CONTENT_CHARS, Moment
from memories.branches import ROOT
from memories.ids import conversation_pk, memory_pk
from memories.models import MemoryType

FORMAT = "recollect"
VERSION = 2
MANIFEST = "recollect.json"
WORKSPACES, CONVERSATIONS, MEMORIES = "workspaces.jsonl", "conversations.jsonl", "memories.jsonl"
_LAST_POSITION = 2**30

Record = dict[str, Any]


class Id(serializers.Field):
    """A public id from the exporting instance, parsed to its number. It is not a primary key here."""

    parse: Callable[[str], int | None]

    def to_internal_value(self, data: Any) -> int:
        if not isinstance(data, str) or (pk := self.parse(data)) is None:
            raise serializers.ValidationError("Is not an id of the right kind.")
        return pk


class MemoryId(Id):
    parse = staticmethod(memory_pk)


class ConversationId(Id):
    parse = staticmethod(conversation_pk)


class Verbatim(Text):
    def __init__(self, max_length: int | None = None, **kwargs: Any) -> None:
        super().__init__(max_length=max_length, trim_whitespace=False, allow_blank=True, **kwargs)


class Position(StrictInteger):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(min_value=0, max_value=_LAST_POSITION, **kwargs)


class Time(Moment):
    def _read(self, text: str) -> tuple[datetime, None]:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            self.fail("invalid")
        if moment.tzinfo is None:
            self.fail("invalid")
        return moment, None


class MemberRecord(StrictSerializer):
    """A line that describes another file of the zip."""

    member = serializers.RegexField(r"^files(?:/(?![. ]+(?:/|\Z))[^/\\]+)+\Z", max_length=1000, trim_whitespace=False)
    size = StrictInteger(min_value=0)
    sha256 = serializers.RegexField(r"^[0-9a-f]{64}\Z")


class WorkspaceRecord(StrictSerializer):
    name = Text(max_length=100, trim_whitespace=False)
    retention_days = StrictInteger(allow_null=True, min_value=1, max_value=36_500)
    created_at = Time()

    def validate_name(self, name: str) -> str:
        if "/" in name:
            raise serializers.ValidationError("Must not hold a slash.")
        return name


class ConversationRecord(StrictSerializer):
    id = ConversationId()
    workspace = Verbatim(100)
    external_id = Verbatim(255, allow_null=True)
    title = Verbatim(500)
    next_position = Position()
    summary = MemoryId(allow_null=True)
    summarized_to = Position()
    created_at = Time()
    updated_at = Time()
    # Version 1 lacks these.
    is_renamed = StrictBoolean(default=False)
    forks = serializers.DictField(child=StrictInteger(min_value=ROOT), default=dict)
    head = Position(allow_null=True, default=None)

    def validate(self, record: Record) -> Record:
        for start, parent in record["forks"].items():
            if not (re.fullmatch(r"0|[1-9][0-9]{0,9}", start) and parent < int(start) <= record["next_position"]):
                raise serializers.ValidationError({"forks": "A branch must follow an earlier position."})
        if record["head"] is not None and record["head"] >= record["next_position"]:
            raise serializers.ValidationError({"head": "Must be one of its positions."})
        return record


class MemoryRecord(StrictSerializer):
    id = MemoryId()
    workspace = Verbatim(100)
    type = StrictChoice(MemoryType.values)
    content = Verbatim(2 * MAX_CONTENT_CHARS)  # a merged memory, or a reply, may pass the API's limit
    timestamp = Time()
    created_at = Time()
    metadata = Metadata()
    external_id = Verbatim(255, allow_null=True)
    conversation = ConversationId(allow_null=True)
    position = Position(allow_null=True)
    role = Verbatim(16, allow_null=True)
    speaker = Verbatim(100, allow_null=True)
    anchor = StrictBoolean()
    pinned = StrictBoolean()
    unpinned = StrictBoolean(default=False)  # not in version 1
    indexed = StrictBoolean()
    superseded_by = MemoryId(allow_null=True)
    sources = serializers.ListField(child=MemoryId())

    def validate(self, record: Record) -> Record:
        if (record["conversation"] is None) != (record["position"] is None):
            raise serializers.ValidationError({"position": "Goes together with a conversation."})
        return record
