"""Serializers for memories and conversations."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from rest_framework import serializers

from accounts.access import Scope
from core.api.fields import Metadata, StrictBoolean, StrictChoice, StrictSerializer, Text
from core.api.pagination import PageQuery
from memories.api.fields import MAX_CONTENT_CHARS, MAX_TOPIC_CHARS, Moment, WorkspaceName
from memories.branches import Tree
from memories.ids import conversation_id, memory_id
from memories.models import Conversation, Memory, MemoryType
from memories.selectors import Filters

MAX_MEMORIES = 1000
MAX_MESSAGES = 20_000
STORED_ROLES = ("user", "assistant", "tool")
ROLES = (*STORED_ROLES, "system", "developer")
_CURRENT = "True: only what nothing supersedes. False: only what is outdated."
_moment = Moment().to_representation


def _optional(max_length: int) -> Text:
    return Text(required=False, allow_null=True, max_length=max_length)


class _ContentSerializer(StrictSerializer):
    content = Text(max_length=MAX_CONTENT_CHARS, trim_whitespace=False)
    timestamp = Moment(required=False, allow_null=True, help_text="Now, if not given.")
    metadata = Metadata(required=False, allow_null=True)
    external_id = _optional(255)
    speaker = _optional(100)

    def validate_metadata(self, metadata: dict[str, Any] | None) -> dict[str, Any]:
        return metadata or {}


class MemorySerializer(_ContentSerializer):
    id = serializers.CharField(read_only=True)
    type = StrictChoice(MemoryType.values, required=False)
    workspace = WorkspaceName()
    conversation = serializers.CharField(read_only=True, allow_null=True)
    role = StrictChoice(STORED_ROLES, required=False, allow_null=True)
    anchor = StrictBoolean(
        required=False, help_text="Always put before the model. Detected from the text, if not given."
    )
    superseded_by = serializers.CharField(read_only=True, allow_null=True)


class MemoryChangeSerializer(MemorySerializer):
    keep_version = StrictBoolean(
        required=False, help_text="Keep the old text as an earlier version. If not, the removed words are forgotten."
    )


def present_memory(memory: Memory, workspaces: dict[int, str]) -> dict[str, Any]:
    """MemorySerializer's shape, built directly: through DRF's fields a search would take milliseconds longer."""
    return {
        "id": memory.public_id,
        "content": memory.content,
        "type": memory.type,
        "workspace": workspaces[memory.workspace_id],
        "timestamp": _moment(memory.timestamp),
        "metadata": memory.metadata,
        "external_id": memory.external_id,
        "conversation": memory.conversation_id and conversation_id(memory.conversation_id),
        "role": memory.role,
        "speaker": memory.speaker,
        "anchor": memory.anchor,
        "superseded_by": memory.superseded_by_id and memory_id(memory.superseded_by_id),
    }


def present_memories(memories: list[Memory], scope: Scope) -> list[dict[str, Any]]:
    workspaces = scope.names
    return [present_memory(memory, workspaces) for memory in memories]


class FilterSerializer(StrictSerializer):
    workspace = WorkspaceName()
    type = StrictChoice(MemoryType.values, required=False, allow_null=True)
    date_from = Moment(required=False, allow_null=True, help_text="Inclusive.")
    date_to = Moment(at_end=True, required=False, allow_null=True, help_text="Inclusive.")
    metadata = Metadata(
        required=False,
        allow_null=True,
        help_text="Each key has that value, or a list that holds it. `metadata.KEY` works too.",
    )
    external_id = _optional(255)
    current: serializers.BooleanField = StrictBoolean(required=False, allow_null=True, help_text=_CURRENT)

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        """Gathers each `metadata.KEY` under `metadata`."""
        named = [name for name in data if name.startswith("metadata.")] if isinstance(data, Mapping) else []
        if "metadata." in named:
            raise serializers.ValidationError({"metadata.": "Name a key, as in metadata.project=garden."})
        if named and "metadata" not in data:
            metadata = {name.removeprefix("metadata."): data[name] for name in named}
            data = {name: value for name, value in data.items() if name not in named} | {"metadata": metadata}
        return super().to_internal_value(data)

    def validate(self, filters: dict[str, Any]) -> dict[str, Any]:
        if filters.get("date_from") and filters.get("date_to") and filters["date_from"] > filters["date_to"]:
            raise serializers.ValidationError({"date_to": "Must not be before date_from."})
        return filters


def filters_from(validated: dict[str, Any]) -> Filters:
    return Filters(**{each.name: validated[each.name] for each in fields(Filters) if each.name in validated})


class MemoryQuery(FilterSerializer, PageQuery):
    q = Text(required=False, allow_blank=True, max_length=MAX_TOPIC_CHARS, help_text="The text holds every word.")
    current = serializers.BooleanField(required=False, help_text=_CURRENT)


class ConversationQuery(PageQuery):
    workspace = WorkspaceName()
    external_id = Text(required=False, max_length=255)


class MessageSerializer(_ContentSerializer):
    role = StrictChoice(ROLES, help_text="System and developer messages are not stored.")
    content = Text(max_length=MAX_CONTENT_CHARS, trim_whitespace=False, allow_blank=True, help_text="Skipped if empty.")


class NewConversationSerializer(StrictSerializer):
    external_id = _optional(255)
    title = Text(required=False, allow_null=True, allow_blank=True, max_length=500)
    workspace = WorkspaceName()
    messages: serializers.ListSerializer = serializers.ListSerializer(
        child=MessageSerializer(), allow_empty=False, max_length=MAX_MESSAGES
    )


class ConversationSerializer(serializers.Serializer):
    id = serializers.CharField()
    external_id = serializers.CharField(allow_null=True)
    title = serializers.CharField()
    workspace = serializers.CharField()
    created_at = Moment()
    updated_at = Moment()
    message_count = serializers.IntegerField()


class TranscriptSerializer(ConversationSerializer):
    messages = MemorySerializer(many=True, help_text="The branch that is shown, in order.")
    other_messages = MemorySerializer(many=True, help_text="Those of other branches, such as regenerated replies.")


class SavedTranscriptSerializer(TranscriptSerializer):
    added = serializers.IntegerField(help_text="How many of the messages were new.")
    forgotten = serializers.IntegerField(help_text="How many were left out, because they had been forgotten.")
    skipped = serializers.IntegerField(help_text="How many were empty, or system or developer messages.")


class RenameSerializer(StrictSerializer):
    title = Text(allow_blank=True, max_length=500)


class NamedSerializer(serializers.Serializer):
    id = serializers.CharField()
    title = serializers.CharField()


class SurroundingsSerializer(serializers.Serializer):
    memory = MemorySerializer()
    can_write = serializers.BooleanField(help_text="Whether the user may change or forget it.")
    pinned = serializers.BooleanField(help_text="Whether it is an anchor by the user's choice.")
    conversation = NamedSerializer(allow_null=True)
    before = MemorySerializer(many=True)
    after = MemorySerializer(many=True)


def present_conversation(conversation: Conversation, scope: Scope, message_count: int) -> dict[str, Any]:
    return {
        "id": conversation.public_id,
        "external_id": conversation.external_id,
        "title": conversation.title,
        "workspace": scope.names[conversation.workspace_id],
        "created_at": _moment(conversation.created_at),
        "updated_at": _moment(conversation.updated_at),
        "message_count": message_count,
    }


def present_transcript(conversation: Conversation, scope: Scope) -> dict[str, Any]:
    shown, messages = Tree.of(conversation).shown, list(conversation.messages.order_by("position"))
    return {
        **present_conversation(conversation, scope, len(messages)),
        "messages": present_memories([each for each in messages if (each.position or 0) in shown], scope),
        "other_messages": present_memories([each for each in messages if (each.position or 0) not in shown], scope),
    }
