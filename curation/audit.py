"""Writes and reads the audit log. Nothing here takes text, so none can end up in it."""

from collections.abc import Iterable, Sequence

from django.db.models import Q, QuerySet

from accounts.models import User
from curation.models import Action, AuditEntry
from kos.tools.models import ToolCall
from memories.ids import memory_id
from memories.models import Conversation, Memory
from routing.models import Trace

MAX_IDS = 1000

Readable = Memory | Conversation | Trace | ToolCall


def record(
    *, actor: User | None, action: Action, ids: Sequence[str], owner_ids: Iterable[int], count: int | None = None
) -> None:
    AuditEntry.objects.create(
        actor_number=actor.pk if actor else None,
        action=action,
        ids=list(ids[:MAX_IDS]),
        count=len(ids) if count is None else count,
        owners=sorted(set(owner_ids)),
    )


def record_memories(*, actor: User | None, action: Action, pks: Sequence[int], owner_ids: Iterable[int]) -> None:
    ids = [memory_id(pk) for pk in pks[:MAX_IDS]]
    record(actor=actor, action=action, ids=ids, owner_ids=owner_ids, count=len(pks))


def record_change(*, actor: User, action: Action, memories: Sequence[Memory]) -> None:
    pks, owner_ids = [memory.pk for memory in memories], [memory.owner_id for memory in memories]
    record_memories(actor=actor, action=action, pks=pks, owner_ids=owner_ids)


def record_reading(*, reader: User, action: Action, shown: Iterable[Readable]) -> None:
    """Logs reads of other users' data. A search that could have found some counts, even with no results."""
    named = ((f"trace_{r.pk}", r.user_id) if isinstance(r, Trace) else (r.public_id, r.owner_id) for r in shown)
    others = {name: owner_id for name, owner_id in named if owner_id != reader.pk}
    if others or (action == Action.SEARCH and reader.has_perm("memories.read_others")):
        record(actor=reader, action=action, ids=list(others), owner_ids=others.values())


def entries_for(user: User) -> QuerySet[AuditEntry]:
    """Without the view permission, users see only their own actions and actions on their data."""
    entries = AuditEntry.objects.order_by("-pk")
    if user.has_perm("curation.view_auditentry"):
        return entries
    return entries.filter(Q(actor_number=user.pk) | Q(owners__contains=[user.pk]))


def naming(entries: QuerySet[AuditEntry], name: str) -> QuerySet[AuditEntry]:
    """The entries that name an id, or a user as the actor or the owner."""
    people = list(User.objects.filter(username=name).values_list("pk", flat=True))
    return entries.filter(Q(ids__contains=[name.lower()[:32]]) | Q(actor_number__in=people) | Q(owners__overlap=people))
