"""Commands on saved requests. A name needs its slash, or else a word that says what it names."""

import re
from datetime import date

from kos.tools.types import Call
from kos.work.saved_requests import NAME
from routing.grammar.commands.phrases import CALLED, SHOW, call, form, unquoted

TOOL = "saved_requests"
_KIND = r"(?:saved request|slash command|shortcut)"
_SLASHED = rf"[\"“`]?/(?P<name>{NAME})[\"”`]?"
_BARE = rf"[\"“`]?/?(?P<bare>{NAME})[\"”`]?"
_NEW = rf"(?:{_SLASHED}|an? (?:new )?(?:{_KIND}|request)(?: {CALLED})? {_BARE})"
_OLD = rf"(?:the |my )?(?:{_KIND} {_BARE}|(?:request )?{_SLASHED}(?: {_KIND}| request)?)"
_BODY = r"(?:\s?:\s*|\n| - )(?P<body>\S[\s\S]*)"
_THAT = r"(?:that|this|it|(?:that|this|the|my)(?: last| previous)? (?:request|message|prompt)|th[eo]se steps)"


def _name(found: re.Match[str]) -> str:
    return found["name"] or found["bare"]


@form(rf"(?:save|store|keep)(?: {_THAT}| the following| a request)? (?:as|under) {_NEW}{_BODY}")
@form(rf"(?:save|store|keep) (?P<body>[\"“][\s\S]+[\"”]) (?:as|under) {_NEW}")
@form(rf"(?:create|make|add|save) (?:{_SLASHED}|an? (?:new )?saved request(?: {CALLED})? {_BARE}){_BODY}")
@form(rf"(?:change|edit|update|replace) {_OLD}(?: to| with)?{_BODY}")
def _save(found: re.Match[str], today: date) -> list[Call] | None:
    return call(TOOL, action="save", name=_name(found), text=unquoted(found["body"]) or found["body"].strip())


@form(rf"(?:save|store|keep) {_THAT} (?:as|under) {_NEW}")
def _save_the_last(found: re.Match[str], today: date) -> list[Call] | None:
    """The router supplies the text."""
    return call(TOOL, action="save", name=_name(found))


@form(rf"(?:(?:{SHOW}|what are)(?: all)? )?(?:my|the) (?:saved requests|slash commands)")
@form(r"(?:list saved requests|(?:what|which) (?:saved requests|slash commands) do i have)")
def _list(found: re.Match[str], today: date) -> list[Call] | None:
    return call(TOOL, action="list")


@form(rf"(?=.*(?:request|slash command|shortcut /|/\S+ shortcut))(?P<verb>{SHOW}|delete|remove|forget) {_OLD}")
def _show_or_delete(found: re.Match[str], today: date) -> list[Call] | None:
    """ "Delete /tmp" is about a folder."""
    is_deletion = found["verb"].lower() in ("delete", "remove", "forget")
    return call(TOOL, action="delete" if is_deletion else "show", name=_name(found))
