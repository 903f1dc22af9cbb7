"""Applies the shapes to a writer's own sentences, and asks the model about those that fit none."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice, pairwise

from nlp.identity import patterns as identity_patterns
from nlp.identity.clauses import Clause, asserted, clauses, plain
from nlp.identity.continuations import continues, leads_to
from nlp.identity.model import LIKELY, fitted
from nlp.identity.topics import KIND_OF, Kind, Topic
from nlp.sentences import Sentence, own_sentences

_MOST_CLAUSES = 16
_SHORT = 320  # characters
_SURE = 2.5  # log odds; a long text gives the model many chances to err, and is unlike its examples
_WRITER = re.compile(r"\b(?:i|im|my|we|our)\b", re.IGNORECASE)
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
# So does "what can a vegan like me order?"
_LIKE_ME = re.compile(
    r"\b(?:(?P<has>someone with) |(?=an? ))(?P<what>(?:an? )?(?:(?!an? )[\w-]{1,20},? ){1,4}?)"
    r"(?:like|such as) (?:me|myself|mine)\b",
    re.IGNORECASE,
)
_ONLY_ASKS = re.compile(r"[^,;:—–-]*\?\W*$")


def identity_sentences(text: str) -> list[tuple[str, frozenset[Kind]]]:
    """The sentences, verbatim and in order, in which the writer states something lasting about themself."""
    sentences = own_sentences(text)
    is_short = len(text) <= _SHORT
    stated = [_kinds_stated(sentence, LIKELY if is_short else _SURE) for sentence in sentences]
    kept = list(stated)
    if is_short:
        for place, (first, second) in enumerate(pairwise(sentences)):
            if stated[place] and not stated[place + 1] and not second.scripted and continues(second.own):
                kept[place + 1] = stated[place]
            elif not kept[place] and stated[place + 1] and leads_to(first.own, second.own, stated[place + 1]):
                kept[place] = stated[place + 1]
    return list({sentence.text: kinds for sentence, kinds in zip(sentences, kept, strict=True) if kinds}.items())


def _kinds_stated(sentence: Sentence, least_odds: float) -> frozenset[Kind]:
    topics = topics_stated(sentence.own)
    if topics:
        return frozenset(KIND_OF[topic] for topic in topics if not (sentence.scripted and topic is Topic.INSTRUCTION))
    odds, kind = fitted().judge(asserted(plain(sentence.own)))
    if odds <= least_odds or (sentence.scripted and (kind is Kind.PREFERENCE or not _WRITER.search(sentence.own))):
        return frozenset()
    return frozenset({kind})


def topics_stated(sentence: str) -> set[Topic]:
    sentence = asserted(plain(sentence))
    topics: set[Topic] = set()
    about_writer = False
    for clause in islice(clauses(sentence), _MOST_CLAUSES):
        if _OTHER_SUBJECT.match(clause.text):
            about_writer = False
        stated = {
            topic
            for reading in _readings(clause, about_writer)
            for topic in _matching(identity_patterns.OPENINGS, reading)
        }
        # "They are lovely and always remind me of home" gives no order.
        if clause.joined_by == "and" and _TELLS.match(sentence) and not (topics or _SUBJECT.match(clause.text)):
            stated.discard(Topic.INSTRUCTION)
        if clause.opens and compiled(identity_patterns.SIGNS_IN).match(clause.text) and not stated:
            stated.add(Topic.NAME if clause.text[:3].isalpha() else Topic.AGE)
        if clause.opens and compiled(identity_patterns.GREETS).match(sentence) and not stated:
            stated.add(Topic.NAME)
        about_writer = about_writer or bool(stated - {Topic.RELATIVE, Topic.INSTRUCTION, Topic.TASTE})
        topics |= stated
    for mention in _POSSESSIVE.finditer(sentence):
        topics.update(_matching(identity_patterns.MENTIONS, sentence[mention.start() :]))
    for likeness in _LIKE_ME.finditer(sentence):
        topics.update(
            _matching(identity_patterns.OPENINGS, f"i {'have' if likeness['has'] else 'am'} {likeness['what']}")
        )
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
            yield from (
                plain(left + text) for left, shape in identity_patterns.ELLIPSES.items() if compiled(shape).match(text)
            )
        if compiled(identity_patterns.INTRODUCES).match(text):
            yield from (f"{subject} {text}" for subject in ("i am a", "i have"))
