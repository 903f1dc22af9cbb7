"""The tool `memory_forget`. A call always waits with a numbered preview, and only the user can confirm it."""

from collections.abc import Sequence
from typing import Protocol

from django.core.exceptions import PermissionDenied
from django.http import Http404

from accounts.access import Scope
from accounts.audience import Audience
from kos.markup import as_text
from kos.memory.tools import EXCERPT_LENGTH, as_hit, schema
from kos.tools.types import Arguments, Caller, Change, Confirmation, Result, ToolError, ToolSpec
from kos.tools.validation import MAX_TEXT_LENGTH
from memories.deletion import offers, previews
from memories.deletion.forgetting import BACKUPS
from memories.deletion.plans import Kind, Plan
from memories.deletion.previews import NOTICE, Entry, Preview, counted, visible_effects, what_goes
from memories.deletion.selection import Selection, select, select_named
from memories.ids import memory_id
from memories.models import Memory, Offer
from memories.retrieval.pipeline import Hit
from memories.selectors import Filters, get_memory, visible_memories

EXPIRED = "That request has expired or is someone else's, so nothing was forgotten. Please ask again."


class Choice(Protocol):
    """A user's answer to the numbered preview, such as "yes except 2"."""

    @property
    def numbers(self) -> frozenset[int]: ...

    @property
    def is_plain(self) -> bool: ...

    @property
    def whole(self) -> frozenset[int] | None: ...

    def applied_to(self, ticked: set[int]) -> set[int]: ...


def _line(scope: Scope, entry: Entry) -> str:
    day = entry.timestamp.astimezone(scope.user.zone)
    about = as_text(f"{entry.label}, {day.day} {day:%B %Y}" + (entry.workspace and f", in {entry.workspace}"))
    # Not a Markdown list, which a client would renumber.
    start = f"**{entry.number}.**" if entry.number else "-"
    cited = f" [{entry.item.public_id}]" if isinstance(entry.item, Memory) and entry.is_ticked else ""
    return f"{start} “{as_text(entry.text[: 5 * EXCERPT_LENGTH], EXCERPT_LENGTH)}” ({about}){cited}"


def _section(heading: str, lines: Sequence[str]) -> list[str]:
    return [heading, "  \n".join(lines)] if lines else []


def _describe(scope: Scope, preview: Preview) -> str:
    """Completes "This would"."""
    ticked = [_line(scope, entry) for entry in preview.entries if entry.is_ticked]
    unticked = [_line(scope, entry) for entry in preview.entries if not entry.is_ticked]
    effects = [*(as_text(effect.text) for effect in preview.effects), *filter(None, [preview.hidden_text])]
    heading = f"forget {preview.what_goes}:"
    parts = [
        *(_section(heading, ticked) or ["forget nothing yet, since nothing is chosen."]),
        *_section("Not chosen, so staying:", unticked),
        *_section("Replies, quotes and summaries that go too:", [_line(scope, each) for each in preview.related]),
        *_section("Other effects:", [f"- {text}" for text in effects]),
    ]
    return "\n\n".join([*parts, NOTICE] if preview.has_ticks else parts)


def _sources(caller: Caller, preview: Preview) -> list[Hit]:
    """An order cites what would go. A model may repeat any quote, so its reply must go with each quoted memory."""
    quoted = visible_memories(caller.scope).filter(pk__in=preview.quoted_ids).order_by("-timestamp", "-pk")
    clauses = {cut.memory.pk: cut.parts[0] for entry in preview.entries if (cut := entry.cut)}
    shown = preview.going if caller.by_order else quoted
    return [Hit(memory, clauses[memory.pk]) if memory.pk in clauses else as_hit(memory) for memory in shown]


def _report(audience: Audience, plan: Plan) -> str:
    """It quotes nothing that was forgotten, because it is stored as a reply."""
    if plan.is_empty:
        return "Nothing was forgotten: nothing was chosen, or it had gone already."
    more = len(plan.memory_ids) - len(plan.chosen)
    also = f", with {counted(more, 'reply, quote or summary', 'replies, quotes or summaries')}" if more else ""
    revived = [effect.public_id for effect in visible_effects(audience, plan) if effect.kind == Kind.CURRENT_AGAIN]
    current = f" Current again: {', '.join(revived)}." if revived else ""
    return f"Forgotten: {what_goes(plan)}{also}.{current} {BACKUPS}"


def _selection(caller: Caller, arguments: Arguments) -> Selection:
    scope = caller.scope
    if caller.by_order:
        return arguments["selection"]
    if ids := arguments.get("ids"):
        return select_named(scope, [get_memory(scope, each.strip("[] ")).pk for each in ids])
    if not arguments.get("query", "").strip():
        raise ToolError("Say what to forget, with `query` or `ids`.")
    return select(caller.audience, Filters(), arguments["query"])


def _preview(caller: Caller, offer: Offer, notice: str = "") -> Confirmation:
    preview = previews.preview(caller.audience, offer)
    if not preview.entries:
        offer.delete()
        raise ToolError("I have nothing on that in memory, so there is nothing to forget.")
    text = _describe(caller.scope, preview)
    if not caller.by_order and (len(text) > MAX_TEXT_LENGTH or preview.next_offset):  # the list would be truncated
        raise ToolError(f"That is {preview.what_goes}, too many to list here. Narrow it, or use My memory → Your data.")
    if preview.next_offset:
        text += f"\n\nThe list goes on, and the rest would go too: [see all of it]({preview.url})."
    data = {
        "notice": notice,
        "ticked": [entry.number for entry in preview.entries if entry.is_ticked],
        "unticked": [entry.number for entry in preview.entries if not entry.is_ticked],
        "partial": [entry.number for entry in preview.entries if entry.is_ticked and entry.cut],
        "has_ticks": preview.has_ticks,
    }
    return Confirmation(f"{text}\n", {"token": offer.token}, _sources(caller, preview), data if caller.by_order else {})


def _propose(caller: Caller, arguments: Arguments) -> Confirmation:
    offer = offers.propose(scope=caller.scope, selection=_selection(caller, arguments), question=caller.question)
    return _preview(caller, offer)


def _accept(caller: Caller, token: str, ticked: list[str] | None = None) -> Result:
    try:
        plan = offers.accept(scope=caller.scope, token=token, ticked=ticked)
    except (Http404, PermissionDenied) as error:
        raise ToolError(f"{error} Nothing was forgotten.") from None
    text, deleted = _report(caller.audience, plan), plan.touched
    if not (deleted or plan.record_ids or caller.by_order):
        raise ToolError(text)
    data = {"deleted": len(deleted), "ids": [*map(memory_id, deleted)]}
    if caller.by_order:  # the chat page also removes the order and its preview
        data["request"] = list(plan.request)
    return Result(text, data, changes=[Change("memory", "forgotten", what_goes(plan))])


def _apply_choice(caller: Caller, token: str, choice: Choice) -> Result | Confirmation:
    """Forgets the chosen entries. If the answer is ambiguous or the preview is out of date, asks again."""
    try:
        offer = offers.get_offer(caller.scope, token)
    except Http404:
        raise ToolError(EXPIRED) from None
    listed = dict(enumerate(offers.listed_ids(offer), 1))
    before = {number for number, each in listed.items() if each not in offer.unticked}
    unknown, after = (choice.numbers | (choice.whole or set())) - listed.keys(), choice.applied_to(before)
    ticked = [listed[number] for number in (before if unknown else after)]
    notice = "Nothing was forgotten yet. Choose by the numbers below."
    if unknown:
        notice = f"There is no number {min(unknown)} in the list, so nothing was forgotten."
    elif choice.whole is not None:
        named = [listed[number] for number in choice.whole]
        ticked = [*ticked, *named]
        offers.set_whole(offer, [*offers.whole_ids(offer), *(named or ticked)])
        notice = "Nothing was forgotten yet."
    elif choice.is_plain and (after or before):
        try:
            return _accept(caller, token, ticked)
        except offers.PreviewChanged:
            notice = "More would go than I listed, so nothing was forgotten yet."
    offers.set_ticks(offer, ticked)
    offer.questions = [*offer.questions, *filter(None, [caller.question])]
    return _preview(caller, offer, notice)


def _forget(caller: Caller, arguments: Arguments) -> Result | Confirmation:
    """Runs only once confirmed, with the token of the preview that the user was shown."""
    if choice := arguments.get("choice"):
        return _apply_choice(caller, arguments["token"], choice)
    try:
        return _accept(caller, arguments["token"])
    except offers.PreviewChanged as error:
        raise ToolError(str(error)) from None


FORGET = ToolSpec(
    name="memory_forget",
    description="Delete memories for good, by subject or by id. The user is shown what would go, and must confirm.",
    parameters=schema(
        [],
        query={"type": "string", "maxLength": 1000, "description": "Their subject."},
        ids={"type": "array", "items": {"type": "string"}, "maxItems": 100, "description": "Such as mem_4k2."},
    ),
    service="memory",
    run=_forget,
    confirmation=_propose,
    review_url=lambda arguments: offers.url_of(arguments["token"]),
    logs_arguments=False,  # they are the words that the user wants gone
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
)
