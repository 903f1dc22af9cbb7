"""Takes the clauses on a subject out of a text that also tells other things."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from rapidfuzz.distance import Prefix

from memories.deletion.leaks import names_in
from memories.models import Memory, Statement
from memories.statements.extraction import Span, clauses_of
from nlp.terms import query_terms, words

_LINK = r"\b(?:and|but|so|plus|also|then|because|bc|cos|since|und|aber|pero|mais)\b"
_JOINT_AFTER = re.compile(rf"(?:[ \t,;]|[-–—] |\.{{2,}}|{_LINK}(?=[ ,]))*", re.IGNORECASE)
_JOINT_BEFORE = re.compile(rf"(?:[ \t,;–—-]|{_LINK}){{1,12}}\Z", re.IGNORECASE)
_LINE_START = re.compile(r"(?:\A|(?<=\n))[ \t]*(?:(?:[-*•]|\d+[.)])[ \t]+)?\Z")
_SENTENCE_START = re.compile(r"[.!?…。！？:][\"')\]”’]*[ \t]*\Z")
_FULL_STOP = re.compile(r"[.!?…。！？]{0,4}\Z")
_QUESTION = re.compile(
    r"(?i)[?？؟]\W*$|^\W*(?:(?:and|so|ok|hey|hi|please|pls|btw)\W+)*"
    r"(?:(?:wh(?:at|ere|en|o|y)|how)(?:'?s)?\b(?! (?:i|we)\b)|"
    r"which\b|(?:am|is|are|was|were|do|does|did|have|has|can|could|should|would|will) (?:i|we|you|u|my|there)\b|"
    r"(?:tell|remind|show|give) me\b)"
)
_PRONOUNS = frozenset("it its they them their theyre he him his hes she her shes".split())
_POINTERS = frozenset("that thats this these those which".split())
_MIN_TERMS = 3  # for a clause that is no statement to be worth keeping


@dataclass(frozen=True)
class Cut:
    """The part of a memory that is forgotten, while the rest stays."""

    memory: Memory
    spans: Sequence[Span]  # in order

    @property
    def parts(self) -> list[str]:
        return [self.memory.content[start:end] for start, end in self.spans]

    @property
    def text(self) -> str:
        return " … ".join(self.parts)

    @cached_property
    def rest(self) -> str:
        text = self.memory.content
        for start, end in reversed(self.spans):
            text = _joined(text[:start], text[start:end], text[end:])
        return text.strip()

    @cached_property
    def terms(self) -> set[str]:
        """Those that the memory loses."""
        return set(query_terms(self.text)) - set(query_terms(self.rest))


def _joined(before: str, removed: str, after: str) -> str:
    """Without the words and marks that joined the removed part to its neighbours."""
    line = _LINE_START.search(before)
    if line or _SENTENCE_START.search(before):
        after = _JOINT_AFTER.sub("", after, count=1)
        if line and after[:1] in ("", "\r", "\n"):
            return before[: line.start()] + after.lstrip("\r\n")
        opens = removed[:1].isupper() and after.partition(" ")[0].islower()
        return before + (after[0].upper() + after[1:] if opens else after)
    stop = _FULL_STOP.search(removed)
    return _JOINT_BEFORE.sub("", before) + (stop[0] if stop else "") + after


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(text))


def is_alike(term: str, other: str) -> bool:
    """The same, or two forms that the stemmer keeps apart, as those of "allergy" and "allergic"."""
    shared = Prefix.similarity(term, other)
    return term == other or (shared >= max(5, len(term) - 2, len(other) - 2) and f"{term}{other}".isalpha())


def held_terms(text: str, terms: Collection[str]) -> set[str]:
    """Those of the terms that the text has, in some form."""
    own = set(query_terms(text))
    openings = {each[:5] for each in own}
    return {term for term in terms if term in own or (term[:5] in openings and any(is_alike(term, o) for o in own))}


def labels_of(memory: Memory) -> str:
    """Its words outside its text, which no cut removes."""
    return f"{json.dumps(memory.metadata, ensure_ascii=False)} {memory.speaker or ''} {memory.external_id or ''}"


def _telling_terms(clause: str, about: str) -> set[str]:
    """Its names and numbers, and its last word, which is mostly the news. Not the person whom it is about."""
    terms = query_terms(clause)
    return {*names_in(clause), *terms[-1:]} - set(query_terms(about) if len(terms) > 2 else ())


def _leans_on_previous(clause: str, statement: Statement | None, previous: Statement | None) -> bool:
    """Whether it would make no sense, or the wrong sense, without the clause before it."""
    said = words(clause)
    if not _PRONOUNS.isdisjoint(said) or not _POINTERS.isdisjoint(said[:1] + said[-1:]):
        return True
    about = statement.subject if statement and previous and statement.subject == previous.subject else ""
    return bool(about) and statement is not None and not held_terms(clause, query_terms(about)) and "my" not in said


def cut_of(memory: Memory, statements: Sequence[Statement], found: Collection[Span]) -> Cut | None:
    """The clauses that overlap what was `found`, with those that would give them away.

    None if the whole memory must go: nothing worth keeping would be left, or the rest would still tell.
    """
    spans = clauses_of(memory)
    texts = [memory.content[start:end] for start, end in spans]
    stated = [next((each for each in statements if start <= each.start < end), None) for start, end in spans]
    going = {at for at, (start, end) in enumerate(spans) if any(start < last and first < end for first, last in found)}
    if not going or any(texts[at].endswith(":") or texts[at].startswith("#") for at in going):  # a heading
        return None
    about = [each.subject if each else "" for each in stated]
    telling = {term for at in going for term in _telling_terms(texts[at], about[at])}
    for at, text in enumerate(texts):
        if held_terms(text, telling) or (at - 1 in going and _leans_on_previous(text, stated[at], stated[at - 1])):
            going.add(at)
    if not any(
        stated[at] or (not is_question(text) and len(query_terms(text)) >= (_MIN_TERMS if statements else 2))
        for at, text in enumerate(texts)
        if at not in going
    ):
        return None
    runs = [list(run) for goes, run in groupby(range(len(spans)), going.__contains__) if goes]
    cut = Cut(memory, [(spans[run[0]][0], spans[run[-1]][1]) for run in runs])
    return None if held_terms(cut.rest, telling) or held_terms(labels_of(memory), cut.terms) else cut
