"""The export's section of review pairs, with their decisions."""

from collections.abc import Iterator, Sequence

from django.utils import timezone
from rest_framework import serializers

from accounts.models import User
from core.api.fields import StrictBoolean, StrictChoice, StrictSerializer
from memories.changes import note_links
from memories.ids import memory_id
from memories.models import Memory, Pair
from transfer.archive.records import MemoryId, Record, Time, Verbatim
from transfer.archive.sections import Links, Section


class PairRecord(StrictSerializer):
    older = MemoryId()
    newer = MemoryId()
    kind = StrictChoice(Pair.Kind.values)
    state = StrictChoice(Pair.State.values)
    score = serializers.FloatField()
    reason = Verbatim(255)
    model_says = StrictBoolean(allow_null=True)
    # Version 1 lacks these.
    decided_at = Time(allow_null=True, required=False)
    state_before = serializers.ChoiceField(Pair.State.values, allow_blank=True, required=False)


def _export(user: User) -> Iterator[Record]:
    for pair in Pair.objects.filter(workspace__owner=user).order_by("pk").values(*PairRecord().fields).iterator():
        yield {**pair, "older": memory_id(pair["older"]), "newer": memory_id(pair["newer"])}


def _was_decided(pair: Pair) -> bool:
    """For version 1, where only the user could dismiss a pair, or link it without the model."""
    is_linked = pair.older.superseded_by_id == pair.newer_id and not pair.model_says
    return pair.state == Pair.State.DISMISSED or (pair.state == Pair.State.CONFIRMED and is_linked)


def _restore(links: Links, records: Sequence[Record]) -> None:
    ends = links.all_of(record[end] for record in records for end in ("older", "newer"))
    memories = Memory.objects.only("workspace", "superseded_by").in_bulk(ends)
    stored = Pair.objects.filter(older__in=ends, newer__in=ends).values_list("older", "newer")
    paired, pairs = set(map(frozenset, stored)), []
    for record in map(dict, records):
        older, newer = (memories.get(links.memory(record.pop(end)) or 0) for end in ("older", "newer"))
        if not (older and newer and older.workspace_id == newer.workspace_id) or {older.pk, newer.pk} in paired:
            continue
        # Version 1 has a second, dismissed pair where the older was chosen.
        is_reversed = "decided_at" not in record and newer.superseded_by_id == older.pk
        if is_reversed or not links.is_new(older.pk, newer.pk):
            continue
        pair = Pair(workspace_id=newer.workspace_id, older=older, newer=newer, **record)
        if "decided_at" not in record and _was_decided(pair):
            pair.decided_at, pair.state_before = timezone.now(), Pair.State.OPEN
        pairs.append(pair)
        paired.add(frozenset((older.pk, newer.pk)))
    Pair.objects.bulk_create(pairs)
    note_links(Memory.objects.filter(pk__in=[pair.older_id for pair in pairs if pair.state == Pair.State.CONFIRMED]))


SECTION = Section("pairs.jsonl", PairRecord, _export, _restore)
