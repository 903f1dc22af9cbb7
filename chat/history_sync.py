"""Matches a client's resent history to the stored turns by keyed hashes, and filters out what was forgotten.

A stored conversation gets a new branch only if it is certainly the same chat. Otherwise a new conversation begins.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import takewhile
from typing import NamedTuple

from django.db import connection
from django.utils import timezone
from rapidfuzz import fuzz

from chat.models import Status, Turn
from chat.types import ChatRequest, Exchange
from core.db import fetch
from memories.branches import ROOT, Tree
from memories.deletion import tombstones
from memories.models import Conversation, Memory
from routing.grammar.dialogue import is_small_talk

_MAX_COMPARED = 8  # conversations
_LOOK_BACK = 20  # turns
_RETRY_WITHIN = timedelta(hours=1)  # later, the same first message opens a new conversation
_EDIT_SIMILARITY = 70  # the least similarity, of 100, between an edited message and its original
_COMPARED_CHARACTERS = 2000

# Raw, because the first token waits for these, and the ORM takes longer to build them than PostgreSQL to run them.
_CANDIDATES_SQL = """
    SELECT c.*, count(DISTINCT asked) AS held
    FROM chat_turn t JOIN memories_conversation c ON c.id = t.conversation_id
    WHERE t.user_id = %(user)s AND c.workspace_id = %(workspace)s AND c.external_id IS NULL
        AND t.{side} = ANY(%({side})s)
    GROUP BY c.id
    ORDER BY held DESC, count(DISTINCT answered) FILTER (WHERE answered = ANY(%(answered)s)) DESC,
        max(t.updated_at) DESC
    LIMIT %(most)s
"""
_TURNS_SQL = """
    SELECT conversation_id, asked, answered, position, status, route, question_id
    FROM chat_turn WHERE conversation_id = ANY(%s) ORDER BY position
"""
_LOST_SQL = """
    SELECT asked FROM chat_turn
    WHERE conversation_id = %(conversation)s::bigint AND reply_id IS NULL AND route <> '' AND answered <> %(empty)s
"""


@dataclass(frozen=True)
class Match:
    conversation: Conversation | None = None
    known: int = 0  # how many of the resent exchanges need not be stored
    after: int = ROOT  # the position at which those end
    sibling: int | None = None  # the user's message that followed there before, as a memory
    is_retry: bool = False  # it was this very message, and the last on its branch
    altered: int | None = None  # the position of the last known turn, if the client has another reply to it
    is_stored: bool = False  # the text of all the known exchanges is stored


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
        """This turn and its ancestors, newest first."""
        node: _Node | None = self
        while node:
            yield node
            node = node.parent


@dataclass(frozen=True)
class _Alignment:
    match: Match
    matching_replies: int
    is_whole: bool  # nothing was trimmed
    needs_no_branch: bool  # it only continues a branch, or sends its last message again
    is_sure: bool  # certain enough to start a branch
    is_shared: bool  # it rests on an opening that another chat may have had too

    @property
    def evidence(self) -> tuple[int, int]:
        return self.match.known, self.matching_replies

    @property
    def quality(self) -> tuple[int, ...]:
        return (
            *self.evidence,
            self.needs_no_branch and self.is_whole,
            self.needs_no_branch,
            self.is_whole,
            self.match.is_retry,
        )


def digest(text: str) -> str:
    return tombstones.keyed_hash(" ".join(text.split()))


def _as_sent(exchange: Exchange) -> _Sent:
    opens_with_reply = bool(exchange.messages) and exchange.messages[0]["role"] != "user"
    return _Sent(None if opens_with_reply else digest(exchange.asked), digest(exchange.answered), exchange.asked)


def _nodes_of(conversations: Sequence[Conversation]) -> dict[int, list[_Node]]:
    """Each conversation's turns, oldest first."""
    trees = {each.pk: Tree.of(each) for each in conversations}
    by_reply: dict[int, dict[int, _Node]] = defaultdict(dict)
    with connection.cursor() as cursor:
        cursor.execute(_TURNS_SQL, [list(trees)])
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


def _matching_replies(sent: Sequence[_Sent], end: _Node) -> int | None:
    """How many replies agree, if `sent` was asked in this order and ends at that turn. Clients trim anywhere."""
    count, earlier = 0, end.path()
    for each in reversed(sent):
        turn = next((turn for turn in earlier if each.asked in (turn.asked, None)), None)
        if turn is None:
            return None
        count += each.answered == turn.answered
    return count


def _belongs_to_other_chat(end: _Node, duplicates: Sequence[_Node], nodes: Sequence[_Node]) -> bool:
    """An opening that came twice was a regenerate or two chats. It was two chats if both versions are continued."""
    *_, first = end.path()
    came_twice = any(node.depth == 1 and node is not first and node.asked == first.asked for node in nodes)
    return (
        came_twice
        and not end.children
        and any(duplicate.depth == end.depth and duplicate.children for duplicate in duplicates)
    )


def _alignments(
    conversation: Conversation, nodes: Sequence[_Node], sent: Sequence[_Sent], asked: str
) -> Iterator[_Alignment]:
    """Each turn at which all of `sent` could end, newest first."""
    last, known = sent[-1], len(sent)
    ends = [node for node in nodes if (node.asked == last.asked if last.asked else node.answered == last.answered)]
    is_distinctive = bool(ends) and any(each.words and not is_small_talk(each.words) for each in sent)
    for age, end in enumerate(reversed(ends)):
        is_whole = end.depth == known
        if not (is_whole or age < _LOOK_BACK) or (matching_replies := _matching_replies(sent, end)) is None:
            continue
        sibling = max(end.children, key=lambda child: (child.asked == asked, child.position), default=None)
        is_near_the_end = not (sibling and sibling.children)
        is_retry = sibling is not None and sibling.asked == asked and is_near_the_end
        is_other_chat = is_whole and not conversation.external_id and _belongs_to_other_chat(end, ends, nodes)
        is_shared = is_other_chat or (is_whole and not is_distinctive and not any(turn.route for turn in end.path()))
        needs_no_branch = (sibling is None or is_retry) and not is_other_chat
        if is_whole:
            is_sure = not is_shared and (matching_replies > 0 or (known > 1 and is_distinctive))
        elif needs_no_branch:
            is_sure = matching_replies > 0 or is_distinctive
        else:
            is_sure = matching_replies > 1 or (
                is_near_the_end and (matching_replies > 0 or known > 1) and is_distinctive
            )
        match = Match(
            conversation,
            known,
            after=end.position + 1,
            sibling=sibling.question if sibling else None,
            is_retry=is_retry,
            altered=end.position if end.answered != last.answered else None,
            is_stored=all(turn.question or turn.route for turn in end.path()),
        )
        yield _Alignment(match, matching_replies, is_whole, needs_no_branch, is_sure, is_shared)


def _best_alignment(
    conversation: Conversation, nodes: Sequence[_Node], sent: Sequence[_Sent], asked: str
) -> _Alignment | None:
    is_named = bool(conversation.external_id)

    def best(part: Sequence[_Sent], message: str = asked) -> _Alignment | None:
        fits = [
            fit for fit in _alignments(conversation, nodes, part, message) if is_named or fit.is_sure or fit.is_whole
        ]
        # An unused version of the opening belongs to another chat, so it is preferred to an edit that fits as well.
        return max(fits, key=lambda fit: (*fit.quality, fit.is_shared), default=None)

    if fit := best(sent):
        return fit
    # The client has turns that are not here, since they were had with another model.
    for known in range(len(sent) - 1, max(len(sent) - _LOOK_BACK, 0), -1):
        if (fit := best(sent[:known], "")) and (is_named or fit.matching_replies or fit.is_sure):
            return fit
    # Or it has rewritten the start, for example as a summary.
    if len(sent) > 1 and (fit := best(sent[-1:])) and (is_named or (fit.matching_replies and fit.is_sure)):
        return replace(fit, match=replace(fit.match, known=len(sent)), is_whole=False)
    return None


def replaced_message(request: ChatRequest, match: Match) -> Memory | None:
    """The message that this one regenerates or edits. A dissimilar one came from another tab, and is kept."""
    sibling = Memory.objects.filter(pk=match.sibling).first() if match.sibling else None
    if sibling is None:
        return None
    new, old = (text[:_COMPARED_CHARACTERS].lower() for text in (request.message, sibling.content))
    return sibling if fuzz.ratio(new, old) >= _EDIT_SIMILARITY else None


def _in_named(request: ChatRequest, conversation: Conversation, sent: Sequence[_Sent], asked: str) -> Match:
    nodes, tree = _nodes_of([conversation])[conversation.pk], Tree.of(conversation)
    at_the_end = Match(conversation, after=tree.head, is_stored=not sent)
    if sent:
        fit = _best_alignment(conversation, nodes, sent, asked)
        return fit.match if fit else at_the_end
    if not nodes:
        return at_the_end

    def in_place_of(node: _Node) -> Match:
        after = tree.parent(tree.parent(node.position + 1))
        return replace(at_the_end, after=after, sibling=node.question, is_retry=node.asked == asked)

    last = nodes[-1]
    # A second "go on" is a new message, unless the first got no whole reply.
    if last.asked == asked and (
        last.depth == 1 or request.continues or request.sends_history or last.status != Status.DONE
    ):
        return in_place_of(last)
    # It must look like an edit, since a plug-in's side request also comes with the chat's id and no history.
    *_, first = last.path()
    return in_place_of(first) if request.sends_history and replaced_message(request, in_place_of(first)) else at_the_end


def _candidates(request: ChatRequest, workspace_id: int, sent: Sequence[_Sent]) -> list[Conversation]:
    """The conversations that hold the most of what was sent last."""
    latest = sent[-_LOOK_BACK:]
    said = {"asked": [each.asked for each in latest if each.asked], "answered": [each.answered for each in latest]}
    query = _CANDIDATES_SQL.format(side="asked" if said["asked"] else "answered")
    whose = {"user": request.user.pk, "workspace": workspace_id, "most": _MAX_COMPARED}
    found = [(each, vars(each)["held"]) for each in Conversation.objects.raw(query, {**said, **whose})]
    return [conversation for conversation, held in found if held == found[0][1]]


def _choose(fits: Sequence[_Alignment]) -> Match:
    for fit in sorted(fits, key=lambda each: each.quality, reverse=True):
        competitors = (
            other for other in fits if other is not fit and (other.is_shared or other.evidence >= fit.evidence)
        )
        if fit.needs_no_branch or (fit.is_sure and not any(competitors)):
            return fit.match
    return Match()


def _first_message_again(request: ChatRequest, workspace_id: int, asked: str) -> Match:
    """A retry or a regenerate, if a recent conversation holds nothing but this message."""
    turns = Turn.objects.filter(user=request.user, conversation__workspace=workspace_id, conversation__external_id=None)
    recent = turns.filter(asked=asked, position=0, updated_at__gte=timezone.now() - _RETRY_WITHIN)
    found = [turn.conversation for turn in recent.select_related("conversation").order_by("-pk")[:_MAX_COMPARED]]
    nodes = _nodes_of(found) if found else {}
    for conversation in found:
        if all(node.depth == 1 for node in nodes[conversation.pk]):
            return Match(conversation, sibling=nodes[conversation.pk][-1].question, is_retry=True, is_stored=True)
    return Match()


def find(request: ChatRequest, workspace_id: int) -> Match:
    """The same history again is a regenerate, and the same parent with new text starts a branch."""
    sent, asked = [_as_sent(exchange) for exchange in request.history or ()], digest(request.message)
    if request.external_id:
        named = Conversation.objects.filter(workspace=workspace_id, external_id=request.external_id).first()
        return _in_named(request, named, sent, asked) if named else Match()
    if sent:
        candidates = _candidates(request, workspace_id, sent)
        nodes = _nodes_of(candidates)
        return _choose([fit for each in candidates if (fit := _best_alignment(each, nodes[each.pk], sent, asked))])
    is_comparable = request.message or request.continues  # two images are not the same message
    return _first_message_again(request, workspace_id, asked) if is_comparable else Match()


def without_forgotten(
    conversation: Conversation, history: Sequence[Exchange], message: str
) -> tuple[list[Exchange], bool]:
    """The history with forgotten messages blanked, and whether the new message itself was forgotten."""
    if not history:
        return [], False
    place = tombstones.place_of(conversation) if conversation.external_id else tombstones.ANYWHERE
    texts = [text for each in history for text in (each.asked, each.answered)]
    digests = {text: tombstones.mark_of(text, None, place) for text in (*texts, message)}
    forgotten = tombstones.marked([conversation.owner_id], list(digests.values()))
    gone = {text for text, mark in digests.items() if mark in forgotten}
    if conversation.pk:
        gone |= _altered_and_gone(conversation, history)
    if conversation.pk and gone:
        gone -= set(conversation.messages.filter(content__in=gone).values_list("content", flat=True))  # said anew

    def kept(each: Exchange) -> Exchange:
        if each.asked in gone:
            return Exchange("")
        return Exchange(each.asked) if each.answered in gone else each

    return [kept(each) for each in history], message in gone


def _altered_and_gone(conversation: Conversation, history: Sequence[Exchange]) -> set[str]:
    """Forgotten replies that the client has altered, so that no tombstone matches them."""
    lost = fetch(_LOST_SQL, {"conversation": conversation.pk, "empty": digest("")})
    if not (asked := {each for (each,) in lost}):
        return set()
    kept = set(conversation.turns.filter(asked__in=asked).exclude(reply=None).values_list("answered", flat=True))
    return {e.answered for e in history if e.answered and digest(e.asked) in asked and digest(e.answered) not in kept}


def addressed_here(request: ChatRequest, conversation: Conversation, unseen: Sequence[Exchange]) -> list[Exchange]:
    """Blanks each exchange that was had with another model, perhaps so as not to be stored.

    What remains is what Recollect has answered before, where two chats shared their opening, and the unanswered
    messages that come with this one.
    """
    if not unseen:
        return []
    answered_here = Turn.objects.filter(
        user=request.user,
        conversation__workspace=conversation.workspace_id,
        asked__in={digest(each.asked) for each in unseen},
        question__isnull=False,
    )
    known = set(answered_here.values_list("asked", "answered"))
    first_unanswered = len(unseen) - len(list(takewhile(lambda each: not each.answered, reversed(unseen))))
    return [
        each if number >= first_unanswered or (digest(each.asked), digest(each.answered)) in known else Exchange("")
        for number, each in enumerate(unseen)
    ]
