"""Applies the shapes to a writer's own sentences."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice

from memories.text.identity import shapes
from memories.text.identity.clauses import Clause, asserted, clauses, plain
from memories.text.identity.topics import KIND_OF, Kind, Topic
from memories.text.identity.voice import own_sentences

_MOST_CLAUSES = 16
_SUBJECT = re.compile(r"(?:i|we|my|our)\b", re.IGNORECASE)
_POSSESSIVE = re.compile(r"\b(?:my|our) ", re.IGNORECASE)
_OTHER_SUBJECT = re.compile(r"(?:he|she|they|you|his|her|their|my (?!name))\b", re.IGNORECASE)
_TELLS = re.compile(r"(?:i|we|he|she|it|they|the|my|this|that|these|those)\b", re.IGNORECASE)
# "As a vegan, what can I order?" says as much as "I am a vegan".
_IN_THE_ROLE = re.compile(
    r"(?:speaking )?(?:as|being) (?:(?:someone|a person) (?:(?P<has>with|who has) |who is )?)?"
    r"(?P<what>(?:(?! is )[^,]){3,80}?)(?:,| myself,?)? (?:i|my|what|how|which|should i|can i|do i|is it)\b"
    r"(?!.* so that i can)",  # a user story
    re.IGNORECASE,
)
_ONLY_ASKS = re.compile(r"[^,;:—–-]*\?\W*$")


def identity_sentences(text: str) -> list[tuple[str, frozenset[Kind]]]:
    """The sentences, verbatim and in order, in which the writer states something lasting about themself."""
    found = {}
    for sentence in own_sentences(text):
        topics = topics_stated(sentence.own)
        if sentence.scripted:
            topics -= {Topic.INSTRUCTION}
        if topics:
            found[sentence.text] = frozenset(KIND_OF[topic] for topic in topics)
    return list(found.items())


def topics_stated(sentence: str) -> set[Topic]:
    sentence = asserted(plain(sentence))
    topics: set[Topic] = set()
    about_writer = False
    for clause in islice(clauses(sentence), _MOST_CLAUSES):
        if _OTHER_SUBJECT.match(clause.text):
            about_writer = False
        stated = {topic for reading in _readings(clause, about_writer) for topic in _matching(shapes.OPENINGS, reading)}
        # "They are lovely and always remind me of home" gives no order.
        if clause.joined_by == "and" and _TELLS.match(sentence) and not (topics or _SUBJECT.match(clause.text)):
            stated.discard(Topic.INSTRUCTION)
        if clause.opens and compiled(shapes.SIGNS_IN).match(clause.text) and not stated:
            stated.add(Topic.NAME if clause.text[:3].isalpha() else Topic.AGE)
        if clause.opens and compiled(shapes.GREETS).match(sentence) and not stated:
            stated.add(Topic.NAME)
        about_writer = about_writer or bool(stated - {Topic.RELATIVE, Topic.INSTRUCTION, Topic.TASTE})
        topics |= stated
    for mention in _POSSESSIVE.finditer(sentence):
        topics.update(_matching(shapes.MENTIONS, sentence[mention.start() :]))
    return topics


@cache
def compiled(*patterns: str) -> re.Pattern[str]:
    """On first use, since the word lists take a moment that a command which stores nothing should not pay."""
    return re.compile("|".join(patterns), re.IGNORECASE)


def _matching(rules: Mapping[Topic, list[str]], text: str) -> Iterator[Topic]:
    return (topic for topic, patterns in rules.items() if compiled(*patterns).match(text))


def _readings(clause: Clause, about_writer: bool) -> Iterator[str]:
    """The clause as typed, and with the subject that it may have left out."""
    text = clause.text
    yield text
    if _SUBJECT.match(text):
        return
    if role := _IN_THE_ROLE.match(text):
        if clause.opens or clause.joined_by == ",":
            yield f"i {'have' if role['has'] else 'am'} {role['what']}, "
    elif about_writer:
        yield from (plain(f"{subject} {text}") for subject in ("i", "i am", "i am a"))
    elif clause.opens:
        if not _ONLY_ASKS.match(text):
            yield from (plain(left + text) for left, shape in shapes.ELLIPSES.items() if compiled(shape).match(text))
        if compiled(shapes.INTRODUCES).match(text):
            yield from (f"{subject} {text}" for subject in ("i am a", "i have"))
