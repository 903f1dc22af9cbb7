"""Removes invented citations from a model's text while it streams."""

import re
from collections.abc import Callable

from routing.levels.generate import CITATION

_ID = r"mem_[0-9a-z]{1,40}"
_OPENING = r" ?(?:\[|(?<!\S)\()"  # after a word, a parenthesis is a call in code
_GROUP = re.compile(rf"({_OPENING})({_ID}(?:[,;] ?{_ID})*)([\])])", re.IGNORECASE)
_UNFINISHED = re.compile(rf"{_OPENING}(?:{_ID}[,;] ?){{0,20}}(?:m|me|mem|mem_[0-9a-z]{{0,40}})?\Z", re.IGNORECASE)


def _ends_in_code(text: str) -> bool:
    return bool(text.count("```") % 2 or text.rpartition("\n")[2].replace("```", "").count("`") % 2)


class CitationFilter:
    """Holds back only what may become a citation, such as " [mem_4". Code is left as it is."""

    def __init__(self, is_known: Callable[[str], bool]) -> None:
        self._is_known = is_known
        self._held = ""
        self.passed = ""  # all that was let through

    def add(self, text: str) -> str:
        """Returns what can be shown now."""
        start = len(self.passed)
        whole = self.passed + self._held + text
        unfinished = _UNFINISHED.search(whole, start)
        end = unfinished.start() if unfinished else len(whole)
        pieces = []
        for group in _GROUP.finditer(whole, start, end):
            pieces += [whole[start : group.start()], self._checked(group)]
            start = group.end()
        shown = "".join([*pieces, whole[start:end]])
        self.passed, self._held = self.passed + shown, whole[end:]
        return shown

    def flush(self) -> str:
        """At the end of a reply, which may have been cut off inside a citation."""
        held, self._held = self._held, ""
        is_known = all(map(self._is_known, CITATION.findall(held.lower())))
        return held if is_known or _ends_in_code(self.passed) else ""

    def _checked(self, group: re.Match[str]) -> str:
        cited = CITATION.findall(group[2].lower())
        known = [*filter(self._is_known, cited)]
        if known == cited or _ends_in_code(group.string[: group.start()]):
            return group[0]
        return f"{group[1]}{', '.join(known)}{group[3]}" if known else ""
