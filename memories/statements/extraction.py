"""Reads the statements of a memory. It calls no language model, and makes no query."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from inference.runtime import Floats
from memories.documents import MESSENGER_KEY, is_first_hand
from memories.models import Memory, Statement
from memories.statements.tagger import CORE, MIN_WEIGHT, Tag, tag
from nlp.amounts import find_amount, is_money
from nlp.clauses import is_bare_question, is_request, own_clauses
from nlp.dates import mentions
from nlp.people import FAMILY, relation_in, subject_of
from nlp.sentences import is_impersonal_prose, quotes_someone

Span = tuple[int, int]
Kind = Statement.Kind

_MAX_CLAUSES = 60  # of one memory
_LIKELY = 0.5
_SURE = 0.75  # for a core topic, which goes into every prompt
_VERY_SURE = 0.9  # the same, where a long clause never says "I"
_TERSE = 8  # words
_DESPITE_ASKING = 0.7  # the weight that a clause needs if it opens as a question


def clauses_of(memory: Memory) -> list[Span]:
    """The stretches of its text that may be statements."""
    return own_clauses(memory.content)[:_MAX_CLAUSES] if is_first_hand(memory) else []


def extract(memory: Memory, clauses: Sequence[Span], encoder: str, vectors: Floats) -> list[Statement]:
    """Unsaved, and without their workspace and time, which `index.add` sets."""
    found, person = [], ""
    has_document = is_impersonal_prose(memory.content)
    for (start, end), vector in zip(clauses, vectors, strict=True):
        text = memory.content[start:end]
        tagged = tag(text, encoder, vector)
        is_kept = tagged.weight >= _least_weight(text)
        subject = subject_of(text, describes_someone=is_kept and tagged.kind == Kind.RELATION, previous=person)
        person = subject or relation_in(text) or person
        if not is_kept:
            continue
        tagged = _checked(tagged, text, subject, may_anchor=not memory.speaker)
        if tagged.topic == "instruction" and MESSENGER_KEY in memory.metadata:
            tagged = replace(tagged, kind=Kind.EVENT, topic="")
        if tagged.kind in (Kind.ATTRIBUTE, Kind.PREFERENCE):
            subject = ""  # "My doctor put me on statins."
        amount = None if tagged.kind == Kind.SECRET else find_amount(text)
        if amount and tagged.kind != Kind.AMOUNT and not amount.unit:
            amount = None  # a bare number is as often a room, a size or an age
        if tagged.kind == Kind.AMOUNT and not amount:
            tagged = replace(tagged, kind=Kind.EVENT, topic="")
        elif tagged.kind == Kind.EVENT and amount and is_money(amount.unit) and tagged.certainty < _LIKELY:
            tagged = replace(tagged, kind=Kind.AMOUNT, topic="logged")
        if has_document and tagged.kind != Kind.SECRET and not _is_remark(memory.content, start, end):
            # It can be found and be outdated, but is no fact, expense or task of the user's.
            tagged, subject, amount = replace(tagged, kind=Kind.EVENT, topic=""), "", None
        found.append(
            Statement(
                start=start,
                end=end,
                kind=tagged.kind,
                topic=tagged.topic,
                weight=tagged.weight,
                subject=subject[:100],
                amount=amount.value if amount else None,
                unit=amount.unit if amount else "",
                encoder=encoder,
                vector=vector,
            )
        )
    return found


def _least_weight(text: str) -> float:
    if is_bare_question(text):
        return _DESPITE_ASKING
    return MIN_WEIGHT if is_request(text) or " " not in text else MIN_WEIGHT / 2


def _is_remark(content: str, start: int, end: int) -> bool:
    """Whether that part is the user's own, beside the document that they pasted."""
    is_typed_above = content[0].islower() and "\n" in content and "\n" not in content[:start]
    return is_typed_above or bool(re.search(r"(?i)\b(?:i|im|ive|my)\b", content[start:end]))


def _checked(tagged: Tag, text: str, subject: str, *, may_anchor: bool) -> Tag:
    """Attributes and preferences are the speaker's own, and a doubtful core topic is no core topic."""
    if tagged.kind == Kind.SECRET and tagged.certainty < _LIKELY:
        return replace(tagged, kind=Kind.EVENT)
    if tagged.kind not in (Kind.ATTRIBUTE, Kind.PREFERENCE, Kind.RELATION):
        return tagged
    if quotes_someone(text):
        return replace(tagged, kind=Kind.EVENT, topic="")
    says_i = re.search(r"(?i)\b(?:i|im|ive|me)\b", text)
    if subject and tagged.kind != Kind.RELATION and not says_i:
        is_family = subject.split()[0] in FAMILY and tagged.certainty >= _SURE and tagged.topic == "health"
        return replace(tagged, kind=Kind.RELATION, topic="family" if is_family else "other")
    is_oblique = tagged.kind == Kind.ATTRIBUTE and not says_i and len(text.split()) > _TERSE
    needed = (_VERY_SURE if is_oblique else _SURE) if may_anchor else _LIKELY
    if (tagged.kind, tagged.topic) in CORE and tagged.certainty < needed:
        topic = "taste" if tagged.kind == Kind.PREFERENCE else "other"
        return replace(tagged, topic=topic, weight=min(tagged.weight, max(tagged.certainty, _LIKELY)))
    return tagged


def held_at(text: str, said: datetime) -> datetime:
    """The earlier day that the text names, such as "yesterday", or else when it was said, in the user's zone."""
    if not 100 < said.year < 9900:
        return said
    named = next((each for each in mentions(text, said) if each.relative and each.end <= said), None)
    return named.start + (named.end - named.start) / 2 if named else said
