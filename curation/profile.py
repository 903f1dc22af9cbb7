"""The edits of “About me”. Each is a memory, or a decision about one, since statements are only derived."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db import transaction
from django.http import Http404

from accounts.access import Scope
from curation import audit, services
from curation.models import Action
from memories.changes import links
from memories.deletion import forgetting
from memories.deletion.clauses import cut_of
from memories.deletion.selection import Selection, select_named
from memories.ids import memory_pk
from memories.models import Memory
from memories.profile import lists, people
from memories.profile.clauses import ENDED, NOTE_KEY, Clause, Note, notes_of, own_workspace_ids
from memories.profile.facts import Entry
from memories.profile.overview import overview_of
from memories.services import Draft, add_memories
from memories.statements.models import Exclusion
from nlp.list_orders import list_name

GONE = "That is no longer in your profile. Reload the page."
_MAX_SET_ASIDE = 50


def get_fact(scope: Scope, id: str) -> Entry:
    if found := next((each for each in overview_of(scope, with_lists=False).entries() if each.latest.id == id), None):
        return found
    raise Http404(GONE)


def get_item(scope: Scope, id: str) -> tuple[str, Clause]:
    """With the name of its list."""
    if found := next(((own.name, item) for own in lists.lists_of(scope) for item in own.items if item.id == id), None):
        return found
    raise Http404(GONE)


def _by_memory(clauses: Iterable[Clause]) -> dict[Memory, list[Clause]]:
    grouped = defaultdict(list)
    for clause in clauses:
        grouped[clause.memory].append(clause)
    return grouped


def _lock(scope: Scope, clauses: Sequence[Clause]) -> None:
    """Offsets hold only for the text that they were read from."""
    read = {each.memory.pk: each.memory.content for each in clauses}
    memories = Memory.objects.filter(pk__in=read)
    services.lock_memories(scope, memories)
    if dict(memories.values_list("pk", "content")) != read:
        raise Http404(GONE)


def _widened(clause: Clause) -> Clause:
    """A note from this page says one thing, of which the page shows only the end."""
    memory = clause.memory
    return Clause(memory, 0, len(memory.content), clause.since) if NOTE_KEY in memory.metadata else clause


def _add_note(scope: Scope, about: Note, text: str, *sources: Memory, workspace_id: int | None = None) -> Memory:
    workspace_id = sources[0].workspace_id if sources else workspace_id
    draft = Draft(
        text,
        workspace=scope.names[workspace_id] if workspace_id else None,
        metadata={NOTE_KEY: about.value},
        anchor=None if about == Note.PERSON else False,
        sources=sources,
    )
    return add_memories(user=scope.user, drafts=[draft])[0]


@transaction.atomic
def reword(*, scope: Scope, clauses: Sequence[Clause], text: str) -> None:
    """Each memory keeps its other words, and its old text as an earlier version."""
    _lock(scope, clauses)
    for memory, own in _by_memory(clauses).items():
        content = memory.content
        for clause in sorted(own, key=lambda each: -each.start):
            content = content[: clause.start] + text + content[clause.end :]
        services.edit(scope=scope, memory=memory, changes={"content": content})


@transaction.atomic
def correct(*, scope: Scope, fact: Entry, text: str) -> bool:
    """Returns whether the new words had to be pinned, because they do not read as a lasting fact."""
    old = fact.latest
    reword(scope=scope, clauses=fact.said, text=text)
    shown = (clause for entry in overview_of(scope, with_lists=False).entries() for clause in entry.said)
    if any(each.memory == old.memory and each.start < old.start + len(text) and old.start < each.end for each in shown):
        return False
    if old.is_whole:
        services.set_pinned(scope=scope, memories=Memory.objects.filter(pk=old.memory.pk), pinned=True)
    else:
        draft = Draft(text, workspace=scope.names[old.memory.workspace_id], anchor=True, sources=(old.memory,))
        add_memories(user=scope.user, drafts=[draft])
    return True


def _unpin(scope: Scope, memories: Iterable[Memory]) -> None:
    pinned = Memory.objects.filter(pk__in=[each.pk for each in memories], pinned=True)
    services.set_pinned(scope=scope, memories=pinned, pinned=False)


@transaction.atomic
def end(*, scope: Scope, fact: Entry) -> None:
    """A note that quotes the fact replaces it, so that answers too know that it has ended."""
    _lock(scope, fact.said)
    for workspace_id in {each.memory.workspace_id for each in fact.said}:
        said = [_widened(each) for each in fact.said if each.memory.workspace_id == workspace_id]
        memories = list(_by_memory(said))
        note = _add_note(scope, Note.ENDED, ENDED + "\n".join(dict.fromkeys(each.text for each in said)), *memories)
        for memory in memories:
            links.link(memory, note, keep_successor=True, by_person=True)
        _unpin(scope, memories)
        audit.record_change(actor=scope.user, action=Action.SUPERSEDE, memories=[*memories, note])


@transaction.atomic
def take_out(*, scope: Scope, fact: Entry) -> None:
    """It stays true, and search still finds it."""
    _lock(scope, fact.said)
    for clause in map(_widened, fact.said):
        Exclusion.objects.get_or_create(memory=clause.memory, start=clause.start, end=clause.end)
    memories = list(_by_memory(fact.said))
    # A whole memory is in the profile as an anchor, whatever its statements are.
    whole = [each.memory.pk for each in fact.said if each.is_whole and (each.memory.pinned or not each.kind)]
    services.set_pinned(scope=scope, memories=Memory.objects.filter(pk__in=whole), pinned=False)
    audit.record_change(actor=scope.user, action=Action.UNPIN, memories=memories)


def ended_notes(scope: Scope) -> list[Memory]:
    return list(notes_of(scope, Note.ENDED)[:_MAX_SET_ASIDE])


def taken_out(scope: Scope) -> list[Clause]:
    rows = Exclusion.objects.filter(memory__workspace__in=own_workspace_ids(scope)).select_related("memory")
    return [
        Clause(row.memory, row.start, row.end, row.memory.timestamp) for row in rows.order_by("-pk")[:_MAX_SET_ASIDE]
    ]


def _pin_again(scope: Scope, memories: Iterable[Memory]) -> None:
    """For whole memories that left the profile by being unpinned."""
    unpinned = Memory.objects.filter(pk__in=[each.pk for each in memories], unpinned=True)
    services.set_pinned(scope=scope, memories=unpinned, pinned=True)


@transaction.atomic
def put_back(*, scope: Scope, id: str) -> None:
    clause = next((each for each in taken_out(scope) if each.id == id), None)
    if clause is None:
        raise Http404("That is in your profile again already.")
    _lock(scope, [clause])
    Exclusion.objects.filter(memory=clause.memory, start=clause.start, end=clause.end).delete()
    _pin_again(scope, [clause.memory] if clause.is_whole else [])
    audit.record_change(actor=scope.user, action=Action.UNDO, memories=[clause.memory])


@transaction.atomic
def undo_end(*, scope: Scope, id: str) -> None:
    found = notes_of(scope, Note.ENDED).filter(pk=memory_pk(id) or 0)
    services.lock_memories(scope, found)
    if (note := found.first()) is None:
        raise Http404("That is current again already.")
    ended = list(note.sources.all())
    forgetting.discard([note.pk])
    _pin_again(scope, [each for each in ended if each.content in note.content])
    audit.record_change(actor=scope.user, action=Action.RESTORE, memories=ended)


def to_forget(scope: Scope, fact: Entry) -> Selection:
    """Just its clauses, where the rest of a memory can stay. What it replaced is offered without a tick."""
    said, every = _by_memory(fact.said), _by_memory([*fact.said, *fact.earlier])
    cuts = {
        memory.pk: cut
        for memory, own in every.items()
        if NOTE_KEY not in memory.metadata
        and (cut := cut_of(memory, list(memory.statements.defer("vector")), [(each.start, each.end) for each in own]))
    }
    ticked = [memory.pk for memory in said]
    others = select_named(scope, [pk for pk in ticked if pk not in cuts]).doubtful
    doubtful = dict.fromkeys([*(memory.pk for memory in every), *others])
    return Selection(ticked, [pk for pk in doubtful if pk not in ticked], cuts=cuts)


def add_person(*, scope: Scope, name: str, relation: str, text: str) -> None:
    _add_note(scope, Note.PERSON, people.note_about(name, relation, text))


def add_item(*, scope: Scope, name: str, text: str) -> None:
    """In the workspace of the list's last item, unless others can read it there."""
    private = {grant.workspace_id for grant in scope.grants if not grant.is_shared}
    homes = (each.items[-1].memory.workspace_id for each in lists.lists_of(scope) if each.name == list_name(name))
    _add_note(
        scope, Note.LIST, lists.note_on(name, text), workspace_id=next((pk for pk in homes if pk in private), None)
    )


def tick(*, scope: Scope, name: str, item: Clause) -> None:
    _add_note(scope, Note.LIST, lists.note_on(name, item.text, is_done=True), item.memory)
