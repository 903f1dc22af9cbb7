"""Records what a language model says about two statements."""

from django.core.exceptions import ValidationError
from django.db import transaction

from memories.changes import links
from memories.changes.models import Change
from memories.indexing import entries
from memories.models import Pair, Statement


@transaction.atomic
def record_replacement(*, older: Statement, newer: Statement) -> bool:
    """A language model says that `newer` replaces `older`. Returns whether `older` became outdated by that.

    It never overrules a person, and ignores statements that are gone, out of order, or not by one speaker in one place.
    """
    entries.lock_workspaces([newer.workspace_id])
    stored = Statement.objects.filter(workspace=newer.workspace_id).select_related("memory").defer("vector")
    found = stored.in_bulk([older.pk, newer.pk])
    if len(found) < 2 or found[older.pk].replaced_by_id:
        return False
    old, new = found[older.pk].memory, found[newer.pk].memory
    pair = links.pair_between(old.pk, new.pk)
    is_decided = pair.exclude(state=Pair.State.OPEN, decided_at=None).exists()
    if is_decided or old.corrections.exists() or (old.speaker or "") != (new.speaker or ""):
        return False
    if (old.timestamp, old.pk) >= (new.timestamp, new.pk):
        return False
    try:
        with transaction.atomic():
            Change.objects.update_or_create(
                statement=older, newer=new, defaults={"newer_start": newer.start, "probability": 1.0}
            )
            links.link(old, new, keep_successor=True)
    except ValidationError:  # they are linked in the opposite order
        return False
    pair.update(model_says=True)
    return True
