"""Question words as people type them in haste."""

import re

_SPELLINGS = {
    "what": "wat|wot|wut|wht|waht|whta",
    "where": "wher|whr|wehre|whre",
    "when": "wen|whn|wehn",
    "which": "wich|whcih",
    "how": "hw|hwo",
}
_HASTY = re.compile(rf"(?i)\b(?:{'|'.join(f'(?P<{word}>{typed})' for word, typed in _SPELLINGS.items())})(?=['’]?s? )")
_OPENING = 30  # characters


def spelled_out(clause: str) -> str:
    """For a test of how the clause opens. In "Wen is my cousin", a capital shows that it is a name."""
    found = _HASTY.search(clause, 0, _OPENING)
    if not (found and found.lastgroup) or found[0] == "Wen":
        return clause
    return clause[: found.start()] + found.lastgroup + clause[found.end() :]
