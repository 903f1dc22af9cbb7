"""Changes the session state: the user's focus and domain."""

from collections.abc import Sequence
from typing import Any

from accounts.access import Scope
from accounts.models import User
from kos.work.matching import clean_field
from kos.work.models import MAX_DOMAIN_LENGTH, MAX_TITLE_LENGTH, Session, Status
from kos.work.selectors import State, find_threads, state_of


def _upsert(user: User, **fields: Any) -> None:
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
        focus = clean_field("focus", focus, MAX_TITLE_LENGTH, allow_blank=True)
        named = find_threads(scope, focus) if focus else []
        named = [each for each in named if each.status != Status.CLOSED or focus == each.public_id]
        thread = named[0] if len(named) == 1 else None
        # Store no copy of the title, so that the focus follows a rename and leaks nothing once a share ends.
        is_title = thread is not None and (focus in (thread.title, thread.public_id) or focus.endswith(" thread"))
        fields |= {"focus": "" if is_title else focus, "thread": thread, "given": list(given)}
    if domain is not None:
        fields["domain"] = clean_field("domain", domain.lower(), MAX_DOMAIN_LENGTH, allow_blank=True)
    if fields:
        _upsert(scope.user, **fields)
    return state_of(scope)
