"""Reads what came earlier on one branch of a stored conversation."""

from django.db.models import F

from chat.deletion import UNSTORED_REQUEST
from chat.models import Turn
from chat.types import Exchange
from core.db import columns, fetch, instance
from memories.branches import Tree
from memories.models import Conversation, Memory

_MESSAGES_READ = 40
_TURN_SQL = f"""
    SELECT {columns(Turn, "t")} FROM chat_turn t
    WHERE conversation_id = %(conversation)s::bigint AND position = %(position)s::integer
"""


def stored_history(conversation: Conversation, end: int, most: int | None = _MESSAGES_READ) -> list[Exchange]:
    """The latest exchanges up to and including the position `end`."""
    on_branch = conversation.messages.filter(Tree.of(conversation).ending_at(end).holds())
    latest = on_branch.exclude(role="tool").exclude(content=UNSTORED_REQUEST).order_by("-position")[:most]
    groups: list[list[Memory]] = []
    for message in list(latest)[::-1]:
        if message.role != "assistant" or not groups:
            groups.append([])
        groups[-1].append(message)

    def words(group: list[Memory], *, of_assistant: bool) -> str:
        own = (each for each in group if (each.role == "assistant") == of_assistant)
        return "\n\n".join(f"{each.speaker}: {each.content}" if each.speaker else each.content for each in own)

    return [Exchange(words(g, of_assistant=False), words(g, of_assistant=True), memories=g) for g in groups]


def last_turn(conversation: Conversation, end: int) -> Turn | None:
    if rows := fetch(_TURN_SQL, {"conversation": conversation.pk, "position": end - 1}):  # as nearly always
        turn = instance(Turn, rows[0])
        turn.conversation = conversation
        return turn
    on_branch = Tree.of(conversation).ending_at(end).holds("reply_at")
    turns = conversation.turns.alias(reply_at=F("position") + 1).filter(on_branch)
    return turns.order_by("position").last()


def summary_until(conversation: Conversation, end: int) -> str:
    """The conversation's summary, unless it sums up another branch."""
    summary = Memory.objects.filter(pk=conversation.summary_id).first() if conversation.summary_id else None
    if summary is None or summary.sources.exclude(Tree.of(conversation).ending_at(end).holds()).exists():
        return ""
    return summary.content


def history_before(turn: Turn, most: int | None = _MESSAGES_READ) -> list[Exchange]:
    return stored_history(turn.conversation, _start_of(turn), most)


def turn_before(turn: Turn) -> Turn | None:
    return last_turn(turn.conversation, _start_of(turn))


def starts_branch(turn: Turn) -> bool:
    forks = turn.conversation.forks
    return str(turn.position) in forks or str(turn.reply_position) in forks


def _start_of(turn: Turn) -> int:
    tree = Tree.of(turn.conversation)
    return tree.parent(tree.parent(turn.reply_position))
