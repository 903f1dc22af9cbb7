"""The tool `session_state`."""

from kos.tools.domains import all_domains
from kos.tools.types import Arguments, Caller, Change, Result, ToolError
from kos.work import selectors, session, undo
from kos.work.api.serializers import SessionStateSerializer
from kos.work.deletion import drawn_on
from kos.work.selectors import State
from kos.work.tools.formatting import argument, explaining, plain, quoted, require_writing

_PARTS = ("focus", "domain")


def _focus(state: State) -> str:
    if state.thread is None:
        return f"Your focus is {quoted(state.focus)}." if state.focus else "You have no focus set."
    thread = f"the thread [{plain(state.thread.title)}]({state.thread.url})"
    return f"Your focus is {thread if state.focus == state.thread.title else f'{quoted(state.focus)}, in {thread}'}."


def _domain(state: State) -> str:
    return f"The domain is {plain(state.domain)}." if state.domain else "No domain is set."


def _result(text: str, state: State, change: Change | None = None) -> Result:
    return Result(text, SessionStateSerializer(state).data, changes=[change] if change else [])


def _set(caller: Caller, focus: str, domain: str) -> Result:
    known = {field.name.lower() for field in all_domains()} if domain else set()
    domain = domain.lower().removesuffix(" domain")
    refusal = f"There is no domain {quoted(domain)}. The domains are {', '.join(sorted(known))}."
    if not (focus or domain in known):
        raise ToolError(refusal if domain else "Say what the focus or the domain is to be.")
    chosen, given = domain if domain in known else None, drawn_on(caller, focus)
    state = session.set_state(scope=caller.scope, focus=focus or None, domain=chosen, given=given)
    said = [_focus(state)] * bool(focus) + [_domain(state) if chosen else refusal] * bool(domain)
    return _result(
        " ".join(said), state, Change("session", "set", state.focus if focus else state.domain, url="/today")
    )


def _clear(caller: Caller, arguments: Arguments) -> Result:
    parts = [part for part in _PARTS if argument(arguments, part)] or _PARTS
    focus, domain = ("" if part in parts else None for part in _PARTS)
    state, name = session.set_state(scope=caller.scope, focus=focus, domain=domain), " and ".join(parts)
    return _result(f"Cleared your {name}.", state, Change("session", "cleared", name, url="/today"))


@explaining
def run(caller: Caller, arguments: Arguments) -> Result:
    if arguments["action"] == "get":
        state = selectors.state_of(caller.scope)
        return _result(f"{_focus(state)} {_domain(state)}", state)
    require_writing(caller)
    with undo.recording_focus(caller):
        if arguments["action"] == "set":
            return _set(caller, argument(arguments, "focus"), argument(arguments, "domain"))
        return _clear(caller, arguments)
