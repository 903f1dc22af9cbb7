"""Changes what a user is working on."""

from collections.abc import Sequence
from typing import Any

from accounts.access import Scope
from accounts.confinement import is_bound
from accounts.models import User
from core.cleaning import clean_text
from kos.work.matching import checked
from kos.work.models import LONGEST_DOMAIN, LONGEST_TITLE, Session, Status
from kos.work.selectors import State, state_of, threads_called


def _store(user: User, **fields: Any) -> None:
    Session.objects.bulk_create(
        [Session(user=user, **fields)],
        update_conflicts=True,
        unique_fields=["user"],
        update_fields=[*fields, "updated_at"],
    )


def set_state(*, scope: Scope, focus: str | None = None, domain: str | None = None, given: Sequence[int] = ()) -> State:
    """None leaves a part as it is, and an empty text clears it. A focus may name a thread, by its words or its id."""
    fields: dict[str, Any] = {}
    if focus is not None:
        focus = checked("focus", focus, LONGEST_TITLE, may_be_empty=True)
        named = threads_called(scope, focus) if focus else []
        named = [each for each in named if each.status != Status.CLOSED or focus == each.public_id]
        thread = named[0] if len(named) == 1 else None
        # Without a copy of the title, the focus follows a rename, and keeps nothing of a thread that is out of reach.
        is_title = thread is not None and (focus in (thread.title, thread.public_id) or focus.endswith(" thread"))
        fields |= {"focus": "" if is_title else focus, "thread": thread, "given": list(given)}
    if domain is not None:
        fields["domain"] = checked("domain", domain.lower(), LONGEST_DOMAIN, may_be_empty=True)
    if fields:
        _store(scope.user, **fields)
    return state_of(scope)


def note_domain(*, user: User, domain: str) -> None:
    """Keeps the domain that a request was found to be in. It writes only if that is another than before."""
    if is_bound(user):
        return
    domain = clean_text(domain)[:LONGEST_DOMAIN]
    if domain != (Session.objects.filter(user=user).values_list("domain", flat=True).first() or ""):
        _store(user, domain=domain)
