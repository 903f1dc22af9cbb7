"""Lines a client's resent history up with the stored turns, by keyed hashes of what was said."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from chat.asking import Ask
from chat.models import Turn
from memories.marks import keyed_hash
from memories.models import Conversation

_MOST_COMPARED = 8  # conversations
_LOOK_BACK = 20  # turns
_RETRY_WITHIN = timedelta(hours=1)  # later, the same first message opens a new conversation

Pair = tuple[str, str]  # the hashes of a message and of its reply
Stored = tuple[str, str, int]  # and the position


@dataclass(frozen=True)
class Match:
    conversation_id: int | None = None
    known: int = 0  # how many of the resent exchanges need not be stored
    replaces: int | None = None  # the position from which stored turns give way


def digest(text: str) -> str:
    return keyed_hash(" ".join(text.split()))


def _turns(conversation_id: int) -> list[Stored]:
    turns = Turn.objects.filter(conversation_id=conversation_id).order_by("position")
    return list(turns.values_list("asked", "answered", "position"))


def _ends_at(sent: Sequence[Pair], stored: Sequence[Stored], place: int) -> int | None:
    """How many replies agree, if `sent` is what was asked up to that place. It may lack the start: clients trim."""
    if place + 1 < len(sent):
        return None
    pairs = list(zip(reversed(sent), stored[place::-1], strict=False))
    return sum(one[1] == other[1] for one, other in pairs) if all(one[0] == other[0] for one, other in pairs) else None


def _line_up(
    conversation_id: int, sent: Sequence[Pair], asked: str, *, is_named: bool
) -> tuple[tuple[int, ...], Match] | None:
    """The match, and how good it is. Turns give way only if there is no doubt that this is their conversation."""
    stored = _turns(conversation_id)
    # Shorter, for turns that the client had with another model since.
    for known in range(len(sent), max(len(sent) - _LOOK_BACK, 0), -1):
        trimmed = range(len(stored) - 1, max(len(stored) - 3, -1), -1)
        for place in dict.fromkeys([known - 1, *trimmed]):
            agreeing = _ends_at(sent[:known], stored, place) if place < len(stored) else None
            if agreeing is None:
                continue
            later, is_whole = stored[place + 1 :], known == len(sent) and place == known - 1
            is_retry = len(later) == 1 and later[0][0] == asked and known == len(sent)
            # Many conversations open with "hi".
            is_sure = is_named or known > 1 or (agreeing > 0 and place == 0)
            if is_sure or (is_whole and (is_retry or not later)):
                quality = (known, agreeing, not later or is_retry)
                return quality, Match(conversation_id, known, later[0][2] if later else None)
    return None


def find(ask: Ask, workspace_ids: Sequence[int]) -> Match:
    """The same history again is a regenerate, and the same parent with new text is an edit."""
    sent = [(digest(exchange.asked), digest(exchange.answered)) for exchange in ask.history or ()]
    asked = digest(ask.message)
    if ask.external_id:
        named = Conversation.objects.filter(workspace__in=workspace_ids, external_id=ask.external_id).first()
        if named is None:
            return Match()
        if not sent:  # a client that sends only its new message must not wipe the rest
            return Match(named.pk, 0, stored[0][2] if len(stored := _turns(named.pk)) == 1 else None)
        lined_up = _line_up(named.pk, sent, asked, is_named=True)
        return lined_up[1] if lined_up else Match(named.pk, len(sent))

    turns = Turn.objects.filter(
        user=ask.user, conversation__workspace__in=workspace_ids, conversation__external_id=None
    ).order_by("-updated_at")
    if not sent:
        alone = turns.filter(asked=asked, position=0, updated_at__gte=timezone.now() - _RETRY_WITHIN)
        found = alone.filter(conversation__next_position__lte=2).values_list("conversation", flat=True).first()
        return Match(found, 0, 0) if found else Match()
    for hashes in ([sent[-1][0]], [pair[0] for pair in sent[-_LOOK_BACK:-1]]):
        holders = turns.filter(asked__in=hashes).values_list("conversation", flat=True)[: _MOST_COMPARED * _LOOK_BACK]
        candidates = list(dict.fromkeys(holders))[:_MOST_COMPARED]
        if matches := [found for pk in candidates if (found := _line_up(pk, sent, asked, is_named=False))]:
            return max(matches, key=lambda found: found[0])[1]
    return Match()
