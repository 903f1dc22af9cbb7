"""Tool routing that the classifier cannot do: MCP and client tools, the user's open work, and the final ranking."""

from collections.abc import Mapping, Sequence
from datetime import date
from difflib import get_close_matches
from functools import cache
from operator import attrgetter

from accounts.audience import audience_of_program
from accounts.models import User
from kos.tools import ranking, registry
from kos.tools.types import Call, RankedTool, ToolInfo
from kos.work import agenda, saved_requests, selectors
from kos.work.context import KosContext
from kos.work.days import read_day
from kos.work.matching import holding_all
from kos.work.times import read_when, without_time
from memories.profile.lists import lists_of
from nlp import list_orders
from nlp.terms import query_terms
from routing.grammar import MAX_MESSAGE_LENGTH
from routing.grammar.clauses import TASK_VERBS, has_question_mark
from routing.grammar.commands import corrections, loose, read_commands, requests, terse
from routing.grammar.dialogue import is_no, is_yes
from routing.grammar.orders import Order
from routing.grammar.words import pattern
from routing.types import Context, RouteRequest

MAX_LISTED = 10
_MAX_ANSWER_LENGTH = 100  # characters, of an answer to "Which one?"
_MARGIN = 0.1  # a tool must fit better to decide the route than to be shown to a model
_MAY_FIT = 0.45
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
_OF_ANY_LIST = frozenset(query_terms("whats list left still else anything show read tell give see got"))
_ALL_OF_THEM = pattern(r"\W*(?:both|all)(?: of them| three| four)?(?:,? please)?\W*")
_POINTS = pattern(r"\b(?:this|these|those|it|them|above|attach\w+|files?|documents?|pdf|images?|pictures?|photos?)\b")
_EDITS_FILES = pattern(r"patch|shell|bash|terminal|exec_command|(?:write|edit|create)\w*file|^(?:write|edit)$")
_WIKI = pattern(r"\b(?:wiki|knowledge ?base|kb)\b|\[\[")
_JOINT = pattern(r"[.,;]? (?:(?:and|then|also) )+|[.;] ")
_ASKS_FOR_MORE = pattern(rf"(?:{TASK_VERBS}|check|get|what|how|can you)\b")
_SLASHED = pattern(rf"\s*/({saved_requests.NAME})\s*")
_NOTHING_REPEATS = (
    "Plan items do not repeat, so I have set no reminder. Add one for each day, as in “remind me to stretch tomorrow "
    "at 8pm”, or set a repeating alarm on your phone."
)
_NOT_YET = pattern(r"n['’]t\b|\b(?:not|never|almost|nearly|half|when|once|if|until i|how|why)\b")


def _may_mean_an_attachment(request: RouteRequest) -> bool:
    """Some clients attach a chat's files to every later message, most of which are not about them."""
    return request.has_attachments and bool(_POINTS.search(request.message[:MAX_MESSAGE_LENGTH]))


def runs_commands(request: RouteRequest) -> bool:
    """Otherwise even a plain command is left to the model."""
    return not (request.is_for_a_program or request.continues or _may_mean_an_attachment(request))


def commands_to_run(request: RouteRequest, calls: tuple[Call, ...]) -> tuple[Call, ...]:
    """To a coding agent, "create a page called Login" means a file, unless the wiki is named."""
    edits_files = any(_EDITS_FILES.search(each.name) for each in request.client_tools)
    is_for_a_file = edits_files and any(call.name.startswith("kb_") for call in calls)
    return calls if runs_commands(request) and not (is_for_a_file and not _WIKI.search(request.message)) else ()


def runs_order(request: RouteRequest, order: Order, user: User) -> bool:
    """An order to remember is left to the model if its words do not hold the fact: "save this to notes.md"."""
    if request.continues or order.action == "forget":
        return not request.continues
    is_unread = _may_mean_an_attachment(request) or (request.has_attachments and order.refers_back)
    if is_unread or not request.client_tools:
        return not is_unread
    # "Remember that I hate rain and check the weather" needs the client's tool too.
    _, *further = _JOINT.split(order.text[:MAX_MESSAGE_LENGTH])
    asked = [*filter(_ASKS_FOR_MORE.match, further)][:3]
    ranked = (ranking.rank(each, request.client_tools, user=user, limit=1) for each in asked)
    asks_more = any(best.score >= _MAY_FIT for [best] in ranked)
    return not (asks_more or order.text == request.message.strip())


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
    today = context.now.date()
    return tuple(loose.read_on_items(message, today, open_lines) or loose.read_asking_when(message, today, open_lines))


def diary_entry(context: Context, message: str) -> list[Call]:
    """In a named or shared workspace, "standup mon 9am" is something to keep there."""
    return terse.read_entry(message, context.now) if context.audience and context.audience.may_see_plan else []


def why_not(context: Context, message: str) -> str:
    """The reply to a command that cannot be carried out, or nothing."""
    if terse.repeats(message):
        return _NOTHING_REPEATS
    if not ((typed := _SLASHED.fullmatch(message)) and context.audience and context.audience.is_private):
        return ""
    name, names = typed[1].lower(), [each.name for each in saved_requests.saved_by(context.scope.user)]
    close = get_close_matches(name, names, n=1)
    hint = f"Did you mean `/{close[0]}`?" if close else "Say “list my saved requests” to see yours."
    return "" if name in names else f"You have no saved request called `/{name}`. {hint}"


def with_last_request(calls: Sequence[Call], request: RouteRequest) -> Sequence[Call]:
    """ "Save that as /name" means the last message that was more than the answer to a confirmation."""
    if not any(call.name == requests.TOOL and call.arguments["action"] == "save" for call in calls):
        return calls
    last = next((each for each in reversed(request.earlier) if each and not (is_yes(each) or is_no(each))), "")
    return [Call(call.name, {"text": last, **call.arguments}) if call.name == requests.TOOL else call for call in calls]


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
        (line.label, line.day, Call(call.name, {**arguments, "item": line.id, "day": line.day.isoformat()}))
        for line in lines
    ]


def finds_an_item(context: Context, request: RouteRequest, calls: Sequence[Call]) -> bool:
    """Whether any of the calls is for an open item of the plan."""
    if not (calls and request.kos.has_open_items):
        return False
    lines = agenda.open_lines(context.scope.user)
    named = [str(call.arguments.get("item", "")) for call in calls if call.arguments.get("action") != "add"]
    return any(item in (line.id for line in lines) or holding_all(item, lines, attrgetter("text")) for item in named)


def asks_about_a_list(context: Context, request: RouteRequest) -> bool:
    """Whether a question is for a running list. "The list" is the plan, if today's has anything on it."""
    name = list_orders.asked_list(request.message) if len(request.message) <= _MAX_ANSWER_LENGTH else None
    if name is None or not context.scope.grants or list_orders.read_order(request.message, 0, len(request.message)):
        return False
    kept = [each for each in lists_of(context.scope, context.now) if each.name != list_orders.TO_DO]
    if name:
        return not {each.name for each in kept}.isdisjoint([name, list_orders.list_name(name.split()[-1])])
    said = set(query_terms(request.message))
    is_on_one = any(list_orders.head_term(item.text) in said for each in kept for item in each.items)
    return is_on_one or (bool(kept) and not request.kos.plan and said <= _OF_ANY_LIST)


def follows_a_command(context: Context, request: RouteRequest) -> tuple[Call, ...]:
    return _corrects_the_time(context, request) or _answers_which_one(context, request)


def _corrects_the_time(context: Context, request: RouteRequest) -> tuple[Call, ...]:
    """Moves what the last command added or moved."""
    if not (request.kos.has_open_items and corrections.is_correction(request.message)):
        return ()
    today = context.now.date()
    asked = next((each for each in reversed(request.earlier) if not corrections.is_correction(each)), "")
    calls = (
        read_commands(asked, context.now)
        or on_open_items(context, request, asked)
        or loose.read_without_model(asked, today)
        or diary_entry(context, asked)
    )
    if len(calls) != 1 or calls[0].name != "daily_plan" or calls[0].arguments["action"] not in ("add", "move"):
        return ()
    item, lines = calls[0].arguments["item"], agenda.open_lines(context.scope.user)
    found = [line for line in lines if line.id == item]
    found = found or holding_all(without_time(item), lines, lambda line: without_time(line.text))
    line = max(found, key=lambda each: each.rows[0].pk, default=None)
    if not (line and (to := corrections.read_new_time(request.message, today, is_timed=line.time is not None))):
        return ()
    return (Call("daily_plan", {"action": "move", "item": line.id, "day": line.day.isoformat(), "to": to}),)


def _answers_which_one(context: Context, request: RouteRequest) -> tuple[Call, ...]:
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
