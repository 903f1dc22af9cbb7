"""The tools' part of an export: the user's calls, and the messages from which ranking learned."""

from collections.abc import Iterator, Sequence

from rest_framework import serializers

from accounts.models import User
from core.api.fields import StrictBoolean, StrictChoice, StrictSerializer
from core.cleaning import clean_json
from kos.tools import calls, ranking, registry, usage
from kos.tools.models import ToolCall, Use
from kos.tools.types import ToolInfo
from memories.ids import memory_id
from memories.models import Memory
from transfer.archive.records import MemoryId, Record, Time, Verbatim
from transfer.archive.sections import Links, Section

Status = ToolCall.Status
_COPIED_FIELDS = ("name", "service", "status", "error", "cached", "timed_out", "in_chat", "latency_ms", "created_at")


class CallRecord(StrictSerializer):
    name = Verbatim(64)
    service = Verbatim(32)
    status = StrictChoice(Status.values)
    arguments = serializers.JSONField()
    error = Verbatim(2000)
    cached = StrictBoolean()
    timed_out = StrictBoolean()
    in_chat = StrictBoolean()
    latency_ms = serializers.FloatField(min_value=0, max_value=1e12)
    memories = serializers.ListField(child=MemoryId())
    created_at = Time()

    def validate_arguments(self, arguments: object) -> object:
        try:
            if isinstance(arguments, dict):
                return clean_json(arguments, 50)
        except ValueError:
            pass
        raise serializers.ValidationError("Must be an object that nests at most 50 levels deep.")


class UseRecord(StrictSerializer):
    name = Verbatim(64)
    question = MemoryId()


def _export_calls(user: User) -> Iterator[Record]:
    for call in ToolCall.objects.filter(user=user).order_by("pk").iterator():
        fields = {name: getattr(call, name) for name in _COPIED_FIELDS}
        yield {**fields, "arguments": calls.display_arguments(call), "memories": [*map(memory_id, call.memories)]}


def _restore_calls(links: Links, records: Sequence[Record]) -> None:
    """As history only: a restored call cannot be confirmed, and does not count towards its tool's latency."""
    stored = ToolCall.objects.filter(user=links.user, created_at__in=[record["created_at"] for record in records])
    known, new = set(stored.values_list("name", "created_at")), []
    for record in records:
        if (record["name"], record["created_at"]) in known:
            continue
        call = ToolCall(user=links.user, **{name: record[name] for name in _COPIED_FIELDS})
        if call.status == Status.WAITING:
            call.status = Status.DECLINED
        if len(memories := links.all_of(record["memories"])) == len(record["memories"]):
            call.arguments, call.memories = record["arguments"], memories
        else:
            call.error = ""  # one of its memories was forgotten, which clears a call
        new.append(call)
    ToolCall.objects.bulk_create(new)


def _export_uses(user: User) -> Iterator[Record]:
    uses = Use.objects.filter(user=user, question__owner=user).order_by("pk")
    return ({"name": name, "question": memory_id(pk)} for name, pk in uses.values_list("name", "question"))


def _restore_uses(links: Links, records: Sequence[Record]) -> None:
    """The vectors are not exported, so the messages are embedded again."""
    wanted = dict.fromkeys((record["name"], pk) for record in records if (pk := links.memory(record["question"])))
    known = set(Use.objects.filter(user=links.user).values_list("name", "question"))
    texts = dict(Memory.objects.filter(pk__in=[pk for _, pk in wanted]).values_list("pk", "content"))
    entries = {entry.name: entry for entry in registry.for_listing(links.user)}
    for name, pk in wanted:
        if (name, pk) not in known and pk in texts:
            served = ranking.served_by(texts[pk], [entries.get(name) or ToolInfo(name, "", {}, "")])
            usage.learn(user=links.user, served=served, question=pk)


SECTIONS = (
    Section("tool_calls.jsonl", CallRecord, _export_calls, _restore_calls),
    Section("tool_uses.jsonl", UseRecord, _export_uses, _restore_uses),
)
