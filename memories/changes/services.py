"""Records what a language model says about two statements."""

from django.db import transaction

from memories.changes import findings, links
from memories.changes.candidates import follows, statements_of, when
from memories.changes.models import DOUBTFUL, Change
from memories.indexing import entries
from memories.models import Pair, Statement

_FAR_FETCHED = 0.08


@transaction.atomic
def record_replacement(*, older: Statement, newer: Statement) -> bool:
    """A language model says that `newer` replaces `older`. Returns whether `older` became outdated by that.

    It never overrules a person, and ignores statements that are gone, out of order, or not by one speaker in one place.
    Small models make wild claims, so one that the judge finds far-fetched is only queued for review.
    """
    entries.lock_workspaces([newer.workspace_id])
    stored = findings.by_memory(statements_of(newer.workspace_id, [older.memory_id, newer.memory_id]))
    told = {each.pk: each for own in stored.values() for each in own}
    if older.pk not in told or newer.pk not in told or told[older.pk].replaced_by_id:
        return False
    old, new = told[older.pk].memory, told[newer.pk].memory
    pair = links.pair_between(old.pk, new.pk)
    is_decided = pair.exclude(state=Pair.State.OPEN, decided_at=None).exists() or old.corrections.exists()
    if is_decided or (old.speaker or "") != (new.speaker or "") or when(old) >= when(new):
        return False
    if old.pk in links.successors_from([new.pk]):
        return False
    (judged,) = findings.weigh([told[older.pk]], findings.excerpt(told[newer.pk]), follows(old, new)).values()
    is_believed = judged >= _FAR_FETCHED
    probability = 1.0 if is_believed else DOUBTFUL
    links.save_changes([Change(statement=older, newer=new, newer_start=newer.start, probability=probability)])
    if is_believed:
        links.link(old, new, keep_successor=True)
    elif not pair.exists():
        kind, reason = Pair.Kind.CONTRADICTION, "the language model says that the newer replaces the older"
        pair.create(workspace_id=new.workspace_id, kind=kind, older=old, newer=new, score=probability, reason=reason)
    pair.update(model_says=True)
    return is_believed
