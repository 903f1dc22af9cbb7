"""The tool `saved_requests`."""

from django.utils.text import Truncator

from kos.tools.types import Arguments, Caller, Confirmation, Result, ToolError, ToolSpec
from kos.work import saved_requests, undo
from kos.work.api.serializers import SavedRequestSerializer
from kos.work.deletion import drawn_on
from kos.work.saved_requests import URL, clean_name, find_request, get_request
from kos.work.tools import argument, plain, quoted, schema
from memories.models import Memory

_MAX_LISTED_LENGTH = 120


def _list(caller: Caller) -> Result:
    saved = list(saved_requests.saved_by(caller.scope.user))
    lines = [f"- `/{each.name}`: {plain(Truncator(each.text).chars(_MAX_LISTED_LENGTH))}" for each in saved]
    text = f"Your [saved requests]({URL}):\n\n" + "\n".join(lines)
    empty = "You have no saved requests. After a request, say “save that as /name”."
    return Result(text if saved else empty, {"requests": SavedRequestSerializer(saved, many=True).data})


def _text(arguments: Arguments) -> str:
    if text := argument(arguments, "text"):
        return text
    raise ToolError("Say what to save, as in “Save as /morning: show my plan and list my threads”.")


def _save(caller: Caller, name: str, text: str) -> Result:
    user, chat = caller.scope.user, Memory.objects.filter(pk=caller.question or 0).values("conversation")
    copied = Memory.objects.filter(conversation__in=chat, content=text).values_list("pk", flat=True)
    given = sorted({*drawn_on(caller, text), *copied})
    if find_request(user, name):
        saved = saved_requests.change_request(user=user, current=name, text=text, given=given)
    else:
        saved = saved_requests.save_request(user=user, name=name, text=text, given=given)
    answer = f"Saved {quoted(saved.text)}. Type `/{name}` to run it, or [change it]({URL})."
    return Result(answer, SavedRequestSerializer(saved).data)


def _run(caller: Caller, arguments: Arguments) -> Result:
    user, action = caller.scope.user, arguments["action"]
    if action == "list":
        return _list(caller)
    name = clean_name(argument(arguments, "name"))
    if action == "show":
        saved = get_request(user, name)
        return Result(f"`/{name}` sends: {plain(saved.text)}", SavedRequestSerializer(saved).data)
    with undo.recording_request(caller, name):
        if action == "save":
            return _save(caller, name, _text(arguments))
        saved_requests.delete_request(user=user, name=name)
    return Result(f"Deleted the saved request `/{name}`.")


def _confirmation(caller: Caller, arguments: Arguments) -> Confirmation | None:
    """A saved request later runs as the user's own words, so they must see any that a model wrote."""
    user, action = caller.scope.user, arguments["action"]
    if action in ("list", "show"):
        return None
    name = clean_name(argument(arguments, "name"))
    if action == "delete":
        return Confirmation(f"delete the saved request `/{get_request(user, name).name}`", arguments)
    text, old = _text(arguments), find_request(user, name)
    if old and old.text != text:
        return Confirmation(f"replace the saved request `/{name}` with “{plain(text)}”", arguments)
    is_anothers = (caller.by_model or caller.over_mcp) and text not in caller.query
    return Confirmation(f"save “{plain(text)}” as `/{name}`", arguments) if is_anothers else None


SAVED_REQUESTS = ToolSpec(
    name="saved_requests",
    description="Keep a chat request as a slash command that the user reruns by typing /name, or list or delete those.",
    parameters=schema(
        "save list show delete",
        "save also replaces the text of an existing one.",
        name="One word, without the slash.",
        text="For save only: the whole request in the user's words. Do not carry it out.",
    ),
    service="work",
    run=_run,
    only_reads=lambda arguments: arguments.get("action") in ("list", "show"),
    confirmation=_confirmation,
    is_personal=True,
    examples=(
        "Make that a shortcut I can run again",
        "Turn this request into a slash command",
        "Which slash commands do I have?",
        "Get rid of my /standup shortcut",
    ),
)
