"""Asks the language model, if there is one, about doubtful pairs. Only a clear yes settles one."""

import re
import time
from contextlib import suppress

from django.core.cache import cache
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.template.loader import render_to_string

from inference import metering
from inference.llm import budget, client
from inference.llm.errors import EmptyReply
from inference.tokens import truncate_middle
from memories.changes import links
from memories.indexing import entries
from memories.models import Memory, Pair

PAIRS_PER_RUN = 5
_SECONDS_PER_RUN = 30  # a slow model must not keep other jobs waiting for long
_MAX_CHARS = 1200  # characters of each memory
_PAIR_TOKENS = 800  # at most, with the instructions
_UNANSWERED, _UNANSWERED_SECONDS = "unanswered-pairs", 24 * 3600
_YES = re.compile(r"\W*yes\W*", re.IGNORECASE)


def _unasked() -> QuerySet[Pair]:
    doubtful = Pair.objects.filter(kind=Pair.Kind.CONTRADICTION, state=Pair.State.OPEN, model_says=None)
    return doubtful.filter(older__corrections=None)  # only a person overrules a correction


def _line(memory: Memory) -> str:
    return " ".join(truncate_middle(memory.content, _MAX_CHARS // 2, " […] ").split())


def _agrees(pair: Pair) -> bool:
    user = render_to_string("prompts/replaces.txt", {"older": _line(pair.older), "newer": _line(pair.newer)})
    system = render_to_string("prompts/replaces_system.txt")
    with metering.measure(metering.Purpose.REVIEW, metering.Payer(pair.newer.owner_id)):
        return bool(_YES.fullmatch(client.complete(system=system.strip(), user=user.strip(), max_tokens=5).text))


def review_pairs() -> None:
    """If the model fails, the rest wait for the next run. A pair that got an empty reply waits a day or more."""
    if not client.is_configured():
        return
    deadline = time.monotonic() + _SECONDS_PER_RUN
    unanswered = cache.get(_UNANSWERED, [])
    sendable = _unasked().filter(older__withheld=False, newer__withheld=False).exclude(pk__in=unanswered)
    with suppress(client.ModelFailure):
        for pair in sendable.select_related("older", "newer").order_by("-score", "pk")[:PAIRS_PER_RUN]:
            if time.monotonic() < deadline and budget.allows(_PAIR_TOKENS):
                try:
                    _record(pair, _agrees(pair))
                except EmptyReply:  # asked in every run, it would use up the budget and hold up the others
                    unanswered.append(pair.pk)
                    cache.set(_UNANSWERED, unanswered, _UNANSWERED_SECONDS)


@transaction.atomic
def _record(pair: Pair, agrees: bool) -> None:
    # An edit, a deletion or a manual decision may have closed the pair while the model was answering.
    if not _unasked().filter(pk=pair.pk).exists():
        return
    entries.lock_workspaces([pair.workspace_id])
    if _unasked().filter(pk=pair.pk).update(model_says=agrees) and agrees:
        with suppress(ValidationError):  # the user has linked them in the opposite order
            links.link(pair.older, pair.newer, keep_successor=True)
