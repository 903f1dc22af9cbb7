"""What the model sees of a sentence: its words, their classes, and which stand near which."""

import re
from itertools import pairwise

from nlp.identity.word_classes import class_of

_TOKEN = re.compile(r"[^\W_]{1,30}|[,;:?(]")
_PAUSE = re.compile(r"[,;:(—–]| - |\b(?:so|but|because)\b|\band (?=i\b|my\b|we\b|it\b)", re.IGNORECASE)
_MOST_PARTS = 8
_REACH = 4


def parts(sentence: str) -> list[str]:
    """The sentence and its clauses, since a fact is often an aside in a request that would outweigh it."""
    pieces = [piece for piece in map(str.strip, _PAUSE.split(sentence)) if " " in piece]
    return list(dict.fromkeys([sentence, *pieces[:_MOST_PARTS]]))


def features(text: str) -> set[str]:
    """For text as `clauses.plain` spells it."""
    typed = _TOKEN.findall(text)
    words = ["^", *(word.lower() for word in typed), "$"]
    classes = [class_of(word) for word in words]
    for place, word in enumerate(typed[1:], start=2):
        if word[0].isupper() and classes[place] in {"WORD", "ING", "PAST", "GIVEN"}:
            classes[place] = "PROPER"
    found = {*words, *classes}
    for (word, kind), (next_word, next_kind) in pairwise(zip(words, classes, strict=True)):
        found |= {f"{word} {next_word}", f"{kind} {next_kind}", f"{word} {next_kind}", f"{kind} {next_word}"}
    found.update(map(" ".join, zip(classes, classes[1:], classes[2:], strict=False)))
    telling = [kind for kind in classes if kind.isupper() and kind != "WORD"]
    for place, kind in enumerate(telling):
        found.update(f"{kind}..{later}" for later in telling[place + 1 : place + 1 + _REACH])
    return found
