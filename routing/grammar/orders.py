"""Parses orders to remember or forget. It does not carry them out."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from accounts.access import Scope
from memories.selectors import Filters
from routing.grammar import MAX_MESSAGE_LENGTH
from routing.grammar.conditions import split_period, split_workspace
from routing.grammar.forget import ForgetRequest, ForgetTarget, read_request, read_subject_to_forget, read_target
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
    sources: tuple[int, ...] = ()  # by their numbers under the last reply; -1 is the last


def read_order(message: str, scope: Scope, now: datetime) -> Order | None:
    if fact := read_fact(message, scope):
        return Order("remember", fact.text, workspace=fact.workspace, refers_back=not fact.text)
    request = read_request(message) if len(message) <= MAX_MESSAGE_LENGTH else None
    return _forget_order(request, scope, now) if request else None


def _forget_order(request: ForgetRequest, scope: Scope, now: datetime) -> Order | None:
    text, workspace = split_workspace(request.text, scope)
    undated, period = split_period(text, now)
    is_dated = period != Filters()
    is_past = period.date_from is None or period.date_from <= now  # "clear everything tomorrow" means a calendar
    request = replace(request, names_store=request.names_store or workspace is not None)
    if is_past and (target := read_target(replace(request, text=_without_commas(undated)), is_dated=is_dated)):
        # "Delete this chat tomorrow" or "since noon" does not mean all of it, now.
        is_valid = not (is_dated and (target.ids or target.sources or target.refers_back or target.this_conversation))
        return _order(target, period, workspace) if is_valid else None
    # In "forget that I flew in March", the date is part of the fact and says nothing of when it was told.
    subject = read_subject_to_forget(replace(request, text=_without_commas(text)))
    return Order("forget", subject, workspace=workspace) if subject else None


def _order(target: ForgetTarget, period: Filters, workspace: str | None) -> Order:
    filters = replace(period, type=target.type)
    return Order(
        "forget",
        target.subject,
        target.ids,
        filters,
        workspace,
        refers_back=target.refers_back,
        everything=target == ForgetTarget() and filters == Filters(),
        this_conversation=target.this_conversation,
        sources=target.sources,
    )


def _without_commas(text: str) -> str:
    """Removes the commas that replaced a workspace or a date."""
    return " ".join(word for word in text.split() if word != ",")
