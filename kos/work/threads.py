"""Changes threads and their logs."""

from collections.abc import Sequence
from operator import attrgetter

from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import Http404
from django.utils import timezone

from accounts import move_checks
from accounts.access import Scope, scope_of, writable_workspace
from accounts.models import User
from core.cleaning import clean_text
from core.ids import pk_of
from inference.encoder import current_encoder
from kos.effects import journal
from kos.effects.models import Kind
from kos.tools.types import Caller, Change
from kos.work import indexing, selectors
from kos.work.matching import clean_field, named_in
from kos.work.models import MAX_NOTE_LENGTH, MAX_TITLE_LENGTH, Note, Session, Status, Thread
from memories.models import MemoryType
from memories.selectors import visible_memories
from nlp.terms import query_terms

_MAX_LOGGED_CHANGES = 20  # in one note
_CONCERNS = 3.0  # closeness, as a z-score
_NOUNS = {"plan": "plan item", "page": "page", "link": "link"}


class StaleEdit(ValidationError):
    """Someone changed the title or the description after this edit began."""


def edit_fingerprint(thread: Thread) -> str:
    """A fingerprint of the title and description. An edit passes it back as `seen`, to detect conflicts."""
    return journal.fingerprint(thread.title, thread.description)


def _clean_description(text: str) -> str:
    return clean_field("description", text, MAX_NOTE_LENGTH, allow_blank=True, one_line=False)


def _lock_thread(user: User, thread: Thread) -> Thread:
    """Reloads the user's access too, since a share may have been revoked during a chat turn."""
    scope = scope_of(user)
    current = selectors.visible_threads(scope).select_for_update().filter(pk=thread.pk).first()
    if current is None:
        raise Http404("There is no such thread.")
    scope.require_write(current.workspace_id)
    return current


@transaction.atomic
def start_thread(
    *,
    user: User,
    title: str,
    workspace: str | None = None,
    description: str = "",
    status: str = Status.ACTIVE,
    given: Sequence[int] = (),
) -> Thread:
    return Thread.objects.create(
        title=clean_field("title", title, MAX_TITLE_LENGTH),
        description=_clean_description(description),
        status=status,
        given=list(given),
        workspace_id=writable_workspace(user, workspace).workspace_id,
    )


@transaction.atomic
def change_thread(
    *,
    user: User,
    thread: Thread,
    title: str | None = None,
    description: str | None = None,
    status: str | None = None,
    workspace: str | None = None,
    seen: str | None = None,
    confirm: bool = False,
    share_history: bool = False,
    given: Sequence[int] = (),
) -> Thread:
    """A move that changes who can read the thread needs `confirm`."""
    thread = _lock_thread(user, thread)
    stored = edit_fingerprint(thread)
    thread.given = sorted({*thread.given, *given})
    if title is not None:
        thread.title = clean_field("title", title, MAX_TITLE_LENGTH)
    if description is not None:
        thread.description = _clean_description(description)
    if seen and stored not in (seen, edit_fingerprint(thread)):
        raise StaleEdit("The thread was changed while you were editing it.")
    if workspace:
        _move(user, thread, workspace, confirm)
    if share_history:
        thread.notes.visible_to(user).update(private=False)
    if status == Status.CLOSED:
        _clear_focus(thread)
    thread.status, thread.updated_at = status or thread.status, timezone.now()
    thread.save()
    return thread


def _move(user: User, thread: Thread, workspace: str, confirm: bool) -> None:
    count = thread.notes.filter(automatic=False).count()
    what = "the thread" + f" and its {count:,} note{'s' * (count > 1)}" * bool(count)
    target = move_checks.destination(scope_of(user), thread.workspace_id, workspace, what=what, confirm=confirm)
    if target.workspace_id != thread.workspace_id:
        thread.workspace_id = target.workspace_id
        # Automatic notes name things in the old workspace.
        thread.notes.filter(automatic=True).exclude(author=None).update(private=True)


def _clear_focus(thread: Thread) -> None:
    Session.objects.filter(thread=thread).update(thread=None, focus="", given=[])


@transaction.atomic
def delete_thread(*, user: User, thread: Thread) -> None:
    thread = _lock_thread(user, thread)
    _clear_focus(thread)
    thread.delete()


@transaction.atomic
def add_note(
    *,
    user: User,
    thread: Thread,
    text: str,
    given: Sequence[int] = (),
    changes: Sequence[Change] = (),
    private: bool = False,
) -> Note:
    text, thread = clean_field("note", text, MAX_NOTE_LENGTH, one_line=False), _lock_thread(user, thread)
    links = [{"title": _title(change), "url": change.url} for change in changes if change.url]
    note = thread.notes.create(
        author=user, text=text, given=list(given), automatic=bool(changes), links=links, private=private
    )
    indexing.index([note])
    Thread.objects.filter(pk=thread.pk).update(updated_at=note.created_at)
    return note


@transaction.atomic
def delete_note(*, user: User, thread: Thread, id: str) -> None:
    if not _lock_thread(user, thread).notes.visible_to(user).filter(pk=pk_of("note", id) or 0).delete()[0]:
        raise Http404("There is no such note.")


def _title(change: Change) -> str:
    return clean_text(change.title)[:MAX_TITLE_LENGTH]


def _concerning(thread: Thread, focus: str, changes: Sequence[Change]) -> list[Change]:
    """The changes that share a word with the thread's subject, or are close to it in meaning."""
    subject, encoder = f"{thread.title}. {focus} {thread.description[:500]}", current_encoder()
    vector, terms = encoder.encode_query(subject), set(query_terms(f"{thread.title} {focus}"))
    closeness = vector.standardise(encoder.encode_passages([_title(each) for each in changes]) @ vector.values)
    return [
        change
        for change, close in zip(changes, closeness, strict=True)
        if close >= _CONCERNS or not terms.isdisjoint(query_terms(change.title))
    ]


def _find_thread(
    scope: Scope, message: str, changes: list[Change], may_use_focus: bool
) -> tuple[Thread | None, list[Change]]:
    """The thread to log on, and the changes that belong there."""
    active = [each for each in selectors.recent_threads(scope, Status.ACTIVE) if scope.can_write(each.workspace_id)]
    if named := named_in(message, active, attrgetter("title")):
        return named, changes
    state = selectors.state_of(scope) if may_use_focus else selectors.State()
    focused = state.thread or named_in(state.focus, active, attrgetter("title"))
    return (focused, _concerning(focused, state.focus, changes)) if focused and focused in active else (None, [])


@transaction.atomic
def log_progress(*, caller: Caller, message: str, changes: Sequence[Change]) -> list[Change]:
    """Logs a model's changes on the active thread that the message names, or on the one in focus if apt."""
    logged = list(dict.fromkeys(change for change in changes if change.kind in _NOUNS))[:_MAX_LOGGED_CHANGES]
    if not (logged and caller.may_write):
        return []
    user = caller.scope.user
    scope = Scope(
        user, tuple(each for each in scope_of(user).grants if each.workspace_id in caller.scope.workspace_ids)
    )
    thread, logged = _find_thread(scope, message, logged, caller.audience.is_private)
    if thread is None:
        return []
    pages = visible_memories(scope).filter(type=MemoryType.PAGE, metadata__url__in=[each.url for each in logged])
    here = pages.filter(workspace=thread.workspace_id)
    urls_here = set(here.values_list("metadata__url", flat=True))
    public = [change for change in logged if change.kind == "page" and change.url in urls_here]
    if any(grant.is_shared and grant.workspace_id == thread.workspace_id for grant in scope.grants):
        pages, logged = here, public  # the thread's other readers must not learn of plans or other workspaces
    if not logged:
        return []
    text = " ".join(f"The assistant {each.action} the {_NOUNS[each.kind]} “{_title(each)}”." for each in logged)
    given = [*pages.values_list("pk", flat=True), *filter(None, [caller.question])]
    note = add_note(user=user, thread=thread, text=text, given=given, changes=logged, private=logged != public)
    journal.record(caller, Kind.NOTE, note.pk)
    return [Change("thread", "updated", thread.title, thread.public_id, thread.url)]
