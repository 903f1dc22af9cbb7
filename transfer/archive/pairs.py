"""The review queues, so that what was dismissed is not raised again."""

from collections.abc import Iterator, Sequence

from rest_framework import serializers

from accounts.models import User
from memories.ids import memory_id
from memories.models import Memory, Pair
from restapi.fields import Closed, Flag, OneOf
from transfer.archive.records import MemoryId, Record, Verbatim
from transfer.archive.sections import Links, Section


class PairRecord(Closed):
    older = MemoryId()
    newer = MemoryId()
    kind = OneOf(Pair.Kind.values)
    state = OneOf(Pair.State.values)
    score = serializers.FloatField()
    reason = Verbatim(255)
    model_says = Flag(allow_null=True)


def _export(user: User) -> Iterator[Record]:
    for pair in Pair.objects.filter(workspace__owner=user).order_by("pk").values(*PairRecord().fields).iterator():
        yield {**pair, "older": memory_id(pair["older"]), "newer": memory_id(pair["newer"])}


def _restore(links: Links, records: Sequence[Record]) -> None:
    ends = links.all_of(record[end] for record in records for end in ("older", "newer"))
    workspaces = dict(Memory.objects.filter(pk__in=ends).values_list("pk", "workspace"))
    pairs = []
    for record in map(dict, records):
        older, newer = links.memory(record.pop("older")), links.memory(record.pop("newer"))
        if older and newer and workspaces[older] == workspaces[newer]:
            pairs.append(Pair(workspace_id=workspaces[newer], older_id=older, newer_id=newer, **record))
    Pair.objects.bulk_create(pairs, ignore_conflicts=True)


SECTION = Section("pairs.jsonl", PairRecord, _export, _restore)
