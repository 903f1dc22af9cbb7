"""The one way to delete: make a plan, then apply it. Whatever was derived from a memory is deleted with it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace

from django.db import connection, transaction
from django.db.models import CASCADE, SET_NULL, ManyToOneRel, Q, QuerySet

from accounts.access import Scope
from accounts.models import User
from memories.changes import links
from memories.deletion import conversations, handlers, leaks, tombstones
from memories.deletion.clauses import Cut, held_terms
from memories.deletion.leaks import DeletionSet, among
from memories.deletion.plans import Deletion, Edits, Kind, Plan
from memories.indexing import entries
from memories.models import Conversation, Correction, Memory, MemoryType
from nlp.terms import query_terms

BACKUPS = "Backups and exports made earlier still hold it. Those made automatically before an upgrade last two weeks."


def _with_derived(memory_ids: Iterable[int], spared: Q | None = None) -> DeletionSet:
    candidates = Memory.objects.exclude(spared) if spared else Memory.objects.all()
    to_delete, newest = set(), set(memory_ids)
    while newest:
        to_delete |= newest
        derived = (candidates.filter(sources__in=among(batch)) for batch in DeletionSet(newest).batches())
        newest = {pk for rows in derived for pk in rows.values_list("pk", flat=True)} - to_delete
    return DeletionSet(to_delete)


def _extended(to_delete: DeletionSet, more: set[int], spared: Q | None) -> DeletionSet:
    more = more.difference(to_delete)
    if more and spared:
        more -= set(Memory.objects.filter(spared, pk__in=among(more)).values_list("pk", flat=True))
    return DeletionSet({*to_delete, *_with_derived(more, spared)}) if more else to_delete


def collect(
    memory_ids: Iterable[int], spared: Q | None = None, *, with_edits: bool = True, parts: Sequence[Memory] = ()
) -> DeletionSet:
    """These memories, their other versions, what was derived from them, and the replies that quote any of those."""
    to_delete = _with_derived(memory_ids, spared)
    if to_delete and with_edits:
        to_delete = _extended(to_delete, conversations.other_versions(to_delete), spared)
    if not to_delete:
        return to_delete
    to_delete = DeletionSet(to_delete, parts) if parts else to_delete
    related = {pk for handler in handlers.registry for pk in handler.related_memories(to_delete)}
    return _extended(to_delete, related, spared)


def _repeating_cuts(cuts: Sequence[Cut]) -> set[int]:
    """Of all that would go with the whole memories, what has words of the clauses, or may have put them in its own."""
    memory_ids, parts = [cut.memory.pk for cut in cuts], [copy(cut.memory) for cut in cuts]
    for part, cut in zip(parts, cuts, strict=True):
        part.content = cut.text
    related = Memory.objects.filter(pk__in=among(collect(memory_ids, parts=parts))).exclude(pk__in=among(memory_ids))
    terms = {term for cut in cuts for term in cut.terms}
    found = {pk for pk, content in related.values_list("pk", "content").iterator() if held_terms(content, terms)}
    found.update(related.filter(type=MemoryType.SUMMARY).values_list("pk", flat=True))
    return found | {pk for handler in handlers.registry for pk in handler.replies_to([*memory_ids, *found])}


def collect_with_cuts(memory_ids: Iterable[int], cuts: Sequence[Cut], spared: Q) -> DeletionSet:
    """As `collect`, with what repeats the clauses that are cut. The memories that they are cut from stay."""
    spared |= Q(pk__in=among(cut.memory.pk for cut in cuts))
    return _extended(collect(memory_ids, spared), _repeating_cuts(cuts) if cuts else set(), spared)


def _lost_by_cuts(cuts: Sequence[Cut], to_delete: DeletionSet, kept_words: str) -> dict[int, set[str]]:
    without = DeletionSet({*to_delete, *(cut.memory.pk for cut in cuts)})
    staying = {term for text in (kept_words, *(cut.rest for cut in cuts)) for term in query_terms(text)}
    dropped: dict[int, dict[int, set[str]]] = defaultdict(dict)
    for cut in cuts:
        dropped[cut.memory.workspace_id][cut.memory.pk] = set(cut.terms)
    return {pk: terms for place, own in dropped.items() for pk, terms in without.lost(own, place, staying).items()}


def _by_workspace(terms: Mapping[int, set[str]]) -> list[Edits]:
    """Groups the memories that have any terms."""
    places: dict[tuple[int, int], dict[int, set[str]]] = defaultdict(dict)
    wanted = [pk for pk, own in terms.items() if own]
    rows = Memory.objects.filter(pk__in=among(wanted)).values_list("pk", "workspace", "owner")
    for pk, workspace_id, owner_id in rows if wanted else ():
        places[workspace_id, owner_id][pk] = terms[pk]
    return [Edits(*place, own) for place, own in places.items()]


def _lost_words(to_delete: DeletionSet, record_ids: Sequence[str]) -> tuple[dict[int, set[str]], set[int]]:
    """The terms that each memory loses with its lines and earlier texts, and the messages that repeat them."""
    dropped: dict[int, set[str]] = {}
    for handler in handlers.registry:
        dropped |= handler.removed_terms(record_ids, to_delete)
    edits = Correction.objects.filter(earlier__in=among(to_delete)).exclude(memory__in=among(to_delete))
    for pk, now, before in edits.values_list("memory", "memory__content", "earlier__content"):
        dropped[pk] = dropped.get(pk, set()) | (set(query_terms(before)) - set(query_terms(now)))
    gone, lost, repeats = set(to_delete), dict[int, set[str]](), set[int]()
    for each in _by_workspace(dropped):
        lost |= to_delete.lost({pk: own for pk, own in each.lost.items() if pk in gone}, each.workspace_id)
        if edited := {pk: own for pk, own in each.lost.items() if pk not in gone}:
            texts = Memory.objects.filter(pk__in=among(edited)).values_list("pk", "content").iterator(100)
            staying = {term for pk, content in texts for term in query_terms(content) if term not in edited[pk]}
            related = collect(edited)
            lost |= DeletionSet({*to_delete, *related}).lost(edited, each.workspace_id, staying)
            echoes = Memory.objects.filter(pk__in=among(related), type__in=(MemoryType.MESSAGE, MemoryType.SUMMARY))
            repeats |= leaks.holding(echoes, "content", {term for pk in edited for term in lost[pk]})
    return lost, repeats


def make_plan(
    memory_ids: Iterable[int],
    *,
    record_ids: Sequence[str] = (),
    kept: Collection[int] = (),
    kept_records: Collection[str] = (),
    request: Sequence[int] = (),
    expired: bool = False,
    cuts: Sequence[Cut] = (),
    kept_words: str = "",
) -> Plan:
    """Changes nothing. `kept` memories are never deleted, nor are pinned ones when the others have `expired`.

    `kept_words` is the text of the `kept_records`, which the `cuts` then leave alone.
    """
    by_memory = {cut.memory.pk: cut for cut in cuts}
    spared = Q(pk__in=among([*kept, *request, *by_memory])) if kept or request or cuts else Q()
    spared |= Q(pinned=True) & ~Q(type=MemoryType.SUMMARY) if expired else Q()
    chosen = DeletionSet(memory_ids)
    to_delete = collect_with_cuts(chosen, cuts, spared) if cuts else collect(chosen, spared, with_edits=not expired)
    lost, repeats = _lost_words(to_delete, record_ids)
    for pk, terms in _lost_by_cuts(cuts, to_delete, kept_words).items() if cuts else ():
        lost[pk] = lost.get(pk, set()) | terms
    to_delete = _extended(to_delete, repeats, spared)
    plan = _with_effects(
        Plan(chosen, to_delete, record_ids, kept_records, lost, request, expired, kept, cuts=by_memory)
    )
    replies = {pk for handler in handlers.registry for pk in handler.replies_repeating(plan)}
    to_delete = _extended(plan.memory_ids, replies, spared)
    return plan if to_delete is plan.memory_ids else _with_effects(replace(plan, memory_ids=to_delete))


def _with_effects(plan: Plan) -> Plan:
    return replace(plan, effects=[effect for handler in handlers.registry for effect in handler.effects(plan)])


def _distinct(to_delete: DeletionSet, field: str) -> list[int]:
    found = (
        Memory.objects.filter(pk__in=among(batch)).values_list(field, flat=True).distinct()
        for batch in to_delete.batches()
    )
    return sorted({value for values in found for value in values} - {None})


def _delete_rows(memory_ids: list[int]) -> None:
    """As `QuerySet.delete`, but without loading each memory and listing it for every table that points to it."""
    for relation in Memory._meta.get_fields(include_hidden=True):
        if isinstance(relation, ManyToOneRel):
            name = relation.field.name
            pointing: QuerySet = QuerySet(relation.field.model).filter(**{f"{name}__in": among(memory_ids)})
            if relation.on_delete is CASCADE:
                pointing.delete()
            elif relation.on_delete is SET_NULL:
                pointing.update(**{name: None})
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM memories_memory WHERE id = ANY(%s)", [memory_ids])


def _delete(to_delete: DeletionSet) -> None:
    entries.lock_workspaces(_distinct(to_delete, "workspace"))
    for batch in to_delete.batches():
        rows = Memory.objects.filter(pk__in=among(batch))
        links.detach(batch)
        for handler in handlers.registry:
            handler.delete(batch)
        # The summary is deleted too, so the rest of the conversation must be summarized again.
        Conversation.objects.filter(pk__in=rows.values("conversation")).update(summarized_to=0)
        entries.remove(batch)
        _delete_rows(batch)


def _write_tombstones(to_delete: DeletionSet, marked: Q) -> None:
    for batch in to_delete.batches():
        rows = Memory.objects.filter(marked, pk__in=among(batch)).select_related("conversation")
        needed = ("owner", "content", "timestamp", "conversation__external_id", "conversation__opening")
        tombstones.leave(rows.only(*needed).iterator(500))


def apply_plan(*, by: User | None, plan: Plan, marked: Q | None) -> None:
    """Call `lock_for_writing` before making the plan. Memories that match `marked` leave tombstones.

    The caller then gives the memories that are cut their new text.
    """
    everything = DeletionSet({*plan.memory_ids, *plan.request})
    touched, owner_ids = _distinct(everything, "conversation"), _distinct(plan.touched, "owner")
    if marked is not None:
        _write_tombstones(everything, marked)
    for handler in handlers.registry:
        handler.delete_records(by, plan)
    for edits in _by_workspace(plan.lost):
        for handler in handlers.registry:
            handler.on_edit(edits)
    if plan.touched or plan.effects:
        deletion = Deletion(by, plan, owner_ids or ([by.pk] if by else []))
        for handler in handlers.registry:
            handler.pre_delete(deletion)
    Conversation.objects.filter(pk__in=among(plan.changed(Kind.CHAT, Kind.CHAT_TITLE))).update(title="")
    for handler in handlers.registry if plan.cuts else ():
        handler.delete(list(plan.cuts))
    _delete(everything)
    conversations.repair_heads(touched)


def apply_and_drop_empty_chats(*, by: User | None, plan: Plan, leaving: Collection[int] = ()) -> None:
    """Owners who are `leaving` are deleting their accounts, and need no tombstones."""
    touched = _distinct(plan.chosen, "conversation")
    apply_plan(by=by, plan=plan, marked=~Q(owner__in=leaving))
    Conversation.objects.filter(pk__in=among(touched), messages=None).delete()


def lock_for_writing(scope: Scope, workspace_ids: Collection[int]) -> None:
    for workspace_id in workspace_ids:
        scope.require_write(workspace_id)
    entries.lock_workspaces(workspace_ids)  # first, so that nothing is derived from them meanwhile


@transaction.atomic
def forget_memories(*, scope: Scope, memories: Iterable[Memory], leave_marks: bool = True) -> list[int]:
    """Returns the ids of all deleted memories."""
    memories = list(memories)
    lock_for_writing(scope, {memory.workspace_id for memory in memories})
    plan = make_plan(memory.pk for memory in memories)
    apply_plan(by=scope.user, plan=plan, marked=Q() if leave_marks else None)
    return plan.memory_ids


@transaction.atomic
def forget_all(
    *, scope: Scope, memories: QuerySet[Memory], expired: bool = False, leaving: Collection[int] = ()
) -> list[int]:
    """For any number of memories: only their ids are loaded."""
    with connection.cursor() as cursor:  # with a request's deadline, a very large store could never be deleted
        cursor.execute("SET LOCAL statement_timeout = '1h'")
    memories = memories.order_by()
    workspace_ids = set(memories.values_list("workspace", flat=True).distinct())
    lock_for_writing(scope, workspace_ids)
    plan = make_plan(memories.filter(workspace__in=workspace_ids).values_list("pk", flat=True), expired=expired)
    apply_and_drop_empty_chats(by=None if expired else scope.user, plan=plan, leaving=leaving)
    return plan.memory_ids


@transaction.atomic
def forget_conversation(*, scope: Scope, conversation: Conversation, leave_marks: bool = True) -> list[int]:
    lock_for_writing(scope, [conversation.workspace_id])
    messages = conversation.messages.only("workspace_id", "conversation_id")
    to_delete = forget_memories(scope=scope, memories=messages, leave_marks=leave_marks)
    conversation.delete()
    return to_delete


@transaction.atomic
def discard(memory_ids: Iterable[int], spared: Q | None = None) -> None:
    """Deletes what an edit or a new version replaces. It leaves no tombstones, and replies that quote it stay."""
    if to_delete := _with_derived(memory_ids, spared):
        _delete(to_delete)
