"""Orders to store or to delete something. Reading one does neither."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from accounts.access import Scope
from memories.selectors import Filters
from routing.grammar import LONGEST
from routing.grammar.conditions import split_period, split_workspace
from routing.grammar.forget import Target, read_denied_fact, read_target, request_to_forget
from routing.grammar.remember import read_fact


@dataclass(frozen=True)
class Order:
    action: Literal["remember", "forget"]
    text: str = ""  # the fact to keep, or the subject to forget, in the user's own words
    ids: tuple[str, ...] = ()
    filters: Filters = field(default_factory=Filters)  # only a type and dates
    workspace: str | None = None
    refers_back: bool = False  # it means what was just said
    everything: bool = False  # no subject, type or date narrows it, though a workspace may
    this_conversation: bool = False


def read_order(message: str, scope: Scope, now: datetime) -> Order | None:
    if fact := read_fact(message, scope):
        return Order("remember", fact.text, workspace=fact.workspace, refers_back=not fact.text)
    request = request_to_forget(message) if len(message) <= LONGEST else None
    return _to_forget(request, scope, now) if request else None


def _to_forget(request: str, scope: Scope, now: datetime) -> Order | None:
    text, workspace = split_workspace(request, scope)
    # In "forget that I flew in March", the date is part of the fact and says nothing of when it was told.
    if fact := read_denied_fact(_closed_up(text)):
        return Order("forget", fact, workspace=workspace)
    undated, period = split_period(text, now)
    is_dated = period != Filters()
    target = read_target(_closed_up(undated), is_narrowed=is_dated or workspace is not None)
    return _order(target, period, workspace) if target else None


def _order(target: Target, period: Filters, workspace: str | None) -> Order:
    filters = replace(period, type=target.type)
    return Order(
        "forget",
        target.subject,
        target.ids,
        filters,
        workspace,
        refers_back=target.refers_back,
        everything=target == Target() and filters == Filters(),
        this_conversation=target.this_conversation,
    )


def _closed_up(text: str) -> str:
    """Without the commas that stand where a workspace or a date was."""
    return " ".join(word for word in text.split() if word != ",")
