"""The tool `thread_management`."""

from accounts.access import Scope, writable_workspace
from kos.effects import journal
from kos.effects.models import Kind
from kos.markup import in_workspace
from kos.tools.types import Arguments, Caller, Change, Confirmation, Result, ToolError, ToolSpec, WriteTarget
from kos.work import selectors, threads, undo
from kos.work.api.serializers import ThreadNoteSerializer, present_thread
from kos.work.days import format_day, today_of
from kos.work.deletion import drawn_on
from kos.work.matching import key
from kos.work.models import Status, Thread
from kos.work.tools import argument, plain, quoted, schema, which_of

_MAX_LISTED = 30
_NOTES_SHOWN = 10
_NOTE_LENGTH = 1000
_STATUSES = {
    "pause": (Status.PAUSED, "paused"),
    "resume": (Status.ACTIVE, "resumed"),
    "close": (Status.CLOSED, "closed"),
}


def _link(thread: Thread) -> str:
    return f"[{plain(thread.title)}]({thread.url})"


def _in_focus(caller: Caller) -> Thread | None:
    return selectors.state_of(caller.scope).thread if caller.audience.is_private else None


def _find(caller: Caller, words: str) -> Thread:
    """The thread that the words name or, without words, the thread in focus."""
    scope = caller.scope
    if not words:
        if focused := _in_focus(caller):
            return focused
        raise ToolError("Say which thread, by its title.")
    found = selectors.find_threads(scope, words)
    if len(found) > 1:
        are_alike = len({key(each.title) for each in found}) < len(found)
        tags = [f" ({each.public_id}, in {plain(scope.names[each.workspace_id])})" * are_alike for each in found]
        raise which_of(words, [quoted(each.title) + tag for each, tag in zip(found, tags, strict=True)])
    if not found:
        titles = [quoted(each.title) for each in selectors.recent_threads(scope, Status.ACTIVE, Status.PAUSED)[:10]]
        raise ToolError(f"There is no thread like {quoted(words)}." + f" There is: {', '.join(titles)}." * bool(titles))
    return found[0]


def _list(scope: Scope, status: str) -> Result:
    """Without a status, those that are not closed."""
    wanted = [status] if status in Status.values else [Status.ACTIVE, Status.PAUSED]
    every = selectors.visible_threads(scope).filter(status__in=wanted if len(wanted) == 1 else Status.values)
    shown = list(selectors.with_latest(scope).filter(status__in=wanted).order_by("status", "-updated_at")[:_MAX_LISTED])
    lines = [
        f"- {_link(each)}{in_workspace(scope, each.workspace_id)}{' (paused)' * (each.status == Status.PAUSED)}"
        f"{': ' * bool(each.latest)}{plain(each.latest)}"
        for each in shown
    ]
    which = f"{status} " * (len(wanted) == 1)
    text = f"Your {which}threads:\n\n" + "\n".join(lines) if lines else f"You have no {which or 'open '}threads."
    if more := every.count() - len(shown):
        text += f"\n\n[All threads](/threads) has {more:,} more{', closed or older' * (not which)}."
    return Result(text, {"threads": [present_thread(each, scope) for each in shown]})


def _show(scope: Scope, thread: Thread) -> Result:
    today, notes = today_of(scope.user), list(selectors.log_of(thread, scope.user)[:_NOTES_SHOWN])
    count = selectors.log_of(thread, scope.user).count()
    log = "\n".join(
        f"- {format_day(note.created_at.astimezone(scope.user.zone).date(), today)}: {plain(note.text[:_NOTE_LENGTH])}"
        for note in notes
    )
    parts = (
        f"The thread {_link(thread)} is {thread.status}{in_workspace(scope, thread.workspace_id)}.",
        plain(thread.description),
        log or "It has no notes yet.",
        f"These are the latest {len(notes)} of its {count:,} notes." * (count > len(notes)),
    )
    data = present_thread(thread, scope) | {"notes": ThreadNoteSerializer(notes, many=True).data}
    return Result("\n\n".join(filter(None, parts)), data)


def _result(text: str, thread: Thread, action: str | None) -> Result:
    url = "" if action == "deleted" else thread.url
    changes = [Change("thread", action, thread.title, thread.public_id, url)] if action else []
    return Result(text, {"id": thread.public_id, "title": thread.title, "status": thread.status}, changes=changes)


def _start(caller: Caller, title: str) -> tuple[Thread, str | None]:
    if not title:
        raise ToolError("Say what the new thread is called.")
    user = caller.scope.user
    there = Scope(user, (writable_workspace(user, caller.workspace),))
    for thread in selectors.recent_threads(there, Status.ACTIVE, Status.PAUSED):
        if key(thread.title) == key(title):
            return thread, None
    kept = journal.kept_effect(caller, [Kind.THREAD], title)
    if kept and (earlier := selectors.visible_threads(there).filter(pk=kept.target).first()):
        return earlier, None
    thread = threads.start_thread(user=user, title=title, workspace=caller.workspace, given=drawn_on(caller, title))
    undo.record_thread(caller, None, thread)
    return thread, "created"


def _change(caller: Caller, scope: Scope, action: str, title: str, note: str, to: str) -> Result:
    thread, done = _start(caller, title) if action == "create" else (_find(caller, title), None)
    name, old = f"thread {quoted(thread.title)}", thread
    if action == "delete":
        threads.delete_thread(user=scope.user, thread=Thread(pk=thread.pk))
        undo.record_thread(caller, old, None)
        return _result(f"Deleted the {name}.", thread, "deleted")
    if action == "update" and not note:
        raise ToolError(f"Say what to note on the {name}.")
    said = []
    if action == "create":
        said.append(f"Started the {name}." if done else f"The {name} is there already, and is {thread.status}.")
    elif action == "rename":
        thread = threads.change_thread(user=scope.user, thread=thread, title=to, given=drawn_on(caller, to))
        done = "renamed"
        said.append(f"Renamed the {name} to {quoted(thread.title)}.")
    elif action in _STATUSES and thread.status == _STATUSES[action][0]:
        said.append(f"The {name} is already {thread.status}.")
    elif action in _STATUSES:
        status, done = _STATUSES[action]
        thread = threads.change_thread(user=scope.user, thread=thread, status=status)
        said.append(f"{done.capitalize()} the {name}.")
    if (thread.title, thread.status) != (old.title, old.status):
        undo.record_thread(caller, old, thread)
    if note:
        added = threads.add_note(user=scope.user, thread=thread, text=note, given=drawn_on(caller, note))
        journal.record(caller, Kind.NOTE, added.pk)
        said.append(f"Noted{f' on the {name}' * (not said)}: {quoted(note)}")
    return _result(" ".join(said), thread, done or ("updated" if note else None))


def _run(caller: Caller, arguments: Arguments) -> Result:
    scope, action, title = caller.scope, arguments["action"], argument(arguments, "title")
    if action == "list" or (action == "show" and not title and not _in_focus(caller)):
        return _list(scope, argument(arguments, "status").lower())
    if action == "show":
        return _show(scope, _find(caller, title))
    with undo.recording_focus(caller):  # closing a thread takes the focus off it
        return _change(caller, scope, action, title, argument(arguments, "note"), argument(arguments, "to"))


def _confirmation(caller: Caller, arguments: Arguments) -> Confirmation | None:
    if arguments["action"] != "delete":
        return None
    scope = caller.scope
    thread = _find(caller, argument(arguments, "title"))
    scope.require_write(thread.workspace_id)
    count = selectors.log_of(thread, scope.user).count()
    notes = f" and its {count:,} note{'s' * (count > 1)}" if count else ""
    return Confirmation(
        f"delete the thread {quoted(thread.title)}{notes}", {"action": "delete", "title": thread.public_id}
    )


def _writes_to(caller: Caller, arguments: Arguments) -> WriteTarget | None:
    action, title, note, to = (argument(arguments, name) for name in ("action", "title", "note", "to"))
    noted = f" with the note “{plain(note)}”" * bool(note)
    if action == "create":
        text = f"start the thread {quoted(title)}{noted}"
        return WriteTarget(caller.workspace, Confirmation(text, arguments)) if title else None
    if action == "delete" or not (note or action == "rename"):
        return None
    thread = _find(caller, title)
    name = f"the thread {quoted(thread.title)}"
    texts = {"update": f"note “{plain(note)}” on {name}", "rename": f"rename {name} to {quoted(to)}{noted}"}
    text = texts.get(action, f"{action} {name}{noted}")
    confirmation = Confirmation(text, {**arguments, "title": thread.public_id})
    return WriteTarget(caller.scope.names[thread.workspace_id], confirmation)


THREAD_MANAGEMENT = ToolSpec(
    name="thread_management",
    description="Track the user's ongoing projects as threads of work: list, show, start, log progress on, pause, "
    "resume or close one.",
    parameters=schema(
        "list show create update rename pause resume close delete",
        "update adds a note to a thread's log.",
        title="The thread's title, or a few words of it.",
        note="A line of progress to log.",
        to="For rename only: the new title.",
        status="For list only: active, paused or closed.",
    ),
    service="work",
    run=_run,
    only_reads=lambda arguments: arguments.get("action") in ("list", "show"),
    confirmation=_confirmation,
    writes_to=_writes_to,
    examples=(
        "Start a thread for the kitchen renovation",
        "Which projects do I have going?",
        "List my open threads",
        "Where did I leave off with the grant application thread?",
        "Log on the launch thread that the copy is approved",
        "Add a progress note to my thesis project",
        "Put the website redesign on hold",
        "Pick the hiring thread back up",
        "The move is finished, close that thread",
        "What's the status of the migration project?",
        "Keep track of this as an ongoing piece of work",
        "Delete the old podcast thread",
    ),
)
