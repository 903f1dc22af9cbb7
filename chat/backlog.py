"""Conversations that wait for the model: chats that yesterday's budget did not reach, and imports, once asked for."""

import logging
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

from django.conf import settings
from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet, Sum

from accounts.models import User
from chat import annotations, summaries
from chat.models import HistoryRequest, Turn
from inference.llm import budget, client
from memories.models import Conversation, Memory, Passage

logger = logging.getLogger(__name__)

_SHARE = 0.75  # of the daily budget; the rest is kept for the day's own chats
_LARGE_CALL = 4000  # tokens
_BATCH = 50  # conversations of each user, in one run


@dataclass(frozen=True)
class Estimate:
    conversations: int
    tokens: int
    days: int | None  # None if there is no budget
    newest: int  # the newest message that it covers


def unread(user_id: int, newest: int | None = None) -> QuerySet[Conversation]:
    """The user's conversations that came from elsewhere, and that no model has read. Up to that message, if given."""
    messages = Memory.objects.filter(conversation=OuterRef("pk"))
    is_live = Exists(Turn.objects.filter(conversation=OuterRef("pk")))
    is_unread = Q(Exists(messages.filter(withheld=True))) | Q(~is_live, summarized_to__lt=F("next_position"))
    found = Conversation.objects.filter(is_unread, Exists(messages), owner=user_id)
    if newest is None:
        return found
    later = messages.filter(pk__gt=newest)
    return found.filter(~Exists(later.filter(withheld=True)), is_live | ~Exists(later))


def estimate(user: User, newest: int | None = None) -> Estimate:
    conversations = unread(user.pk, newest)
    messages = Memory.objects.filter(conversation__in=conversations).values_list("conversation")
    sizes = list(messages.annotate(Sum("length"), Max("pk")))
    listed = annotations.annotatable().filter(memory__conversation__in=conversations)
    statements = dict(listed.values_list("memory__conversation").annotate(Count("pk")))
    most, daily = summaries.most_statements(), _SHARE * settings.RECOLLECT_BACKGROUND_TOKENS
    tokens = sum(summaries.estimate_call(length, min(statements.get(pk, 0), most)) for pk, length, _ in sizes)
    days = math.ceil(tokens / daily) if daily else None
    return Estimate(len(sizes), tokens, days, max((last for _, _, last in sizes), default=0))


def request_of(user: User) -> HistoryRequest | None:
    return HistoryRequest.objects.filter(user=user).first()


def start(*, user: User, newest: int) -> None:
    """`newest` is from the estimate that the user saw. What is imported later needs another request."""
    covered = estimate(user, newest)
    if covered.conversations:
        fields = {"newest": min(covered.newest, newest), "conversations": covered.conversations}
        HistoryRequest.objects.update_or_create(user=user, defaults=fields)


def stop(*, user: User) -> None:
    HistoryRequest.objects.filter(user=user).delete()


def is_out_of_budget() -> bool:
    return not budget.allows(max(min(_LARGE_CALL, int(_SHARE * settings.RECOLLECT_BACKGROUND_TOKENS)), 1), share=_SHARE)


def _requested(request: HistoryRequest) -> Iterator[Conversation]:
    """Oldest first, so that each can replace what was said before it."""
    left = unread(request.user_id, request.newest)
    unparsed = Passage.objects.filter(memory__conversation=OuterRef("pk"), ordinal=0, is_parsed=False)
    for conversation in left.filter(~Exists(unparsed)).order_by("updated_at", "pk")[:_BATCH]:
        if not HistoryRequest.objects.filter(pk=request.pk).exists():  # the user has stopped it
            return
        yield conversation
    if not left.exists():
        HistoryRequest.objects.filter(pk=request.pk, newest=request.newest).delete()


def _waiting() -> Iterator[tuple[Conversation, bool]]:
    """Each with whether its owner asked. Users take turns."""
    yield from ((each, False) for each in summaries.postponed_conversations()[:_BATCH])
    queues = [*map(_requested, HistoryRequest.objects.order_by("?"))]
    while queues:
        queue = queues.pop(0)
        if conversation := next(queue, None):
            yield conversation, True
            queues.append(queue)


def work_until(deadline: float) -> None:
    if not client.is_configured():
        return
    for conversation, is_asked in _waiting():
        if time.monotonic() > deadline or is_out_of_budget():
            return
        try:
            summaries.catch_up(conversation, share=_SHARE, is_asked=is_asked)
        except summaries.OverBudget:
            continue  # a shorter one may fit
        except client.ModelFailure:
            return
        except Exception:  # one failing conversation must not block the others
            logger.exception("Conversation %s could not be summarized.", conversation.public_id)


def annotate_all(user: User) -> None:
    """For measurements: reads each of the user's conversations now, whatever the budget. Raises in an outage."""
    for conversation in Conversation.objects.filter(owner=user).order_by("updated_at", "pk"):
        summaries.catch_up(conversation, share=None, is_asked=True)
