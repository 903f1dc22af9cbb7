"""Forgetting in two steps. An offer lists memories with ticks; accepting it applies the plan that was last shown."""

import secrets
from collections.abc import Collection, Iterable
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import Http404
from django.utils import timezone

from accounts.access import Scope
from accounts.audience import audience_of
from core.crypto import keyed_hash
from memories.deletion import forgetting, handlers, records
from memories.deletion.clauses import Cut
from memories.deletion.leaks import among
from memories.deletion.plans import Kind, Plan
from memories.deletion.selection import Selection, writable
from memories.ids import memory_id, memory_pk
from memories.models import Memory, MemoryType, Offer
from memories.selectors import visible_memories
from memories.services import update_memory

LIFETIME = timedelta(minutes=30)

_DERIVED = Q(indexed=False) | Q(type=MemoryType.SUMMARY)
_SAME_LOSS = {Kind.THREAD_TITLE: Kind.THREAD, Kind.CHAT_TITLE: Kind.CHAT}


class PreviewChanged(Exception):
    def __init__(self) -> None:
        super().__init__("More would go than the last preview showed, so nothing was forgotten. Look at it again.")


def url_of(token: str) -> str:
    return f"/memory/forget/{token}"


def pending() -> QuerySet[Offer]:
    return Offer.objects.filter(created_at__gte=timezone.now() - LIFETIME)


def _reaches_beyond(scope: Scope, offer: Offer) -> bool:
    """Whether the offer lists anything outside the scope. A request confined to one workspace may not see it."""
    elsewhere = Memory.objects.filter(pk__in=among(offer.memories)).exclude(workspace__in=scope.workspace_ids)
    return elsewhere.exists() or len(handlers.load_records(audience_of(scope), offer.records)) < len(offer.records)


def get_offer(scope: Scope, token: str, *, lock: bool = False) -> Offer:
    offers = pending().filter(user=scope.user, token=token)
    offer = (offers.select_for_update() if lock else offers).first()
    if offer and not (scope.user.confinement and _reaches_beyond(scope, offer)):
        return offer
    raise Http404("This preview is unknown, used or expired. Ask again what would be forgotten.")


def _ids(memories: QuerySet[Memory]) -> list[int]:
    return list(memories.order_by("-timestamp", "-pk").values_list("pk", flat=True))


def _digest(memory: Memory) -> str:
    return keyed_hash("clauses", memory.content)


def propose(*, scope: Scope, selection: Selection, question: int | None = None, in_admin: bool = False) -> Offer:
    """Every standalone memory gets a tick box, even a derived one. Replies and summaries get none."""
    Offer.objects.filter(created_at__lt=timezone.now() - LIFETIME).delete()
    ticked, doubtful = ([pk for pk in ids if pk != question] for ids in (selection.ticked, selection.doubtful))
    echoes = set(_ids(Memory.objects.filter(_DERIVED, pk__in=among(ticked))))
    cuts = [selection.cuts[pk] for pk in ticked if pk in selection.cuts]
    following = set(forgetting.collect_with_cuts(set(ticked) - echoes - set(selection.cuts), cuts, Q(pk=question or 0)))
    ticked = [pk for pk in ticked if not (pk in echoes and pk in following)]
    further = visible_memories(writable(scope)).filter(pk__in=among(following.difference(ticked)))
    ticked += _ids(further.exclude(_DERIVED).exclude(role__in=("assistant", "tool")))
    doubtful = [pk for pk in doubtful if pk not in following]
    return Offer.objects.create(
        user=scope.user,
        token=secrets.token_urlsafe(24),
        memories=[*ticked, *doubtful],
        records=[*selection.records, *selection.doubtful_records],
        unticked=[*map(memory_id, doubtful), *selection.doubtful_records],
        clauses={
            cut.memory.public_id: {"spans": cut.spans, "digest": _digest(cut.memory), "whole": False}
            for pk, cut in selection.cuts.items()
            if pk != question
        },
        questions=[question] if question else [],
        in_admin=in_admin,
    )


def listed_ids(offer: Offer) -> list[str]:
    """The public ids of the offer's entries, in the order of their numbers."""
    return [*map(memory_id, offer.memories), *offer.records]


def set_ticks(offer: Offer, ticked: Collection[str], within: Collection[str] | None = None) -> None:
    """Ticks exactly these ids. Entries outside `within` are unchanged. The next preview saves the ticks."""
    listed, ticked = listed_ids(offer), set(ticked)
    if unknown := ticked.difference(listed):
        raise ValidationError({"ids": f"{min(unknown)} is not in this preview."})
    changed = set(listed if within is None else within) | ticked
    unticked = (set(offer.unticked) - changed) | (changed - ticked)
    offer.unticked = [each for each in listed if each in unticked]


def set_whole(offer: Offer, whole: Collection[str], within: Collection[str] | None = None) -> None:
    """Exactly these memories go whole, and not just their clauses. Entries outside `within` are unchanged."""
    if unknown := set(whole).difference(listed_ids(offer)):
        raise ValidationError({"whole": f"{min(unknown)} is not in this preview."})
    for public_id, clauses in offer.clauses.items():
        if within is None or public_id in within:
            clauses["whole"] = public_id in whole


def whole_ids(offer: Offer) -> list[str]:
    return [public_id for public_id, clauses in offer.clauses.items() if clauses["whole"]]


def possible_cut(offer: Offer, memory: Memory) -> Cut | None:
    """None also if the memory has been edited since, so that the offsets mean nothing."""
    clauses = offer.clauses.get(memory.public_id)
    if not clauses or clauses["digest"] != _digest(memory):
        return None
    return Cut(memory, [(start, end) for start, end in clauses["spans"]])


def _cuts(offer: Offer, ticked: QuerySet[Memory]) -> list[Cut]:
    in_part = offer.clauses.keys() - whole_ids(offer)
    memories: Iterable[Memory] = ticked.filter(pk__in=among(filter(None, map(memory_pk, in_part)))) if in_part else ()
    return [cut for memory in memories if (cut := possible_cut(offer, memory))]


def _ticked(scope: Scope, offer: Offer) -> tuple[QuerySet[Memory], list[records.Record]]:
    unticked = set(offer.unticked)
    memory_ids = [pk for pk in offer.memories if memory_id(pk) not in unticked]
    others = handlers.load_records(audience_of(scope), [each for each in offer.records if each not in unticked])
    return visible_memories(scope).filter(pk__in=among(memory_ids)).order_by(), others


def plan_of(scope: Scope, offer: Offer) -> Plan:
    memories, others = _ticked(scope, offer)
    unticked, cuts = set(offer.unticked), _cuts(offer, memories)
    kept = handlers.load_records(audience_of(scope), [each for each in offer.records if cuts and each in unticked])
    return forgetting.make_plan(
        memories.exclude(pk__in=among(cut.memory.pk for cut in cuts)).values_list("pk", flat=True),
        cuts=cuts,
        kept_words=" ".join(record.content for record in kept),
        record_ids=[record.public_id for record in others],
        kept_records=unticked.intersection(offer.records),
        kept=[pk for pk in offer.memories if memory_id(pk) in unticked],
        request=[*offer.questions, *(pk for each in handlers.registry for pk in each.replies_to(offer.questions))],
    )


def losses(plan: Plan) -> dict[str, list]:
    """By kind, the ids of all that would be deleted or lose its words."""
    found: dict[str, list] = {"memory": list(plan.memory_ids), "record": list(plan.record_ids), "cut": [*plan.cuts]}
    for effect in plan.effects:
        if effect.kind != Kind.CURRENT_AGAIN:
            found.setdefault(_SAME_LOSS.get(effect.kind, effect.kind).value, []).append(effect.pk)
    return found


def _takes_more(plan: Plan, shown: dict[str, list]) -> bool:
    """A summary that was written meanwhile does not count: it is only made from messages, and will be made again."""
    unshown = {kind: set(ids).difference(shown.get(kind, ())) for kind, ids in losses(plan).items()}
    memories = Memory.objects.filter(pk__in=among(unshown.pop("memory"))).exclude(type=MemoryType.SUMMARY)
    return any(unshown.values()) or memories.exists()


@transaction.atomic
def accept(
    *, scope: Scope, token: str, ticked: Collection[str] | None = None, whole: Collection[str] | None = None
) -> Plan:
    """Deletes what is ticked, unless that includes anything that the last preview did not show."""
    offer = get_offer(scope, token, lock=True)
    if ticked is not None:
        set_ticks(offer, ticked)
    if whole is not None:
        set_whole(offer, whole)
    memories, others = _ticked(scope, offer)
    workspace_ids = {record.workspace_id for record in others if record.workspace_id}
    forgetting.lock_for_writing(scope, workspace_ids | set(memories.values_list("workspace", flat=True).distinct()))
    plan = plan_of(scope, offer)
    if _takes_more(plan, offer.shown):
        raise PreviewChanged
    offer.delete()
    forgetting.apply_and_drop_empty_chats(by=scope.user, plan=plan)
    for pk, cut in plan.cuts.items():
        memory, spared = Memory.objects.get(pk=pk), [*plan.kept_memories, *plan.cuts]
        update_memory(scope=scope, memory=memory, changes={"content": cut.rest}, spared=spared)
    return plan
