"""The tool to forget memories."""

from django.db import transaction

from accounts.access import Scope
from kos.tools.builtin.memory import as_lines, opening, schema
from kos.tools.shapes import Arguments, BuiltIn, Caller, Change, Concern, Result, ToolError
from memories import forgetting, offers, quoting
from memories.ids import memory_id, memory_pk
from memories.selectors import Filters, get_memory, visible_memories

_LISTED = 10


def _chosen(caller: Caller, arguments: Arguments) -> list[int]:
    if ids := arguments.get("ids"):
        memories = [get_memory(caller.scope, each.strip("[] ")) for each in dict.fromkeys(ids)]
        for memory in memories:
            caller.scope.require_write(memory.workspace_id)
        return [memory.pk for memory in memories]
    if not arguments.get("query", "").strip():
        raise ToolError("Say what to forget, with `query` or `ids`.")
    return [pk for pk in offers.choose(_own(caller), Filters(), arguments["query"]) if pk != caller.question]


def _own(caller: Caller) -> Scope:
    return caller.scope.own_unless_named(None) if len(caller.scope.grants) > 1 else caller.scope


def _counted(number: int) -> str:
    return "1 memory" if number == 1 else f"{number:,} memories"


def _what_would_go(caller: Caller, arguments: Arguments) -> Concern:
    chosen = _chosen(caller, arguments)
    topic = "" if arguments.get("ids") else arguments["query"]
    versions = offers.choose_versions(_own(caller), Filters(), topic, chosen) if topic else []
    if not (chosen or versions):
        raise ToolError("There is nothing on that in memory, so there is nothing to forget.")
    listed = [opening(memory) for memory in offers.first_of(caller.scope, chosen, _LISTED)]
    pinned = [*chosen, *filter(None, [caller.question])]  # the request names what it is about
    others = len(set(forgetting.all_that_goes_with(pinned)) - set(chosen))
    also = f", and {others:,} related {'message' if others == 1 else 'messages'} or notes" if others else ""
    also += f", and {len(versions):,} of the wiki's earlier versions" if versions else ""
    newest = ". The newest" if len(chosen) > _LISTED else ""
    text = f"forget {_counted(len(chosen))} for good{also}{newest}:\n\n{as_lines(caller.scope, listed)}\n"
    return Concern(text, {"ids": [*map(memory_id, pinned)], "versions": versions}, listed)


@transaction.atomic
def forget(caller: Caller, arguments: Arguments) -> Result:
    """Reached only with the ids that the user was shown."""
    pks = [memory_pk(each) or 0 for each in arguments["ids"]]
    chosen = visible_memories(caller.scope).filter(pk__in=quoting.among(pks))
    offers.forget_versions(scope=caller.scope, versions=arguments.get("versions", ()))
    gone = forgetting.forget_all(scope=caller.scope, memories=chosen)
    if not (gone or arguments.get("versions")):
        raise ToolError("Those memories are gone already, or no longer shared with you.")
    change = Change("memory", "forgotten", _counted(len(gone)))
    text = f"Forgotten, with all that repeated it. {forgetting.BACKUPS}"
    return Result(text, {"deleted": len(gone), "ids": [*map(memory_id, gone)]}, changes=[change])


TOOLS = [
    BuiltIn(
        "memory_forget",
        "Delete memories for good, by subject or by id. The user is shown what would go, and must confirm.",
        schema(
            [],
            query={"type": "string", "maxLength": 1000, "description": "Their subject."},
            ids={"type": "array", "items": {"type": "string"}, "maxItems": 100, "description": "Such as mem_4k2."},
        ),
        "memory",
        forget,
        concern=_what_would_go,
        examples=(
            "Forget what I said about the loan",
            "Delete my memories of the old flat",
            "Erase everything you know about my ex",
            "Remove that from your memory",
            "Wipe what I told you about my salary",
            "I don't want you to remember my address any more",
            "Purge any record of that conversation",
            "Get rid of the memory about the password",
            "Stop remembering my diagnosis",
            "That's wrong, scrub it from what you've stored",
            "Drop the things you saved about the interview",
            "Clear out the outdated memories on that project",
        ),
    ),
]
