"""Lines a client's resent history up with the stored turns, by keyed hashes of what was said.

A stored conversation gets a new branch only if there is no doubt that it is the same chat. In doubt, a new one begins.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import NamedTuple

from django.db import connection
from django.utils import timezone
from rapidfuzz import fuzz

from chat.models import Status, Turn
from chat.types import Ask, Exchange
from memories.branches import ROOT, Tree
from memories.deletion.tombstones import keyed_hash
from memories.models import Conversation, Memory
from routing.grammar.dialogue import is_small_talk

_MOST_COMPARED = 8  # conversations
_LOOK_BACK = 20  # turns
_RETRY_WITHIN = timedelta(hours=1)  # later, the same first message opens a new conversation
_ALIKE = 70  # of 100: an edited message and its original
_COMPARED_CHARACTERS = 2000

# Raw, because the first token waits for these, and the ORM takes longer to build them than PostgreSQL to run them.
_HOLDERS = """
    SELECT c.*, count(DISTINCT asked) AS held
    FROM chat_turn t JOIN memories_conversation c ON c.id = t.conversation_id
    WHERE t.user_id = %(user)s AND c.workspace_id = %(workspace)s AND c.external_id IS NULL
        AND t.{side} = ANY(%({side})s)
    GROUP BY c.id
    ORDER BY held DESC, count(DISTINCT answered) FILTER (WHERE answered = ANY(%(answered)s)) DESC,
        max(t.updated_at) DESC
    LIMIT %(most)s
"""
_TURNS = """
    SELECT conversation_id, asked, answered, position, status, route, question_id
    FROM chat_turn WHERE conversation_id = ANY(%s) ORDER BY position
"""


@dataclass(frozen=True)
class Match:
    conversation: Conversation | None = None
    known: int = 0  # how many of the resent exchanges need not be stored
    after: int = ROOT  # the position at which those end
    sibling: int | None = None  # the user's message that followed there before, as a memory
    is_retry: bool = False  # it was this very message, and the last on its branch
    altered: int | None = None  # the position of the last known turn, if the client has another reply to it
    is_stored: bool = False  # the text of all the known exchanges


class _Sent(NamedTuple):
    asked: str | None  # None if the history opens with a reply: a client's own greeting, or what trimming left
    answered: str
    words: str


@dataclass(eq=False)
class _Node:
    """A stored turn, in its conversation's tree."""

    asked: str
    answered: str
    position: int
    status: str
    route: str  # empty if the turn was not answered here
    question: int | None
    parent: "_Node | None" = None
    depth: int = 1
    children: list["_Node"] = field(default_factory=list)

    def path(self) -> Iterator["_Node"]:
        """Itself, and back to the start."""
        node: _Node | None = self
        while node:
            yield node
            node = node.parent


@dataclass(frozen=True)
class _Fit:
    match: Match
    agreeing: int  # replies
    is_whole: bool  # nothing was trimmed
    is_harmless: bool  # it only continues a branch, or sends its last message again
    is_sure: bool  # enough to start a branch
    is_shared: bool  # it rests on an opening that another chat may have had too

    @property
    def evidence(self) -> tuple[int, int]:
        return self.match.known, self.agreeing

    @property
    def quality(self) -> tuple[int, ...]:
        return *self.evidence, self.is_harmless and self.is_whole, self.is_harmless, self.is_whole, self.match.is_retry


def digest(text: str) -> str:
    return keyed_hash(" ".join(text.split()))


def _as_sent(exchange: Exchange) -> _Sent:
    is_headless = bool(exchange.messages) and exchange.messages[0]["role"] != "user"
    return _Sent(None if is_headless else digest(exchange.asked), digest(exchange.answered), exchange.asked)


def _nodes_of(conversations: Sequence[Conversation]) -> dict[int, list[_Node]]:
    """Each conversation's turns, oldest first."""
    trees = {each.pk: Tree.of(each) for each in conversations}
    by_reply: dict[int, dict[int, _Node]] = defaultdict(dict)
    with connection.cursor() as cursor:
        cursor.execute(_TURNS, [list(trees)])
        for pk, *row in cursor.fetchall():
            node, tree = _Node(*row), trees[pk]
            before = tree.parent(tree.parent(node.position + 1))
            while before > ROOT and before not in by_reply[pk]:  # an imported message belongs to no turn
                before = tree.parent(before)
            if parent := by_reply[pk].get(before):
                node.parent, node.depth = parent, parent.depth + 1
                parent.children.append(node)
            by_reply[pk][node.position + 1] = node
    return {pk: list(by_reply[pk].values()) for pk in trees}


def _agreeing(sent: Sequence[_Sent], end: _Node) -> int | None:
    """How many replies agree, if `sent` was asked in this order and ends at that turn. Clients trim anywhere."""
    count, earlier = 0, end.path()
    for each in reversed(sent):
        turn = next((turn for turn in earlier if each.asked in (turn.asked, None)), None)
        if turn is None:
            return None
        count += each.answered == turn.answered
    return count


def _is_taken(end: _Node, twins: Sequence[_Node], nodes: Sequence[_Node]) -> bool:
    """An opening that came twice was a regenerate or two chats. It was two chats if both versions are continued."""
    *_, first = end.path()
    came_twice = any(node.depth == 1 and node is not first and node.asked == first.asked for node in nodes)
    return came_twice and not end.children and any(twin.depth == end.depth and twin.children for twin in twins)


def _fits(conversation: Conversation, nodes: Sequence[_Node], sent: Sequence[_Sent], asked: str) -> Iterator[_Fit]:
    """Each turn at which all of `sent` could end, newest first."""
    last, known = sent[-1], len(sent)
    ends = [node for node in nodes if (node.asked == last.asked if last.asked else node.answered == last.answered)]
    is_telling = bool(ends) and any(each.words and not is_small_talk(each.words) for each in sent)
    for age, end in enumerate(reversed(ends)):
        is_whole = end.depth == known
        if not (is_whole or age < _LOOK_BACK) or (agreeing := _agreeing(sent, end)) is None:
            continue
        sibling = max(end.children, key=lambda child: (child.asked == asked, child.position), default=None)
        is_near_the_end = not (sibling and sibling.children)
        is_retry = sibling is not None and sibling.asked == asked and is_near_the_end
        is_taken = is_whole and not conversation.external_id and _is_taken(end, ends, nodes)
        is_shared = is_taken or (is_whole and not is_telling and not any(turn.route for turn in end.path()))
        is_harmless = (sibling is None or is_retry) and not is_taken
        if is_whole:
            is_sure = not is_shared and (agreeing > 0 or (known > 1 and is_telling))
        elif is_harmless:
            is_sure = agreeing > 0 or is_telling
        else:
            is_sure = agreeing > 1 or (is_near_the_end and (agreeing > 0 or known > 1) and is_telling)
        match = Match(
            conversation,
            known,
            after=end.position + 1,
            sibling=sibling.question if sibling else None,
            is_retry=is_retry,
            altered=end.position if end.answered != last.answered else None,
            is_stored=all(turn.question or turn.route for turn in end.path()),
        )
        yield _Fit(match, agreeing, is_whole, is_harmless, is_sure, is_shared)


def _best_fit(conversation: Conversation, nodes: Sequence[_Node], sent: Sequence[_Sent], asked: str) -> _Fit | None:
    is_named = bool(conversation.external_id)

    def best(part: Sequence[_Sent], message: str = asked) -> _Fit | None:
        fits = [fit for fit in _fits(conversation, nodes, part, message) if is_named or fit.is_sure or fit.is_whole]
        # A spare version of the opening is another chat's, so it goes before an edit that fits as well.
        return max(fits, key=lambda fit: (*fit.quality, fit.is_shared), default=None)

    if fit := best(sent):
        return fit
    # The client has turns that are not here, since they were had with another model.
    for known in range(len(sent) - 1, max(len(sent) - _LOOK_BACK, 0), -1):
        if (fit := best(sent[:known], "")) and (is_named or fit.agreeing or fit.is_sure):
            return fit
    # Or it has rewritten the start, as a summary for one.
    if len(sent) > 1 and (fit := best(sent[-1:])) and (is_named or (fit.agreeing and fit.is_sure)):
        return replace(fit, match=replace(fit.match, known=len(sent)), is_whole=False)
    return None


def replaced_message(ask: Ask, match: Match) -> Memory | None:
    """The message that this one regenerates or edits. One that it is unlike came from another tab, and stands."""
    sibling = Memory.objects.filter(pk=match.sibling).first() if match.sibling else None
    if sibling is None:
        return None
    new, old = (text[:_COMPARED_CHARACTERS].lower() for text in (ask.message, sibling.content))
    return sibling if fuzz.ratio(new, old) >= _ALIKE else None


def _in_named(ask: Ask, conversation: Conversation, sent: Sequence[_Sent], asked: str) -> Match:
    nodes, tree = _nodes_of([conversation])[conversation.pk], Tree.of(conversation)
    at_the_end = Match(conversation, after=tree.head, is_stored=not sent)
    if sent:
        fit = _best_fit(conversation, nodes, sent, asked)
        return fit.match if fit else at_the_end
    if not nodes:
        return at_the_end

    def in_place_of(node: _Node) -> Match:
        after = tree.parent(tree.parent(node.position + 1))
        return replace(at_the_end, after=after, sibling=node.question, is_retry=node.asked == asked)

    last = nodes[-1]
    # A second "go on" is a new message, unless the first got no whole reply.
    if last.asked == asked and (last.depth == 1 or ask.continues or ask.sends_history or last.status != Status.DONE):
        return in_place_of(last)
    # It must look like an edit, since a plug-in's side request also comes with the chat's id and no history.
    *_, first = last.path()
    return in_place_of(first) if ask.sends_history and replaced_message(ask, in_place_of(first)) else at_the_end


def _candidates(ask: Ask, workspace_id: int, sent: Sequence[_Sent]) -> list[Conversation]:
    """The conversations that hold the most of what was sent last."""
    latest = sent[-_LOOK_BACK:]
    said = {"asked": [each.asked for each in latest if each.asked], "answered": [each.answered for each in latest]}
    query = _HOLDERS.format(side="asked" if said["asked"] else "answered")
    whose = {"user": ask.user.pk, "workspace": workspace_id, "most": _MOST_COMPARED}
    found = [(each, vars(each)["held"]) for each in Conversation.objects.raw(query, {**said, **whose})]
    return [conversation for conversation, held in found if held == found[0][1]]


def _choose(fits: Sequence[_Fit]) -> Match:
    for fit in sorted(fits, key=lambda each: each.quality, reverse=True):
        rivals = (other for other in fits if other is not fit and (other.is_shared or other.evidence >= fit.evidence))
        if fit.is_harmless or (fit.is_sure and not any(rivals)):
            return fit.match
    return Match()


def _first_message_again(ask: Ask, workspace_id: int, asked: str) -> Match:
    """A retry or a regenerate, if a recent conversation holds nothing but this message."""
    turns = Turn.objects.filter(user=ask.user, conversation__workspace=workspace_id, conversation__external_id=None)
    recent = turns.filter(asked=asked, position=0, updated_at__gte=timezone.now() - _RETRY_WITHIN)
    found = [turn.conversation for turn in recent.select_related("conversation").order_by("-pk")[:_MOST_COMPARED]]
    nodes = _nodes_of(found) if found else {}
    for conversation in found:
        if all(node.depth == 1 for node in nodes[conversation.pk]):
            return Match(conversation, sibling=nodes[conversation.pk][-1].question, is_retry=True, is_stored=True)
    return Match()


def find(ask: Ask, workspace_id: int) -> Match:
    """The same history again is a regenerate, and the same parent with new text starts a branch."""
    sent, asked = [_as_sent(exchange) for exchange in ask.history or ()], digest(ask.message)
    if ask.external_id:
        named = Conversation.objects.filter(workspace=workspace_id, external_id=ask.external_id).first()
        return _in_named(ask, named, sent, asked) if named else Match()
    if sent:
        candidates = _candidates(ask, workspace_id, sent)
        nodes = _nodes_of(candidates)
        return _choose([fit for each in candidates if (fit := _best_fit(each, nodes[each.pk], sent, asked))])
    is_comparable = ask.message or ask.continues  # two images are not the same message
    return _first_message_again(ask, workspace_id, asked) if is_comparable else Match()
