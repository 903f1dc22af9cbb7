"""A conversation with edits and retries is a tree. Only the branch that the user last saw is imported."""

from collections.abc import Callable
from datetime import datetime
from itertools import pairwise
from typing import Any

from nlp.dates import EARLIEST

UNKNOWN = object()  # the parent of a message that names none, not even null


def branch(parents: dict[str, Any], tip: Any, time_of: Callable[[str], datetime | None]) -> list[str]:
    """The ids from the root to `tip`, or else to the newest leaf. `parents` is in file order, with None for a root."""
    links = {key: parent for key, parent in parents.items() if isinstance(parent, str) and parent in parents}
    if not links:
        times = {key: time for key in parents if (time := time_of(key))}
        return sorted(times, key=times.__getitem__) if len(times) == len(parents) else list(parents)
    if len(links) < len(parents) - 1:
        # Where a link is lost, the file's order is the best guess; stopping would lose all that came before.
        links |= {key: before for before, key in pairwise(parents) if key not in links and parents[key] is not None}
    if not (isinstance(tip, str) and tip in parents):
        inner = set(links.values())
        leaves = [key for key in parents if key not in inner] or list(parents)
        times = {key: time for key in leaves if (time := time_of(key) or time_of(str(links.get(key, key))))}
        tip = max(reversed(leaves), key=lambda key: times.get(key, EARLIEST))
    path: dict[str, None] = {}
    while tip is not None and tip not in path:
        path[tip] = None
        tip = links.get(tip)
    return list(reversed(path))
