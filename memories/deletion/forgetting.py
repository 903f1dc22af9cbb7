"""The one way to delete: make a plan, then apply it. Whatever was derived from a memory goes with it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from django.db import connection, transaction
from django.db.models import CASCADE, SET_NULL, ManyToOneRel, Q, QuerySet

from accounts.access import Scope
from accounts.models import User
from memories.deletion import conversations, leaks, records, revivals, tombstones
from memories.deletion.leaks import Doomed, among
from memories.deletion.plans import Effect, Kind, Plan
from memories.indexing import entries
from memories.models import Conversation, Correction, Memory, MemoryType
from nlp.terms import query_terms

BACKUPS = "Backups and exports made earlier still hold it. Those made automatically before an upgrade last two weeks."


@dataclass(frozen=True)
class Forgetting:
    by: User | None  # nobody, where a workspace's retention ran out
    plan: Plan
    owner_ids: list[int]

    @property
    def memory_ids(self) -> Doomed:
        return self.plan.memory_ids


Eraser = Callable[[list[int]], None]
Follower = Callable[[Doomed], Iterable[int]]
Planner = Callable[[Plan], Iterable[Effect]]
Tracer = Callable[[Plan], Iterable[int]]
Reviser = Callable[[Memory, set[str]], None]
Witness = Callable[[Forgetting], None]
_erasers: list[Eraser] = []
_followers: list[Follower] = [conversations.repeating_replies]
_planners: list[Planner] = [revivals.effects, conversations.effects]
_tracers: list[Tracer] = []
_witnesses: list[Witness] = []
revisers: list[Reviser] = []  # see `rewording`


def register_eraser(eraser: Eraser) -> None:
    """For apps that keep anything about memories. It is given their ids, inside the transaction that deletes them.

    A large deletion calls it once for each batch.
    """
    _erasers.append(eraser)


def register_follower(follower: Follower) -> None:
    """For apps that know of memories that must go with others. Given the ids of those, it names them."""
    _followers.append(follower)


def register_planner(planner: Planner) -> None:
    """For apps whose own objects change with memories. It names the changes, and the app's witness makes just those."""
    _planners.append(planner)


def register_tracer(tracer: Tracer) -> None:
    """As a follower, but for the replies that repeat what a plan takes from pages, threads and the day's plan."""
    _tracers.append(tracer)


def register_witness(witness: Witness) -> None:
    """It is told once of each forgetting, while the memories can still be read, and not of what is only replaced."""
    _witnesses.append(witness)


def _with_derived(memory_ids: Iterable[int], spared: Q | None = None) -> Doomed:
    candidates = Memory.objects.exclude(spared) if spared else Memory.objects.all()
    doomed, newest = set(), set(memory_ids)
    while newest:
        doomed |= newest
        derived = (candidates.filter(sources__in=among(batch)) for batch in Doomed(newest).batches())
        newest = {pk for rows in derived for pk in rows.values_list("pk", flat=True)} - doomed
    return Doomed(doomed)


def _joined(doomed: Doomed, more: set[int], spared: Q | None) -> Doomed:
    more = more.difference(doomed)
    if more and spared:
        more -= set(Memory.objects.filter(spared, pk__in=among(more)).values_list("pk", flat=True))
    return Doomed({*doomed, *_with_derived(more, spared)}) if more else doomed


def all_that_goes_with(memory_ids: Iterable[int], spared: Q | None = None, *, with_edits: bool = True) -> Doomed:
    """These, a message's earlier versions, what was derived from them, and the replies that quoted any."""
    doomed = _with_derived(memory_ids, spared)
    if doomed and with_edits:
        doomed = _joined(doomed, conversations.other_versions(doomed), spared)
    return _joined(doomed, {pk for follower in _followers for pk in follower(doomed)}, spared) if doomed else doomed


def _lost_words(doomed: Doomed, record_ids: Sequence[str]) -> tuple[dict[int, set[str]], set[int]]:
    """By memory, the terms that go with its lines and earlier texts. And what repeats those of one that stays."""
    dropped = {pk: terms for store in records.stores for pk, terms in store.dropped(record_ids, doomed).items()}
    edits = Correction.objects.filter(earlier__in=among(doomed)).exclude(memory__in=among(doomed))
    for pk, now, before in edits.values_list("memory", "memory__content", "earlier__content"):
        dropped[pk] = dropped.get(pk, set()) | (set(query_terms(before)) - set(query_terms(now)))
    gone, lost, repeats = set(doomed), {}, set[int]()
    for pk, workspace_id in Memory.objects.filter(pk__in=among(dropped)).values_list("pk", "workspace"):
        related = [] if pk in gone else all_that_goes_with([pk])
        without = Doomed({*doomed, *related}) if related else doomed
        lost[pk] = dropped[pk] - without.said_elsewhere(dropped[pk], workspace_id)
        if related:
            echoes = Memory.objects.filter(pk__in=among(related), type__in=(MemoryType.MESSAGE, MemoryType.SUMMARY))
            repeats |= leaks.holding(echoes, "content", lost[pk])
    return lost, repeats


def make_plan(
    memory_ids: Iterable[int],
    *,
    record_ids: Sequence[str] = (),
    kept: Collection[int] = (),
    kept_records: Collection[str] = (),
    request: Sequence[int] = (),
    expired: bool = False,
) -> Plan:
    """Changes nothing. What is `kept` stays in any case, and what has merely `expired` takes nothing pinned with it."""
    spared = Q(pk__in=among([*kept, *request])) if kept or request else Q()
    spared |= Q(pinned=True) & ~Q(type=MemoryType.SUMMARY) if expired else Q()
    chosen = Doomed(memory_ids)
    doomed = all_that_goes_with(chosen, spared, with_edits=not expired)
    lost, repeats = _lost_words(doomed, record_ids)
    plan = Plan(chosen, _joined(doomed, repeats, spared), record_ids, kept_records, lost, request, expired)
    plan = _with_effects(plan)
    doomed = _joined(plan.memory_ids, {pk for tracer in _tracers for pk in tracer(plan)}, spared)
    return plan if doomed is plan.memory_ids else _with_effects(replace(plan, memory_ids=doomed))


def _with_effects(plan: Plan) -> Plan:
    return replace(plan, effects=[effect for planner in _planners for effect in planner(plan)])


def _distinct(doomed: Doomed, field: str) -> list[int]:
    found = (
        Memory.objects.filter(pk__in=among(batch)).values_list(field, flat=True).distinct()
        for batch in doomed.batches()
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


def _delete(doomed: Doomed) -> None:
    entries.lock_workspaces(_distinct(doomed, "workspace"))
    for batch in doomed.batches():
        rows = Memory.objects.filter(pk__in=among(batch))
        for eraser in _erasers:
            eraser(batch)
        # Its summary goes too, and the rest of the conversation is due another.
        Conversation.objects.filter(pk__in=rows.values("conversation")).update(summarized_to=0)
        entries.remove(batch)
        _delete_rows(batch)


def _leave_marks(doomed: Doomed, marked: Q) -> None:
    for batch in doomed.batches():
        rows = Memory.objects.filter(marked, pk__in=among(batch)).select_related("conversation")
        needed = ("owner", "content", "timestamp", "conversation__external_id", "conversation__opening")
        tombstones.leave(rows.only(*needed).iterator(500))


def apply_plan(*, by: User | None, plan: Plan, marked: Q | None) -> None:
    """The caller has taken its turn since before the plan was made. Those that match `marked` leave marks."""
    everything = Doomed({*plan.memory_ids, *plan.request})
    touched, owner_ids = _distinct(everything, "conversation"), _distinct(plan.memory_ids, "owner")
    if marked is not None:
        _leave_marks(everything, marked)
    for store in records.stores:
        store.delete(by, plan)
    for memory in Memory.objects.filter(pk__in=among(pk for pk, terms in plan.lost.items() if terms)).iterator(100):
        for reviser in revisers:
            reviser(memory, plan.lost[memory.pk])
    if plan.memory_ids or plan.effects:
        forgetting = Forgetting(by, plan, owner_ids or ([by.pk] if by else []))
        for witness in _witnesses:
            witness(forgetting)
    Conversation.objects.filter(pk__in=among(plan.changed(Kind.CHAT, Kind.CHAT_TITLE))).update(title="")
    _delete(everything)
    conversations.show_what_is_left(touched)


def apply_and_tidy(*, by: User | None, plan: Plan, leaving: Collection[int] = ()) -> None:
    """Also deletes the conversations that the chosen leave empty. Owners who are `leaving` need no marks."""
    touched = _distinct(plan.chosen, "conversation")
    apply_plan(by=by, plan=plan, marked=~Q(owner__in=leaving))
    Conversation.objects.filter(pk__in=among(touched), messages=None).delete()


def take_turn(scope: Scope, workspace_ids: Collection[int]) -> None:
    for workspace_id in workspace_ids:
        scope.require_write(workspace_id)
    entries.lock_workspaces(workspace_ids)  # first, so that nothing is derived from them meanwhile


@transaction.atomic
def forget_memories(*, scope: Scope, memories: Iterable[Memory], leave_marks: bool = True) -> list[int]:
    """Returns the ids of all that went."""
    memories = list(memories)
    take_turn(scope, {memory.workspace_id for memory in memories})
    plan = make_plan(memory.pk for memory in memories)
    apply_plan(by=scope.user, plan=plan, marked=Q() if leave_marks else None)
    return plan.memory_ids


@transaction.atomic
def forget_all(
    *, scope: Scope, memories: QuerySet[Memory], expired: bool = False, leaving: Collection[int] = ()
) -> list[int]:
    """For any number: only their ids are held in memory."""
    memories = memories.order_by()
    workspace_ids = set(memories.values_list("workspace", flat=True).distinct())
    take_turn(scope, workspace_ids)
    plan = make_plan(memories.filter(workspace__in=workspace_ids).values_list("pk", flat=True), expired=expired)
    apply_and_tidy(by=None if expired else scope.user, plan=plan, leaving=leaving)
    return plan.memory_ids


@transaction.atomic
def forget_conversation(*, scope: Scope, conversation: Conversation, leave_marks: bool = True) -> list[int]:
    take_turn(scope, [conversation.workspace_id])
    messages = conversation.messages.only("workspace_id", "conversation_id")
    doomed = forget_memories(scope=scope, memories=messages, leave_marks=leave_marks)
    conversation.delete()
    return doomed


@transaction.atomic
def discard(memory_ids: Iterable[int], spared: Q | None = None) -> None:
    """For what an edit or a new version replaces. It may be said again, and replies elsewhere stay as they are."""
    if doomed := _with_derived(memory_ids, spared):
        _delete(doomed)
