"""Reads threads and session state."""

from dataclasses import dataclass

from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce, Left
from django.http import Http404

from accounts.access import Scope
from accounts.confinement import is_bound
from accounts.models import User
from core.ids import pk_of
from kos.work.matching import best_matches
from kos.work.models import Note, Session, Status, Thread

LATEST_LENGTH = 240
_MAX_MATCHED_THREADS = 1000  # the most recently changed


@dataclass(frozen=True)
class State:
    focus: str = ""
    domain: str = ""
    thread: Thread | None = None


def visible_threads(scope: Scope) -> QuerySet[Thread]:
    return Thread.objects.filter(workspace__in=scope.workspace_ids).order_by("-updated_at", "-pk")


def with_latest(scope: Scope) -> QuerySet:
    """The visible threads, annotated with `latest`: the start of the last note, or else the description."""
    notes = Note.objects.visible_to(scope.user).filter(thread=OuterRef("pk")).order_by("-created_at", "-pk")
    latest = Coalesce(Subquery(notes.values("text")[:1]), "description")
    return visible_threads(scope).annotate(latest=Left(latest, LATEST_LENGTH))


def get_thread(scope: Scope, id: str) -> Thread:
    if thread := with_latest(scope).filter(pk=pk_of("thread", id) or 0).first():
        return thread
    raise Http404("There is no such thread.")


def log_of(thread: Thread, reader: User | None = None) -> QuerySet[Note]:
    return thread.notes.visible_to(reader).select_related("author").order_by("-created_at", "-pk")


def recent_threads(scope: Scope, *statuses: str) -> list[Thread]:
    return list(
        visible_threads(scope).filter(status__in=statuses or Status.values).defer("description")[:_MAX_MATCHED_THREADS]
    )


def find_threads(scope: Scope, words: str) -> list[Thread]:
    """The threads that best match an id or words of a title. Closed ones are returned only if no other matches."""
    if pk := pk_of("thread", words):
        return list(visible_threads(scope).filter(pk=pk)) or best_matches(words, recent_threads(scope), str)
    found = best_matches(words, recent_threads(scope), str)
    return [thread for thread in found if thread.status != Status.CLOSED] or found


def state_of(scope: Scope) -> State:
    """The thread in focus is left out if the scope does not hold it, as when it is no longer shared."""
    session = Session.objects.filter(user=scope.user).select_related("thread").first()
    if session is None or is_bound(scope.user):
        return State()
    thread = session.thread if session.thread and session.thread.workspace_id in scope.workspace_ids else None
    return State(session.focus or (thread.title if thread else ""), session.domain, thread)
