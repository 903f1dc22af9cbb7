"""Which messages were moves in a game."""

from collections.abc import Sequence

from chat.models import Turn


def moves_among(memory_ids: Sequence[int]) -> list[int]:
    turns = Turn.objects.filter(question__in=memory_ids).exclude(scenario="")
    return list(turns.values_list("question", flat=True))
