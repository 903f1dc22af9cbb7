"""A language model's notes on statements: other words for them, who they are about, and what they replace.

The model only adds to what was said. A note that does not quote its statement is dropped.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

from django.db import transaction
from django.db.models import QuerySet, Subquery
from django.template.loader import render_to_string
from pgvector.django import CosineDistance

from inference.encoder import current_encoder
from memories.changes.services import record_replacement
from memories.indexing import entries
from memories.models import Memory, Statement
from nlp.people import subject_of
from nlp.secrets.detector import find_secrets
from nlp.terms import query_terms, words

_MAX_EARLIER = 6
_MAX_TEXT_LENGTH = 240  # characters of a statement in the prompt
_MAX_PHRASES, _MAX_PHRASE_WORDS = 6, 5
_MIN_QUOTED_WORDS = 2
_LINE = re.compile(r"[\s*#|-]*(\d{1,3})[.):|\s*]+(.*)")
_LISTED = re.compile(r"[\s*#|-]*(?:\d{1,3}|[A-Z])[.)]\s|.*(?:\||:\W*$)")  # a list's item, a table's row or a heading
_FIELDS = ("words", "about", "replaces")
_LABEL = re.compile(r"\|?[\s*]*\b(?:other )?(words|about|replaces)\**:|\|", re.IGNORECASE)
_HEADING = re.compile(r"^[\s*#]*summary[\s*]*:[\s*]*", re.IGNORECASE | re.MULTILINE)
_NOTHING = ("no", "none", "n/a", "me")
_FIRST_PERSON = frozenset("i im ive me we".split())
_EXAMPLE_NOUNS = "Marisol ankle cello trombone hamster"  # a small model may copy its example into the summary
_UNNAMED = ("", "he", "she")


@dataclass(frozen=True)
class Listing:
    """The statements in one prompt, by their labels."""

    numbered: dict[str, Statement]
    earlier: dict[str, Statement]  # of other memories, lettered


@dataclass(frozen=True)
class Annotation:
    statement: Statement
    other_words: str
    subject: str
    replaces: Statement | None


def example() -> tuple[str, str]:
    """A request and its reply."""
    request, reply = render_to_string("prompts/conversation_example.txt").split("=====")
    return request.strip(), reply.strip()


def shown_text(statement: Statement) -> str:
    return " ".join(statement.text.split())[:_MAX_TEXT_LENGTH]


def annotatable() -> QuerySet[Statement]:
    return Statement.objects.exclude(kind=Statement.Kind.SECRET).select_related("memory").defer("vector")


def list_statements(messages: Sequence[Memory], most: int) -> Listing:
    """The weightiest of a conversation's statements that have no annotation yet, and earlier ones like them."""
    own = annotatable().filter(memory__in=messages, other_words="").order_by("-weight", "pk")[:most]
    chosen = sorted(_without_secrets(own), key=lambda each: (each.memory.position or 0, each.start))
    nearest = sorted(filter(None, (_nearest_earlier(each, chosen) for each in chosen)), key=lambda found: found[0])
    earlier = _without_secrets(dict.fromkeys(statement for _, statement in nearest))[:_MAX_EARLIER]
    return Listing(
        {str(number): each for number, each in enumerate(chosen, 1)}, dict(zip(ascii_uppercase, earlier, strict=False))
    )


def _without_secrets(statements: Iterable[Statement]) -> list[Statement]:
    return [each for each in statements if not find_secrets(each.text)]


def _nearest_earlier(statement: Statement, listed: Sequence[Statement]) -> tuple[float, Statement] | None:
    """From its own workspace only, since the summary is stored there."""
    memory, vector = statement.memory, Statement.objects.filter(pk=statement.pk).values("vector")
    candidates = annotatable().filter(
        workspace=statement.workspace_id,
        encoder=statement.encoder,
        replaced_by=None,
        memory__speaker=memory.speaker,
        memory__timestamp__lt=memory.timestamp,
        memory__withheld=False,
    )
    others = candidates.exclude(pk__in=[each.pk for each in listed]).exclude(topic="logged")
    found = others.annotate(distance=CosineDistance("vector", Subquery(vector))).order_by("distance").first()
    return (found.distance or 0, found) if found else None


def summary_in(reply: str, listing: Listing, messages: Sequence[Memory]) -> str:
    """The reply's prose, less any sentence that draws on the earlier statements: they can be forgotten without it."""
    if not listing.numbered:
        return reply
    lines = [line for line in _HEADING.sub("", reply).splitlines() if not _LISTED.match(line)]
    elsewhere = _terms([_EXAMPLE_NOUNS, *map(shown_text, listing.earlier.values())])
    foreign = elsewhere - _terms(each.content for each in messages)
    sentences = (each for line in lines for each in re.split(r"(?<=[.!?])\s+", line.strip()))
    return " ".join(each for each in sentences if each and foreign.isdisjoint(query_terms(each)))


def _terms(texts: Iterable[str]) -> set[str]:
    return {term for text in texts for term in query_terms(text)}


def annotations_in(reply: str, listing: Listing, messages: Sequence[Memory]) -> list[Annotation]:
    """Reads lines such as `2. "quote" | words: a, b | about: me | replaces: A`. The labels may be missing."""
    seen = _terms([*(each.content for each in messages), *map(shown_text, listing.earlier.values())])
    found: dict[str, Annotation] = {}
    listed, claims = listing.earlier | listing.numbered, []
    for number, rest in (line.groups() for line in map(_LINE.fullmatch, reply.splitlines()) if line):
        statement, (quote, *parts) = listing.numbered.get(number), _LABEL.split(rest)
        if statement is None or number in found or not parts or not _quotes(quote, statement):
            continue
        labelled = zip(parts[::2], parts[1::2], _FIELDS, strict=False)
        fields = {(label or place).lower(): value.strip(" *.\"'") for label, value, place in labelled}
        label = fields.get("replaces", "").upper()
        claims += [label] if re.fullmatch(r"[A-Z]|[1-9]\d*", label) else []
        found[number] = Annotation(
            statement,
            _other_words(fields.get("words", ""), statement, seen),
            _subject(fields.get("about", ""), statement),
            listed.get(label),
        )
    # A small model may fill in A, B, C by rote. Few statements replace another, and none one that is not listed.
    is_rote = len(claims) > max(len(listing.numbered) / 2, 1) or not all(each in listed for each in claims)
    return [replace(each, replaces=None) if is_rote else each for each in found.values()]


def _quotes(quote: str, statement: Statement) -> bool:
    """Word for word, though not in case or punctuation."""
    quoted, said = words(quote), words(statement.text)
    is_long_enough = len(quoted) >= min(_MIN_QUOTED_WORDS, len(said))
    return bool(quoted) and is_long_enough and f" {' '.join(quoted)} " in f" {' '.join(said)} "


def _other_words(written: str, statement: Statement, seen: set[str]) -> str:
    """No word that the model read elsewhere is kept, because it would outlive the forgetting of its memory."""
    own = set(query_terms(statement.text))
    foreign = seen - own
    kept = []
    for phrase in dict.fromkeys(each.strip(" .\"'") for each in re.split("[,;]", written)):
        new = set(query_terms(phrase)) - own
        is_plain = all(character.isalpha() or character in " -'" for character in phrase)
        is_short = len(phrase.split()) <= _MAX_PHRASE_WORDS and len(phrase) <= 12 * _MAX_PHRASE_WORDS
        if new and is_plain and is_short and new.isdisjoint(foreign) and phrase.lower() not in _NOTHING:
            kept.append(phrase)
    return ", ".join(kept[:_MAX_PHRASES])


def _subject(written: str, statement: Statement) -> str:
    """A person named in its own memory. Small models guess, so none can take a fact about the speaker from them."""
    named, text = [word for word in words(written) if word not in ("my", "our", "the")], statement.text
    is_own = statement.kind in (Statement.Kind.ATTRIBUTE, Statement.Kind.PREFERENCE)
    if is_own or statement.subject not in _UNNAMED or _FIRST_PERSON.intersection(words(text)) or not named:
        return statement.subject
    if statement.subject:  # "she" is someone named before
        is_named = len(named) <= 2 and set(named) <= set(words(statement.memory.content[: statement.start]))
        return " ".join(named)[:100] if is_named and query_terms(" ".join(named)) else statement.subject
    person = subject_of(text, describes_someone=True)
    return person[:100] if set(named) & set(words(person)) else ""


def store(annotations: Sequence[Annotation]) -> None:
    """An edit makes new statements, so a note on one that was edited or forgotten meanwhile finds no row."""
    if not annotations:
        return
    statements, encoder = [each.statement for each in annotations], current_encoder()
    for each in annotations:
        each.statement.other_words, each.statement.subject = each.other_words, each.subject
    for statement, vector in zip(statements, entries.embed_statements(encoder, statements), strict=True):
        statement.vector, statement.encoder = vector, encoder.name
    with transaction.atomic():
        entries.lock_workspaces(each.workspace_id for each in statements)
        Statement.objects.bulk_update(statements, ["other_words", "subject", "vector", "encoder"])
    for each in annotations:
        if each.replaces:
            record_replacement(older=each.replaces, newer=each.statement)
