"""Lines a client's resent history up with the stored turns, by keyed hashes of what was said.

Stored turns give way only if there is no doubt that they belong to the same chat. In doubt, a new conversation begins.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import connection
from django.utils import timezone
from rapidfuzz import fuzz

from chat.asking import Ask, Exchange
from chat.models import Status, Turn
from memories.marks import keyed_hash
from memories.models import Conversation, Memory
from routing.grammar.talk import is_small_talk

REPEATED = "repeated"  # in the metadata of a greeting that came twice, and so may belong to two chats
_MOST_COMPARED = 8  # conversations
_LOOK_BACK = 20  # turns
_RETRY_WITHIN = timedelta(hours=1)  # later, the same first message opens a new conversation
_ALIKE = 60  # of 100: an edited message and its original
_COMPARED_CHARACTERS = 2000

# Raw, because the first token waits for these, and the ORM takes longer to build them than PostgreSQL to run them.
_HOLDERS = """
    SELECT conversation_id, count(DISTINCT asked) AS held
    FROM chat_turn t JOIN memories_conversation c ON c.id = t.conversation_id
    WHERE t.user_id = %(user)s AND c.workspace_id = ANY(%(workspaces)s) AND c.external_id IS NULL
        AND t.{side} = ANY(%({side})s)
    GROUP BY conversation_id
    ORDER BY held DESC, count(*) FILTER (WHERE answered = ANY(%(answered)s)) DESC, max(t.updated_at) DESC
    LIMIT %(most)s
"""
_TURNS = """
    SELECT conversation_id, asked, answered, position, status, route, question_id
    FROM chat_turn WHERE conversation_id = ANY(%s) ORDER BY position
"""


@dataclass(frozen=True)
class Match:
    conversation_id: int | None = None
    known: int = 0  # how many of the resent exchanges need not be stored
    replaces: int | None = None  # the position from which stored turns give way
    is_retry: bool = False  # the turn at that position had this very message
    altered: int | None = None  # the position of the last known turn, if the client has another reply to it


class _Sent(NamedTuple):
    asked: str | None  # None if the history opens with a reply: a client's own greeting, or what trimming left
    answered: str
    words: str


class _Stored(NamedTuple):
    asked: str
    answered: str
    position: int
    status: str
    route: str  # empty if the turn was not answered here
    question: int | None


@dataclass(frozen=True)
class _Fit:
    match: Match
    agreeing: int  # replies
    is_whole: bool  # nothing was trimmed
    is_sure: bool  # enough to drop stored turns
    is_shared: bool = False  # it rests on greetings that another chat may have had too

    @property
    def is_harmless(self) -> bool:
        return self.match.replaces is None or self.match.is_retry

    @property
    def evidence(self) -> tuple[int, int]:
        return self.match.known, self.agreeing

    @property
    def quality(self) -> tuple[int, ...]:
        return *self.evidence, self.is_harmless and self.is_whole, self.is_harmless, self.is_whole


def digest(text: str) -> str:
    return keyed_hash(" ".join(text.split()))


def _as_sent(exchange: Exchange) -> _Sent:
    is_headless = bool(exchange.messages) and exchange.messages[0]["role"] != "user"
    return _Sent(None if is_headless else digest(exchange.asked), digest(exchange.answered), exchange.asked)


def _turns_of(conversation_ids: Sequence[int]) -> dict[int, list[_Stored]]:
    stored = defaultdict(list)
    with connection.cursor() as cursor:
        cursor.execute(_TURNS, [list(conversation_ids)])
        for conversation_id, *row in cursor.fetchall():
            stored[conversation_id].append(_Stored(*row))
    return stored


def _agreeing(sent: Sequence[_Sent], stored: Sequence[_Stored], place: int) -> int | None:
    """How many replies agree, if `sent` was asked in this order and ends at that place. Clients trim anywhere."""
    count, earlier = 0, reversed(stored[: place + 1])
    for each in reversed(sent):
        turn = next((turn for turn in earlier if each.asked in (turn.asked, None)), None)
        if turn is None:
            return None
        count += each.answered == turn.answered
    return count


def _may_be_anothers(turns: Sequence[_Stored]) -> bool:
    """Greetings that came with the history, or more than once, tell no chat from another."""
    live = [turn.question or 0 for turn in turns if turn.route]
    return not live or Memory.objects.filter(pk__in=live, metadata__has_key=REPEATED).count() == len(live)


def _fits(conversation_id: int, stored: Sequence[_Stored], sent: Sequence[_Sent], asked: str) -> Iterator[_Fit]:
    """Each place at which all of `sent` could end."""
    last, known = sent[-1], len(sent)
    ends = [
        place
        for place, turn in enumerate(stored)
        if (turn.asked == last.asked if last.asked else turn.answered == last.answered)
    ]
    is_telling = bool(ends) and any(each.words and not is_small_talk(each.words) for each in sent)
    for place in reversed(ends):
        is_whole = place == known - 1
        if not (is_whole or place in ends[-_LOOK_BACK:]) or (agreeing := _agreeing(sent, stored, place)) is None:
            continue
        later, parent = stored[place + 1 :], stored[place]
        is_shared = is_whole and not is_telling and _may_be_anothers(stored[:known])
        if is_whole:
            is_sure = not is_shared and (agreeing > 0 or (known > 1 and is_telling))
        else:
            is_sure = agreeing > 1 or (len(later) <= 1 and (agreeing > 0 or known > 1) and is_telling)
        match = Match(
            conversation_id,
            known,
            replaces=later[0].position if later else None,
            is_retry=len(later) == 1 and later[0].asked == asked,
            altered=parent.position if parent.answered != last.answered else None,
        )
        fit = _Fit(match, agreeing, is_whole, is_sure, is_shared)
        yield replace(fit, is_sure=True) if fit.is_harmless and not is_whole and (agreeing or is_telling) else fit


def _best_fit(
    conversation_id: int, stored: Sequence[_Stored], sent: Sequence[_Sent], asked: str, *, is_named: bool
) -> _Fit | None:
    def best(part: Sequence[_Sent], message: str = asked) -> _Fit | None:
        fits = _fits(conversation_id, stored, part, message)
        return max((f for f in fits if is_named or f.is_sure or f.is_whole), key=lambda f: f.quality, default=None)

    if fit := best(sent):
        return fit
    # The client has turns that are not here: had with another model, or on a branch that gave way.
    for known in range(len(sent) - 1, max(len(sent) - _LOOK_BACK, 0), -1):
        if (fit := best(sent[:known], "")) and (is_named or fit.agreeing or fit.is_sure):
            return fit
    # Or it has rewritten the start, as a summary for one.
    if len(sent) > 1 and (fit := best(sent[-1:])) and (is_named or (fit.agreeing and fit.is_sure)):
        return replace(fit, match=replace(fit.match, known=len(sent)), is_whole=False)
    return None


def _is_edit_of(message: str, original: int | None) -> bool:
    text = Memory.objects.filter(pk=original or 0).values_list("content", flat=True).first() or ""
    return fuzz.ratio(message[:_COMPARED_CHARACTERS].lower(), text[:_COMPARED_CHARACTERS].lower()) >= _ALIKE


def _in_named(ask: Ask, conversation_id: int, sent: Sequence[_Sent], asked: str) -> Match:
    stored = _turns_of([conversation_id])[conversation_id]
    if sent:
        fit = _best_fit(conversation_id, stored, sent, asked, is_named=True)
        return fit.match if fit else Match(conversation_id)
    if not stored:
        return Match(conversation_id)
    first, last = stored[0], stored[-1]
    # A second "go on" is a new message, unless the first got no whole reply.
    may_be_retry = len(stored) == 1 or ask.continues or ask.sends_history or last.status != Status.DONE
    if last.asked == asked and may_be_retry:
        return Match(conversation_id, 0, last.position, is_retry=True)
    # It must look like an edit, since a plug-in's side request also comes with the chat's id and no history.
    if ask.sends_history and (first.asked == asked or _is_edit_of(ask.message, first.question)):
        return Match(conversation_id, 0, first.position)
    return Match(conversation_id)


def _candidates(ask: Ask, workspace_ids: Sequence[int], sent: Sequence[_Sent]) -> list[int]:
    """The conversations that hold the most of what was sent last."""
    latest = sent[-_LOOK_BACK:]
    said = {"asked": [each.asked for each in latest if each.asked], "answered": [each.answered for each in latest]}
    whose: dict[str, Any] = {"user": ask.user.pk, "workspaces": list(workspace_ids), "most": _MOST_COMPARED}
    with connection.cursor() as cursor:
        cursor.execute(_HOLDERS.format(side="asked" if said["asked"] else "answered"), said | whose)
        found = cursor.fetchall()
    return [conversation_id for conversation_id, held in found if held == found[0][1]]


def _choose(fits: Sequence[_Fit]) -> Match:
    for fit in sorted(fits, key=lambda each: each.quality, reverse=True):
        rivals = (other for other in fits if other is not fit and (other.is_shared or other.evidence >= fit.evidence))
        if fit.is_harmless or (fit.is_sure and not any(rivals)):
            return fit.match
    return Match()


def find(ask: Ask, workspace_ids: Sequence[int]) -> Match:
    """The same history again is a regenerate, and the same parent with new text is an edit."""
    sent, asked = [_as_sent(exchange) for exchange in ask.history or ()], digest(ask.message)
    if ask.external_id:
        named = Conversation.objects.filter(workspace__in=workspace_ids, external_id=ask.external_id).first()
        return _in_named(ask, named.pk, sent, asked) if named else Match()

    if sent:
        candidates = _candidates(ask, workspace_ids, sent)
        stored = _turns_of(candidates)
        return _choose([fit for pk in candidates if (fit := _best_fit(pk, stored[pk], sent, asked, is_named=False))])
    if not (ask.message or ask.continues):  # two images are not the same message
        return Match()
    turns = Turn.objects.filter(
        user=ask.user, conversation__workspace__in=workspace_ids, conversation__external_id=None
    )
    alone = turns.filter(
        asked=asked, position=0, updated_at__gte=timezone.now() - _RETRY_WITHIN, conversation__next_position__lte=2
    )
    found = alone.order_by("-updated_at").values_list("conversation", flat=True).first()
    return Match(found, 0, 0, is_retry=True) if found else Match()
