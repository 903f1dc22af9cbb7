"""Messages in which "I" is a character, as in a game. They have no statements. Apps above say which they are."""

from collections.abc import Callable, Iterable, Sequence

from memories.models import Memory

Finder = Callable[[Sequence[int]], Iterable[int]]  # of those memory ids, the ones that are fiction

_finders: list[Finder] = []


def register(finder: Finder) -> None:
    _finders.append(finder)


def among(memories: Iterable[Memory]) -> set[int]:
    asked = [each.pk for each in memories if each.pk and each.conversation_id and each.role == "user"]
    return {pk for find in _finders for pk in find(asked)} if asked else set()
