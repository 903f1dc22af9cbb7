"""The tool `session_state`."""

from kos.tools.domains import all_domains
from kos.tools.types import Arguments, Caller, Change, Result, ToolError, ToolSpec
from kos.work import selectors, session, undo
from kos.work.api.serializers import SessionStateSerializer
from kos.work.deletion import drawn_on
from kos.work.selectors import State
from kos.work.tools import argument, plain, quoted, schema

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


def _run(caller: Caller, arguments: Arguments) -> Result:
    if arguments["action"] == "get":
        state = selectors.state_of(caller.scope)
        return _result(f"{_focus(state)} {_domain(state)}", state)
    with undo.recording_focus(caller):
        if arguments["action"] == "set":
            return _set(caller, argument(arguments, "focus"), argument(arguments, "domain"))
        return _clear(caller, arguments)


SESSION_STATE = ToolSpec(
    name="session_state",
    description="Get, set or clear the user's current focus and domain, which last across conversations.",
    parameters=schema(
        "get set clear",
        "clear empties both, or only the one that is given.",
        focus="What the user is concentrating on, or a thread's title.",
        domain="The field of work, such as technical, business or creative.",
    ),
    service="work",
    run=_run,
    only_reads=lambda arguments: arguments.get("action") == "get",
    is_personal=True,
    examples=(
        "Set my focus to the product launch",
        "What's my current focus?",
        "What was I concentrating on?",
        "From now on I'm focusing on the thesis",
        "Make the budget my main priority for now",
        "Clear my focus",
        "Switch to the creative domain",
        "Which domain are we in?",
        "Change my working context to business",
        "Show my session state",
        "Reset my focus and domain",
        "I'm switching over to work on the garden project",
    ),
)
