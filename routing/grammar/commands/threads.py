"""Commands on threads of work, and on the focus and the domain."""

import re
from datetime import date

from kos.tools.types import Call
from routing.grammar.commands.phrases import BODY, CALLED, NAME, SHOW, WHAT_IS, body_in, call, form, name_in
from routing.grammar.words import pattern

_PAUSED = r"paused|parked|suspended|on[ -]hold"
_CLOSED = r"closed|finished|completed|done|archived|resolved"
_THREADS = rf"(?:(?:active|open|current|work|{_PAUSED}|{_CLOSED}) )*threads(?: of work)?"
_THREAD = (
    rf"(?:(?:the |my |our )?thread (?:{CALLED} |about |on |for )?(?P<title>{NAME})|(?:the |my |our )?"
    rf"(?P<title2>{NAME}) thread)"
)
_A_THREAD = r"(?:an? )?(?:new )?(?:work )?thread(?: of work)?"
# Programs, forums and mailboxes have threads too.
_NOT_A_WORK_THREAD = pattern(
    r"^(?:(?:main|current|ui|gui|worker|background|calling|parent|child|daemon|running|other|whole|entire|last|first|"
    r"next|"
    r"previous|same|python|java|common)$|(?:an?|this|that|in|from|with|using|after|before|until|to|is|of|pool|safety|"
    r"dump|"
    r"deadlock|leak|count|id|\d+)\b)|\b(?:twitter|reddit|slack|discord|forum|e-?mail|gmail|tweets?|seconds?|ms|each|every)\b|"
    r"\b(?:in|using) (?:python|java|rust|go|c|kotlin|swift|ruby)\b"
)
_DESCRIBED = pattern(rf"{_NOT_A_WORK_THREAD.pattern}|\b(?:that|which|with|why|how)\b")
_ON_A_SCREEN = pattern(
    r"\b(?:input|field|button|element|window|textbox|box|paragraph|sentence|lens|camera|infinity|manual|auto)\b"
)
_ACTIONS = {
    "pause": "pause|suspend|park|shelve",
    "resume": "resume|unpause|reopen|re-open|reactivate",
    "close": "close|finish|complete|resolve|archive|wrap up|close out",
    "delete": "delete|remove",
}
_CHANGE = r"(?:set|change|switch|update|shift|move)"
_CURRENT = r"(?:current |session |active )"


def _title(found: re.Match[str]) -> str | None:
    """Empty for the thread in focus."""
    if (found["title2"] or "").lower() == "this":
        return ""
    return name_in(found["title"] or found["title2"], _NOT_A_WORK_THREAD)


@form(
    rf"(?:{SHOW}|what are) (?:all )?(?:of )?(?:my |our |the (?!threads$))?{_THREADS}"
    rf"(?: (?:that are |i(?: have|['’]ve)? )?(?:{_PAUSED}|{_CLOSED}))?"
)
@form(rf"(?:my {_THREADS}|(?:any )?(?:active|open|paused|closed) threads)")
@form(
    rf"(?:what|which) {_THREADS} (?:do i have(?: open| going)?|have i got|am i working on|did i (?:close|pause|finish)|"
    rf"(?:are|have i) (?:open|active|{_PAUSED}|{_CLOSED}))"
)
def _list(found: re.Match[str], today: date) -> list[Call] | None:
    cues = {"closed": rf"{_CLOSED}|close|finish", "paused": rf"{_PAUSED}|pause"}
    named = [status for status, cue in cues.items() if re.search(cue, found[0], re.IGNORECASE)]
    is_only = len(named) == 1 and not re.search(r"(?i)\b(?:active|current)\b", found[0])
    return call("thread_management", action="list", **({"status": named[0]} if is_only else {}))


@form(
    rf"(?:(?:start|create|open|begin|make|add) {_A_THREAD}|new thread)(?:,? {CALLED}:? |: | (?=[\"“]))"
    rf"(?P<title>{NAME})(?:{BODY})?"
)
def _create(found: re.Match[str], today: date) -> list[Call] | None:
    note = {"note": body_in(found["body"])} if found["body"] else {}
    title = name_in(found["title"], pattern(r"\b(?:that|which|with|about)\b|\bin (?:python|java)"))
    return call("thread_management", action="create", title=title, **note)


@form(
    rf"(?:(?:start|create|open|begin) (?=an? |new ){_A_THREAD}|new thread) (?:about|on|for|to track) (?P<title>{NAME})"
)
@form(rf"(?:start|begin) an? (?:new )?(?P<title>{NAME}) thread")
@form(rf"(?:start|create|new) thread (?P<title>(?-i:[A-Z])(?:{NAME}))")
def _create_about(found: re.Match[str], today: date) -> list[Call] | None:
    title = name_in(re.sub(r"^(?:the|my|our) ", "", found["title"]), _DESCRIBED)
    return call("thread_management", action="create", title=title)


@form(rf"rename {_THREAD} (?:to|as) (?P<to>{NAME})")
def _rename(found: re.Match[str], today: date) -> list[Call] | None:
    return call("thread_management", action="rename", title=_title(found), to=name_in(found["to"]))


@form(
    rf"(?:(?:add|log|put|leave|make) (?:an? |this )?)?(?:note|update|log)(?: this)? (?:to|on|in|for) {_THREAD}"
    rf"(?:{BODY})"
)
@form(rf"(?:add(?: this)? to|update) {_THREAD}(?:{BODY})")
@form(rf"(?:add a note|note|log|record) (?:to|on|in) {_THREAD} that (?P<body>\S.*)")
@form(rf"(?:add|log|note)(?: a note| the note)? (?P<body>[\"“].{{1,2000}}[\"”]) (?:to|on|in) {_THREAD}")
@form(rf"(?:log|note) that (?P<body>.{{1,400}}?) (?:on|in) (?=(?:the|my) (?:(?! (?:on|in) ).)*$){_THREAD}")
def _note(found: re.Match[str], today: date) -> list[Call] | None:
    return call("thread_management", action="update", title=_title(found), note=body_in(found["body"]))


@form(rf"add (?!an? |some |more |the )(?P<body>[^\n:]{{1,200}}?) to (?=the |my ){_THREAD}")
def _note_unquoted(found: re.Match[str], today: date) -> list[Call] | None:
    return _note(found, today) if " " in found["body"] and name_in(found["body"]) else None


@form(rf"(?P<verb>{'|'.join(_ACTIONS.values())}) {_THREAD}(?: for now)?")
@form(rf"put {_THREAD} on (?P<verb>hold|pause)")
@form(rf"mark {_THREAD} (?:as )?(?P<verb>done|closed|finished|complete|paused|active)")
def _set_status(found: re.Match[str], today: date) -> list[Call] | None:
    verb = found["verb"].lower()
    by_state = {"hold": "pause", "paused": "pause", "active": "resume"}.get(verb, "close")
    action = next((action for action, verbs in _ACTIONS.items() if verb in verbs.split("|")), by_state)
    return call("thread_management", action=action, title=_title(found))


@form(rf"(?:focus on|{_CHANGE} (?:my |the )?{_CURRENT}?focus to|switch to) {_THREAD}")
def _focus_on_thread(found: re.Match[str], today: date) -> list[Call] | None:
    title = _title(found)
    return call("session_state", action="set", focus=f"{title} thread" if title else None)


@form(
    rf"(?:{SHOW}|{WHAT_IS} (?:the (?:status|state|latest) (?:of|on)|in|on|new (?:in|on))|where (?:am i|are we) "
    rf"(?:on|with)) {_THREAD}"
)
@form(rf"where did (?:i|we) leave off (?:on|with|in) {_THREAD}")
def _show(found: re.Match[str], today: date) -> list[Call] | None:
    return call("thread_management", action="show", title=_title(found))


@form(
    rf"(?:{_CHANGE} (?:my |our |today['’]s |the )?{_CURRENT}?focus(?: for today)?(?: to| on| as|:)|my "
    rf"(?:focus is now|(?:current|new) focus is)(?: on)?) (?P<focus>{NAME})"
)
@form(rf"(?:make|set) (?P<focus>{NAME}) (?:as )?my {_CURRENT}?focus")
def _set_focus(found: re.Match[str], today: date) -> list[Call] | None:
    return call("session_state", action="set", focus=name_in(found["focus"], _ON_A_SCREEN, max_words=25))


@form(rf"(?:my focus (?:for )?today|today['’]s focus)(?: is(?= (?:on|the|my|\w+ing) )(?: on)?|:) (?P<focus>{NAME})")
@form(rf"my focus is(?= (?:on|the) )(?: on)? (?P<focus>{NAME})")
@form(rf"(?:i['’]m|i am) now focuss?ing on (?P<focus>{NAME})")
@form(rf"(?:(?:i['’]m|i am) focuss?ing|focus) on (?P<focus>{NAME}) (?:today|this week|from now on)")
def _state_focus(found: re.Match[str], today: date) -> list[Call] | None:
    """Rejects a focus with a comma, since a question probably follows it."""
    return None if "," in found["focus"] else _set_focus(found, today)


@form(rf"{_CHANGE} (?:my |the )?{_CURRENT}?domain to (?P<domain>[^\W\d_][\w-]{{1,40}})")
@form(r"(?:switch|change) to (?:the )?(?!an? |another|new|my|that|this)(?P<domain>[^\W\d_][\w-]{1,40}) domain")
@form(r"(?:switch|change) to (?P<domain>technical|business|creative|consciousness) mode")
def _set_domain(found: re.Match[str], today: date) -> list[Call] | None:
    return call("session_state", action="set", domain=name_in(found["domain"]))


@form(
    rf"(?:{SHOW}|{WHAT_IS}) (?:my |the (?={_CURRENT})){_CURRENT}?(?:focus(?: and domain)?|session state)"
    r"(?: right now| now| today)?"
)
@form(rf"(?:{SHOW}|{WHAT_IS}) (?:my|the) {_CURRENT}domain|(?:what|which) domain (?:am i|are we) in")
@form(r"what am i (?:currently )?focus(?:s?ed|s?ing) on(?: right now| now)?|show (?:focus|session state)")
def _get(found: re.Match[str], today: date) -> list[Call] | None:
    return call("session_state", action="get")


@form(rf"(?:clear|reset|unset) (?:my |the )?{_CURRENT}?(?P<part>focus and domain|focus|domain|session state)")
def _clear(found: re.Match[str], today: date) -> list[Call] | None:
    part = found["part"].lower()
    return call("session_state", action="clear", **({part: part} if part in ("focus", "domain") else {}))
