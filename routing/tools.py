"""Tool routing that the classifier cannot do: MCP and client tools, the user's open work, and the final ranking."""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache

from accounts.audience import audience_of_program
from accounts.models import User
from kos.tools import ranking, registry
from kos.tools.types import Call, RankedTool, ToolInfo
from kos.work import agenda, selectors
from kos.work.context import KosContext
from kos.work.days import read_day
from kos.work.times import read_when
from nlp.terms import query_terms
from routing.grammar import MAX_MESSAGE_LENGTH
from routing.grammar.clauses import has_question_mark
from routing.grammar.commands import loose, read_commands
from routing.grammar.words import pattern
from routing.types import Context, RouteRequest

MAX_LISTED = 10
_MAX_ANSWER_LENGTH = 100  # characters, of an answer to "Which one?"
_MARGIN = 0.1  # a tool must fit better to decide the route than to be shown to a model
_FITS_A_CLIENT = 0.58  # fitted by `evaluate_tools`. MCP tools need less, since a model can still decline them
_DONE_OR_MOVED = pattern(
    r"\b(?:done|finished|completed?|sorted|wrapped up|took care of|taken care of|cancell?ed|postponed?|paused?|"
    r"on hold|(?:move|push|bump|shift)(?:e?d)?\b.* (?:to|till|until)|can wait)\b"
)
_ASKS_ABOUT_WORK = pattern(
    r"\W*what (?:am i|are we) (?:currently |still )?working on(?: right now| now| at the moment| these days)?\W*"
)
_SEARCHES_THE_WEB = pattern(
    r"(?:web|internet|google|bing|duckduckgo)[ _-]?(?:search|query)|search engine|"
    r"search\w*[ _-](?:(?:the|on|on the) )?(?:web|internet|online|google)\b"
)
_ALL_OF_THEM = pattern(r"\W*(?:both|all)(?: of them| three| four)?(?:,? please)?\W*")
_NOT_YET = pattern(r"n['’]t\b|\b(?:not|never|almost|nearly|half|when|once|if|until i|how|why)\b")


def outside_tools(user: User) -> list[ToolInfo]:
    return registry.from_servers(user)


def fitting(message: str, entries: Sequence[ToolInfo], user: User) -> RankedTool | None:
    [best] = ranking.rank(message, entries, user=user, limit=1)
    least = _FITS_A_CLIENT if best.entry.service == "client" else ranking.MIN_FIT_SCORE + _MARGIN
    return best if best.score >= least else None


def search_engine_among(entries: Sequence[ToolInfo], user: User) -> ToolInfo | None:
    engines = [each for each in entries if _SEARCHES_THE_WEB.search(f"{each.name} {each.description[:300]}")]
    return ranking.rank("Search the web", engines, user=user, limit=1)[0].entry if engines else None


def updates_work(message: str, kos: KosContext) -> str | None:
    """The tool for a message that names an open item or an active thread, and says that it is done or moved."""
    if len(message) > MAX_MESSAGE_LENGTH or not _DONE_OR_MOVED.search(message):
        return None
    if has_question_mark(message) or _NOT_YET.search(message):
        return None
    said = set(query_terms(message))
    titles = [(item.text, "daily_plan") for item in kos.plan if not item.done]
    for title, tool in [*titles, *((thread.title, "thread_management") for thread in kos.threads)]:
        terms = set(query_terms(title))
        if terms and len(terms & said) * 3 >= len(terms) * 2:
            return tool
    return None


def on_open_items(context: Context, request: RouteRequest, message: str) -> tuple[Call, ...]:
    """For loose words about items that exist, such as "done with the dentist"."""
    if not request.kos.has_open_items:
        return ()
    open_lines = cache(lambda: agenda.open_lines(context.scope.user))
    return tuple(loose.read_on_items(message, context.now.date(), open_lines))


def _options(context: Context, request: RouteRequest, call: Call) -> list[tuple[str, date | None, Call]]:
    """What the call's words may mean: each text with its day, and the call that means only that."""
    scope, today, arguments = context.scope, context.now.date(), call.arguments
    if call.name == "thread_management" and arguments["action"] != "create" and arguments.get("title"):
        return [
            (
                f"{each.title} {each.public_id} {scope.names[each.workspace_id]}",
                None,
                Call(call.name, {**arguments, "title": each.public_id}),
            )
            for each in selectors.find_threads(scope, arguments["title"])
        ]
    is_on_an_item = call.name == "daily_plan" and arguments["action"] != "add" and arguments.get("item")
    if not (is_on_an_item and audience_of_program(scope, request.workspace).is_private):
        return []
    when = read_when(arguments.get("day", ""), today)
    day = read_day(when.day, today) if when else None
    lines = agenda.find_lines(scope.user, arguments["item"], day, arguments["action"])
    return [
        (line.text, line.day, Call(call.name, {**arguments, "item": line.id, "day": line.day.isoformat()}))
        for line in lines
    ]


def answers_which_one(context: Context, request: RouteRequest) -> tuple[Call, ...]:
    """Repeats the last command for the item or thread that the message picks. Nothing is stored about the question:
    a command that is ambiguous now was answered with it.
    """
    if len(request.message) > _MAX_ANSWER_LENGTH or read_commands(request.message, context.now):
        return ()
    for asked in reversed(request.earlier[-2:]):  # a first answer may have settled nothing
        calls = read_commands(asked, context.now) or on_open_items(context, request, asked)
        for options in (found for call in calls if len(found := _options(context, request, call)) > 1):
            if _ALL_OF_THEM.fullmatch(request.message):
                return tuple(call for *_, call in options)
            places = loose.read_choice(request.message, [each[:2] for each in options], context.now.date())
            if places:
                return (options[places[0]][2],) if len(places) == 1 else calls[:1] if len(calls) == 1 else ()
        if calls:
            break
    return ()


def asks_about_work(message: str, kos: KosContext) -> tuple[Call, ...]:
    """With no focus and no thread, the same words are a question for memory."""
    if not _ASKS_ABOUT_WORK.fullmatch(message[:100]):
        return ()
    focus, threads = Call("session_state", {"action": "get"}), Call("thread_management", {"action": "list"})
    return (focus,) * bool(kos.focus) + (threads,) * bool(kos.threads)


def best_tools(message: str, entries: Sequence[ToolInfo], user: User, likely: Mapping[str, float]) -> list[RankedTool]:
    """Combines the registry's ranking with the router's probabilities: a tool scores well if either is high."""
    ranked = ranking.rank(message, entries, user=user, limit=len(entries) if likely else MAX_LISTED)
    blended = [RankedTool(each.entry, 1 - (1 - each.score) * (1 - likely.get(each.entry.name, 0))) for each in ranked]
    return sorted(blended, key=lambda each: -each.score)[:MAX_LISTED]
