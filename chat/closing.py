"""Closes a turn: stores the reply with its sources and trace, and indexes what is worth finding again."""

import logging

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from chat import deletion, history_sync
from chat.agents import standing
from chat.models import Status, Turn
from chat.models.turn import ABANDONED_AFTER
from chat.stream import Reply
from chat.turns import message_in
from kos.tools.types import Caller, Change
from kos.work import threads
from memories.deletion import forgetting
from memories.indexing import entries
from memories.models import Memory
from memories.retrieval.pipeline import Hit
from memories.services import index_messages
from routing import traces
from routing.grammar.clauses import is_request, sentences
from routing.grammar.dialogue import is_small_talk, tells_something
from routing.levels.generate import CITATION
from routing.types import Context

logger = logging.getLogger(__name__)

_ORDERS = ("remember", "forget")
_MAX_COURTESY_LENGTH = 300  # characters; a longer reply to small talk is indexed
_MAX_ECHO_LENGTH = 600  # characters; a longer reply that cites nothing is more than a tool's result
_BATCH = 5000


def _lock_unless_forgotten(turn: Turn, reply: Reply) -> bool:
    """Locks the workspace. If the turn or a memory that it used was forgotten meanwhile, drops the reply: False."""
    entries.lock_workspaces([turn.conversation.workspace_id])
    given = {hit.memory.pk for hit in (*reply.given, *reply.answer.sources)}
    turn.given = sorted(given.union(reply.behind_work))
    current = Turn.objects.filter(pk=turn.pk).values_list("question", "reply").first()
    needed = [pk for pk in (*given, turn.question_id, turn.reply_id) if pk]
    if current and Memory.objects.filter(pk__in=needed).count() == len(set(needed)):
        return True
    forgetting.discard([current[1]] if current and current[1] else [])
    Turn.objects.filter(pk=turn.pk).update(status=Status.STOPPED)
    return False


def _write(turn: Turn, reply: Reply) -> None:
    text, answer = reply.text, reply.answer
    if turn.reply:
        Memory.objects.filter(pk=turn.reply.pk).update(content=text, length=len(text))
    elif text.strip():
        message = message_in(turn.conversation, turn.reply_position, "assistant", text, timezone.now())
        message.save()
        turn.reply = message
    turn.answered = turn.asked and history_sync.digest(text)
    turn.status, turn.route, turn.level = reply.status, answer.route, answer.level


@transaction.atomic
def checkpoint(turn: Turn, reply: Reply) -> None:
    """Stores the partial reply, so that a crash loses at most a second of it."""
    if _lock_unless_forgotten(turn, reply):
        _write(turn, reply)
        turn.save()


def _to_index(turn: Turn, reply: str, *, keeps_question: bool = False) -> list[int]:
    """The turn's messages that are worth finding. An answer from memory is not: it would crowd out its sources."""
    question = turn.question.content if turn.question else ""
    tools = {each["name"] for each in turn.activity if each["type"] == "tool"}
    if turn.route in _ORDERS:
        asked = answered = False
    elif is_small_talk(question):
        asked, answered = False, turn.route == "direct" and len(reply) > _MAX_COURTESY_LENGTH
    elif turn.route == "direct" and tools:
        is_new_text = len(reply) > _MAX_ECHO_LENGTH and not (turn.waiting or CITATION.search(reply))
        answered = is_new_text and tools <= {standing.SEARCH, standing.SAVE}
        asked = answered or "?" not in question or tells_something(question)
    elif turn.route == "direct" or (turn.route in ("tool", "") and reply and not turn.activity):
        asked = answered = True
    elif turn.route == "tool":  # "Add the dentist to the plan." ends like a statement, and is none
        asked, answered = any(tells_something(each.rstrip(".")) for each in sentences(question)), False
    else:
        asked, answered = tells_something(question) or _ends_in_news(question), False
    asked |= keeps_question
    return [pk for pk, wanted in ((turn.question_id, asked), (turn.reply_id, answered and reply)) if pk and wanted]


def _ends_in_news(message: str) -> bool:
    """ "Guess what. New job! Porter at the Royal" has no verb, and must not be lost to a wrong route."""
    said = sentences(message)
    return len(said) > 1 and "?" not in message and not is_request(said[-1])


def _stored_source(hit: Hit) -> list[float | None]:
    start = max(hit.memory.content.find(hit.excerpt), 0)
    return [hit.memory.pk, start, start + len(hit.excerpt), hit.score, hit.similarity]


def shown_sources(turn: Turn, memories: dict[int, Memory]) -> list[Hit]:
    known = ((memories[pk], start, end, rest) for pk, start, end, *rest in turn.sources if pk in memories)
    return [
        Hit(memory, memory.content[start:end] or memory.content[:1000], *rest) for memory, start, end, rest in known
    ]


def update_session(caller: Caller, reply: Reply) -> list[Change]:
    """Logs a model's changes on the thread that they concern."""
    try:
        if reply.model and reply.changes:
            return threads.log_progress(caller=caller, message=caller.query, changes=reply.changes)
    except Exception:  # the reply matters more
        logger.exception("A thread could not be updated.")
    return []


@transaction.atomic
def close_turn(context: Context, turn: Turn, reply: Reply) -> bool:
    """Returns whether the reply was kept."""
    if not _lock_unless_forgotten(turn, reply):
        return False
    _write(turn, reply)
    answer = reply.answer
    query = turn.question.content if turn.question and answer.route != "forget" else ""
    touched = [pk for pk in (turn.question_id, turn.reply_id, *turn.given) if pk]
    failed = reply.status == Status.FAILED
    turn.trace = traces.record(context, query, answer, touched, conversation=turn.conversation_id, failed=failed)
    turn.explanation, turn.notice, turn.degraded = answer.explanation, reply.notice, answer.degraded
    turn.model, turn.tokens_used, turn.latency_ms = reply.model[:255], answer.tokens_used, turn.trace.latency_ms
    turn.sources = [_stored_source(hit) for hit in answer.sources]
    turn.waiting, turn.domain, turn.activity = list(reply.waiting), answer.domain, list(reply.activity)
    turn.to_index = _to_index(turn, reply.text if reply.model else "", keeps_question=reply.keeps_question)
    turn.save()
    deletion.drop_request(turn)
    return True


def index_turns(turns: QuerySet[Turn]) -> None:
    """Safe to repeat, and to run twice at once."""
    while batch := list(turns.exclude(to_index=[]).order_by("pk")[:_BATCH]):
        wanted = [pk for turn in batch for pk in turn.to_index]
        index_messages(wanted, anchors_among={turn.question_id for turn in batch if turn.finds_anchors})
        Turn.objects.filter(pk__in=[turn.pk for turn in batch]).update(to_index=[])


def finish_abandoned() -> None:
    """Completes the turns of a process that died."""
    left = Turn.objects.filter(
        Q(status=Status.RUNNING) | ~Q(to_index=[]), updated_at__lt=timezone.now() - ABANDONED_AFTER
    )
    for turn in left.filter(status=Status.RUNNING).select_related("question", "reply"):
        to_index = _to_index(turn, turn.reply.content if turn.reply else "")
        left.filter(pk=turn.pk, status=Status.RUNNING).update(status=Status.STOPPED, to_index=to_index)
    index_turns(left)
