"""Works through `Pending` in short steps. It embeds and judges with no lock held, and every step can be repeated."""

import logging
import time
from collections.abc import Collection, Sequence
from typing import Any

from django.db import DatabaseError, transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from core.db import try_advisory_lock
from inference.encoder import current_encoder
from memories.changes import note_changes, note_links
from memories.indexing import entries, late_entries, maintenance, pending
from memories.indexing.pending import MOST_RECENT, Stage
from memories.models import Memory, Passage, Pending
from memories.profile.selectors import with_core_facts

logger = logging.getLogger(__name__)

STEP = 128  # passages; about a second of work, after which it is another user's turn
_GATHER_SECONDS = 0.5
_LOCK = 0x696E6478

stepped = Signal()  # after a step for an import, with its `source`, `rows`, `embedded` passages and `seconds`


def finish(rows: Sequence[Pending]) -> None:
    """Does now what a write has queued. In a transaction it is left to the next read, which holds no lock."""
    if pending.is_in_transaction():
        return
    try:
        for start in range(0, len(rows), STEP):
            _process(rows[start : start + STEP])
    except Exception as error:  # the write is committed, and the worker will try again
        logger.warning("Indexing is left to the worker.", exc_info=not isinstance(error, DatabaseError))


def finish_recent(workspace_ids: Collection[int], **_: Any) -> None:
    """Precedes every read, so that it knows of the changes that earlier writes told of."""
    if not pending.is_in_transaction():
        recent = Pending.objects.filter(workspace_id__in=workspace_ids, stage=Stage.RECENT)
        finish(list(recent.order_by("-pk")[:STEP]))


def finish_among(memory_ids: Collection[int]) -> None:
    """For a search's best hits, if a burst of writes has outrun the worker. An import's have to wait their turn."""
    finish(list(Pending.objects.filter(memory__in=memory_ids, source=0, stage=Stage.STATEMENTS)))


def catch_up() -> None:
    """Until nothing is left, or another process is doing the rest. Users take turns, and so do one user's imports."""
    failed: set[int] = set()
    served: dict[int, int] = {}  # each user's last source
    while True:
        owner_id, done = 0, []
        owners = Pending.objects.exclude(owner_id__in=failed).order_by("owner_id").values_list("owner_id", flat=True)
        while owner_id := owners.filter(owner_id__gt=owner_id).first() or 0:
            own = Pending.objects.filter(owner_id=owner_id)
            try:
                if rows := step(own.filter(source__gt=served.get(owner_id, -1))) or step(own):
                    served[owner_id] = rows[0].source
                    done += rows
            except Exception:  # it must not hold up other users
                logger.exception("Indexing failed for user %s, and will be tried again.", owner_id)
                failed.add(owner_id)
        if not done:
            return
        if all(row.stage == Stage.RECENT for row in done) and len(done) < MOST_RECENT // 2:
            time.sleep(_GATHER_SECONDS)  # in a burst of writes, larger steps cost much less


def drain(owner_id: int) -> None:
    """For measurements, which write in a transaction that they roll back."""
    while step(Pending.objects.filter(owner_id=owner_id)):
        pass


def step(queue: QuerySet[Pending]) -> list[Pending]:
    """One step through one user's rows, which it returns. None are if another process is at work on that user's."""
    ordered = queue.order_by("source", "stage", "-said_at")
    if (first := ordered.first()) is None:
        return []
    current_encoder()  # loading it must not count towards an import's estimate
    with try_advisory_lock(_LOCK, first.owner_id) as is_ours:
        alike = ordered.filter(source=first.source, stage=first.stage)
        rows, size, began = [], 0, time.monotonic()
        for row in alike[:STEP] if is_ours else ():
            if size < STEP:
                rows.append(row)
                size += row.passages
        if not rows:
            return []
        embedded = _process(rows)
        if first.source:
            stepped.send(None, source=first.source, rows=rows, embedded=embedded, seconds=time.monotonic() - began)
    if first.stage != Stage.RECENT and not Pending.objects.filter(workspace_id=first.workspace_id).exists():
        maintenance.request_build_if_due()
    return rows


def _process(rows: Sequence[Pending]) -> int:
    """Takes rows of one stage to the next, and returns how many passages it embedded."""
    stage, queued = rows[0].stage, Pending.objects.filter(pk__in=[row.pk for row in rows])
    if stage in (Stage.OWN_WORDS, Stage.REST):
        return _embed(rows, queued.filter(stage=stage))
    is_parsed = stage == Stage.RECENT and all(row.finds_changes for row in rows)
    embedded = 0 if is_parsed else _parse(rows)
    new = {row.memory_id for row in rows if row.finds_changes}
    memories = list(Memory.objects.filter(pk__in=[row.memory_id for row in rows]).defer("metadata"))
    note_changes(each for each in memories if each.pk in new)
    note_links(each for each in memories if each.pk not in new)
    with transaction.atomic():
        if stage != Stage.RECENT:  # the lock counts as a write, so that no cached result says it is still indexing
            entries.lock_workspaces(each.workspace_id for each in memories)
        queued.delete()
    return embedded


def _stale(rows: Sequence[Pending]) -> list[Passage]:
    passages = maintenance.stale_passages().filter(memory__in=[row.memory_id for row in rows])
    return list(passages.defer("vector").order_by("pk"))


def _embed(rows: Sequence[Pending], queued: QuerySet[Pending]) -> int:
    """A long memory takes several steps."""
    stale = _stale(rows)
    vectors = late_entries.embed_passages(stale[: 2 * STEP])
    done = queued.exclude(memory__in={each.memory_id for each in stale[2 * STEP :]})
    with transaction.atomic():
        embedded = late_entries.store_passages(vectors)
        if rows[0].stage == Stage.OWN_WORDS:
            done.update(stage=Stage.STATEMENTS)
        else:
            late_entries.mark_parsed(done.values("memory"))
            done.delete()
    return embedded


def _parse(rows: Sequence[Pending]) -> int:
    """Stores statements and anchors, and any vectors that are missing."""
    stale = _stale(rows)
    embedded = late_entries.store_passages(late_entries.embed_passages(stale)) if stale else 0
    if statements := late_entries.read_statements([row.memory_id for row in rows]):
        asked = Memory.objects.filter(pk__in=[row.memory_id for row in rows if row.finds_anchor])
        with transaction.atomic():
            late_entries.store_statements(statements)
            with_core_facts(asked.filter(anchor=False, unpinned=False, superseded_by=None)).update(anchor=True)
    return embedded
