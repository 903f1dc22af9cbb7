"""The tool to forget memories."""

from kos.tools import forget_text, results
from kos.tools.builtin.memory import schema
from kos.tools.types import Arguments, BuiltIn, Caller, Change, Concern, Result, ToolError
from memories.deletion import offers, previews
from memories.deletion.selection import Selection, select, select_named
from memories.ids import memory_id
from memories.selectors import Filters, get_memory

_LISTED = 1000


def _selection(caller: Caller, arguments: Arguments) -> Selection:
    scope = caller.scope
    if ids := arguments.get("ids"):
        return select_named(scope, [get_memory(scope, each.strip("[] ")).pk for each in ids])
    if not arguments.get("query", "").strip():
        raise ToolError("Say what to forget, with `query` or `ids`.")
    return select(caller.audience, Filters(), arguments["query"])


def _what_would_go(caller: Caller, arguments: Arguments) -> Concern:
    offer = offers.propose(scope=caller.scope, selection=_selection(caller, arguments), question=caller.question)
    preview = previews.preview(caller.audience, offer, size=_LISTED)
    if not preview.entries:
        raise ToolError("There is nothing on that in memory, so there is nothing to forget.")
    text = forget_text.describe(caller.scope, preview)
    if len(text) > results.LONGEST_TEXT or preview.next_offset:  # a list that is cut short is no preview
        raise ToolError(f"That is {preview.what_goes}, too many to list here. Narrow it, or use My memory → Your data.")
    return Concern(f"{text}\n", {"token": offer.token}, forget_text.sources_of(caller.scope, preview))


def forget(caller: Caller, arguments: Arguments) -> Result:
    """Reached only with the token of the preview that the user was shown."""
    try:
        plan = offers.accept(scope=caller.scope, token=arguments["token"])
    except offers.PreviewChanged as error:
        raise ToolError(str(error)) from None
    text, gone = forget_text.outcome(caller.audience, plan), plan.memory_ids
    if not (gone or plan.record_ids):
        raise ToolError(text)
    change = Change("memory", "forgotten", previews.what_goes(plan))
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
        review_url=lambda arguments: offers.url_of(arguments["token"]),
        seconds=120,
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
