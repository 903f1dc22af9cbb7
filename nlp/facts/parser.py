"""Reads one clause: whom or what it is about, what it gives as so, and what it says is over."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

from nlp.english import NUMBERS
from nlp.facts import patterns, vocabulary
from nlp.facts.clauses import Clause, stated_sentences
from nlp.facts.patterns import compiled
from nlp.terms import query_terms

Terms = frozenset[str]

_MOST_FACTS = 40
_LONGEST_CLAUSE = 45  # words
_WRITER = ("i", "we")
_PRONOUNS = ("he", "she", "they", "it", "his", "her", "their", "its")
_NOT_ABOUT_ANYTHING = ("you", "your", "that", "here")
_LEADS = frozenset("just finally now no not never recently still also officially already currently".split())
_NUMBERS = NUMBERS | {"once": 1, "twice": 2}
_THIRD_PERSON = re.compile(r"[a-z]{2,}[^suy']s")
_TIME = re.compile(r"\d\d?(?::\d\d)?[ap]m|\d\d?:\d\d")
_DATE = re.compile(r"\d\d?(?:st|nd|rd|th)|\d+[-/]\d\d?(?:[-/]\d\d+)?")
_AMOUNT = re.compile(r"(\d[\d.,]*)(?:-?[a-z]{1,7}|/\w+)?")
_TRIGGERS = {name: frozenset(words.split()) for name, (words, _) in patterns.ATTRIBUTES.items()}


@dataclass(frozen=True)
class Fact:
    text: str
    subject: Terms  # empty for the writer
    verb: str  # "be" for a copula; empty if none was found
    preposition: str  # the one that follows the verb
    terms: Terms  # all that it gives as so, with the subject and the values
    values: Mapping[str, Terms]  # numbers, days, names and the like, by kind
    attributes: Mapping[str, Terms]  # home, employer and the like, with their values
    ended: Terms  # what it says is over
    denied: Terms
    ended_attributes: Terms
    changes: bool  # it says that something changed
    hints: bool  # "now", "new"
    adds: bool  # "also", "another"
    is_passing: bool  # "this week", "visiting"
    ends_loosely: bool  # "left", "finished"
    is_of_today: bool
    is_past: bool  # told in the past tense
    is_long_ago: bool

    @property
    def mentioned(self) -> Terms:
        return self.terms | self.ended | self.denied

    @property
    def is_standing(self) -> bool:
        """Whether it tells how things are. What happened once stays true, whatever happens later."""
        is_change = self.changes or self.hints or bool(self.ended_attributes or (self.ended and not self.ends_loosely))
        return not self.is_long_ago and (not self.is_past or is_change or bool(self.attributes))

    @property
    def is_cued(self) -> bool:
        return self.changes or self.hints or bool(self.ended or self.ended_attributes)


def subjects_of(terms: Iterable[str]) -> Terms:
    """The broad subjects that these terms belong to, such as "car"."""
    return frozenset(subject for term in terms for subject in vocabulary.SUBJECTS_OF.get(term, ()))


@lru_cache(maxsize=20_000)
def _terms_of(word: str) -> tuple[str, ...]:
    if word in _NUMBERS:
        return (str(_NUMBERS[word]),)
    if amount := _AMOUNT.fullmatch(word):
        return (amount[1].replace(",", ""),)
    if "@" in word or not (word.replace("-", "").replace("/", "").isalpha() or word in (",", ":", "'s")):
        return (word[:64],)
    return tuple(vocabulary.SAME_AS.get(term, term) for term in query_terms(word) if term not in vocabulary.IDLE)


def terms_in(words: Iterable[str]) -> Terms:
    return frozenset(term for word in words for term in _terms_of(word))


def _kind_of(tokens: list[str], words: list[str], place: int) -> str | None:
    word = words[place]
    if word in vocabulary.KINDS_OF_VALUE:
        return vocabulary.KINDS_OF_VALUE[word]
    if word.isalpha() and word not in NUMBERS:
        return "name" if place and not tokens[place].islower() and words[place - 1] != ":" else None
    if word.replace("-", "").isalpha() and word not in NUMBERS:
        return None
    around = words[max(place - 1, 0) : place + 2]
    if _TIME.fullmatch(word) or around[-1] in ("am", "pm"):
        return "time"
    if _DATE.fullmatch(word) or any(vocabulary.KINDS_OF_VALUE.get(each) == "date" for each in around):
        return "date"
    return "number" if word in NUMBERS or _AMOUNT.fullmatch(word) else "code"


def _is_past_form(word: str) -> bool:
    return word in vocabulary.PAST_FORMS or (len(word) > 3 and word.endswith("ed") and not word.endswith("eed"))


def _verb_place(words: list[str]) -> int | None:
    """Where the subject ends. Many verbs are nouns too, so an auxiliary close behind one is trusted over it."""
    for place, word in enumerate(words[:12]):
        before, after = words[place - 1] if place else "", words[place + 1 : place + 3]
        if word in _WRITER or word in vocabulary.AUXILIARIES:
            return place
        if word == ":" and terms_in(words[:place]) and vocabulary.COPULAS.isdisjoint(words[place : place + 5]):
            return place
        if before in vocabulary.DETERMINERS or (not vocabulary.COPULAS.isdisjoint(after) and "it" not in after):
            continue
        if _is_past_form(word) or word == "longer" or (place and word in ("now", "goes", "teaches", "studies")):
            return place
        is_verb = word in vocabulary.VERBS or (place and word[-1] == "s" and word[:-1] in vocabulary.VERBS)
        if is_verb and (place or (after and after[0] in ("in", "at", "for", "a", "an", "the", "my", "to", "me"))):
            return place
        if word.endswith("ing") and _LEADS.issuperset(words[:place]) and after and not terms_in(after[:1]):
            return place
    # A verb that no list holds: "the key hangs by the door".
    for place in range(1, min(len(words) - 1, 6)):
        is_followed = words[place + 1] in vocabulary.PREPOSITIONS or words[place + 1] in vocabulary.DETERMINERS
        if is_followed and _THIRD_PERSON.fullmatch(words[place]) and words[place - 1] not in vocabulary.DETERMINERS:
            return place
    return None


def _taken(pattern: str, line: str) -> tuple[Terms, str]:
    """The terms within the reach of a pattern, and the line without them."""
    found: list[str] = []

    def take(match: re.Match[str]) -> str:
        found.extend(match["what"].split())
        return " ,"

    rest = compiled(pattern).sub(take, line)
    return terms_in(found), rest


def _asserted(line: str) -> str:
    doubt = compiled(patterns.UNASSERTED).search(line)
    if (future := compiled(patterns.FUTURE).search(line)) and not compiled(patterns.SETTLED).search(line):
        doubt = future if doubt is None or future.start() < doubt.start() else doubt
    return line[: doubt.start()].strip() if doubt else line


def _read(clause: Clause, line: str, previous: Fact | None, continues: bool) -> Fact | None:
    words = line.split()
    tokens = clause.tokens[: len(words)]
    place = _verb_place(words)
    kinds = [_kind_of(tokens, words, each) for each in range(len(words))]
    ends_at = place
    if ends_at is None:
        ends_at = next((each for each, kind in enumerate(kinds) if each and kind not in (None, "name")), len(words))
    head = words[:ends_at]
    head = ["," if word == ":" else word for word in head]
    if "," in head and terms_in(after_comma := head[len(head) - head[::-1].index(",") :]):
        head = after_comma
    elif head[-1:] == [","] and "my" not in head:
        head = []
    is_writer = place is not None and words[place] in _WRITER
    if not is_writer and any(word in _NOT_ABOUT_ANYTHING for word in head[:1] + head[-1:]):
        return None
    subject = frozenset() if is_writer else terms_in(head)
    if not is_writer and not subject and (any(word in _PRONOUNS for word in head) or (continues and not head)):
        if previous:
            subject = _referent(previous) if head else previous.subject
        elif "they" not in head:  # "They changed the gate code"
            return None
    predicate = words[ends_at + is_writer :]
    verbs = [word for word in predicate[:6] if word not in _LEADS and not word.endswith("ly")] or [""]
    is_perfect = verbs[0] in ("have", "has") and len(verbs) > 1 and (_is_past_form(verbs[1]) or verbs[1] == "been")
    verbs = verbs[is_perfect:]
    if len(verbs) > 1 and verbs[0] in ("am", "is", "are", "been") and verbs[1].endswith("ing"):
        verbs = verbs[1:]
    if verbs[0] in vocabulary.ALTERS and (altered := compiled(patterns.ALTERED).match(line, line.find(verbs[0]))):
        owner = (
            subject if altered["whose"] in ("his", "her", "their") and not subject.isdisjoint(vocabulary.PEOPLE) else ()
        )
        subject = terms_in(altered["what"].split()).union(owner) or subject
    is_copula = verbs[0] in vocabulary.COPULAS or verbs[0] == ":"
    verb = "" if place is None else "be" if is_copula else next(iter(_terms_of(verbs[0]) if verbs[0] else ()), verbs[0])

    changes = bool(compiled(patterns.CHANGES).search(line))
    no_more, rest = _taken(patterns.NO_MORE, compiled(patterns.WHEN_TOLD).sub("", line))
    ended, rest = _taken(patterns.ENDS, rest)
    if changes:
        left, rest = _taken(patterns.FROM, rest)
        ended |= left
    denied, rest = _taken(patterns.DENIES, rest)
    if (over := compiled(patterns.IS_OVER).search(line)) and " not " not in line[: over.start()]:
        ended = terms_in(head) | subject or ended
    if not no_more and " anymore" in line:  # "Jazz does nothing for me anymore"
        no_more = subject
    terms = terms_in(rest.split()) | subject
    values: dict[str, Terms] = {}
    for word, kind in zip(words[ends_at:], kinds[ends_at:], strict=True):
        if kind and (held := terms.intersection(_terms_of(word))):
            values[kind] = values.get(kind, frozenset()) | held
    names = values.get("name", frozenset())
    attributes = _attributes(rest, words, subject, names)
    ended_attributes = frozenset(
        name for name, shape in patterns.ATTRIBUTE_ENDS.items() if compiled(shape).search(line)
    )
    if verb == "be" and len(subject) == 1 and subject <= vocabulary.PARTNERS and names and names == terms - subject:
        subject, attributes = frozenset(), {"partner": names}  # "My girlfriend is Hannah"
    if (
        role := verb == "be"
        and len(head) <= 2
        and tokens[0].istitle()
        and subject.isdisjoint(vocabulary.SINGLE)
        and words[0] not in vocabulary.DETERMINERS
        and compiled(patterns.IS_THE).search(line)
    ):
        role_terms = terms_in(role["role"].split())
        if not role_terms.isdisjoint(vocabulary.SINGLE):  # "Raj is my new manager" is about the manager
            values["name"], subject = values.get("name", frozenset()) | subject, role_terms
    is_firm = changes or bool(attributes or ended_attributes or no_more)
    if not is_firm and compiled(patterns.CHATTER).search(line.partition(" now ,")[0]):
        return None
    # "It's a new journey" and "Good luck" state nothing that could be looked up.
    is_vague = place is None or head[-1:] in (["it"], ["they"], ["this"], ["there"]) or (not head and not is_writer)
    is_specific = values.keys() - {"name"} or (values and place is not None)
    names_someone = not terms.isdisjoint(vocabulary.PEOPLE) and place is not None  # whom "she" may stand for next
    is_continued = place is not None and not head and bool(continues or denied or " new " in line)
    if is_vague and not (names_someone or is_firm or is_specific or ended or is_continued):
        return None
    return Fact(
        clause.text,
        subject,
        verb,
        next((word for word in verbs[1:3] if word in vocabulary.PREPOSITIONS), ""),
        terms,
        values,
        attributes,
        ended | no_more,
        denied,
        ended_attributes,
        changes,
        hints=bool(compiled(patterns.HINTS).search(line)),
        adds=bool(compiled(patterns.ADDS).search(line)),
        is_passing=bool(compiled(patterns.PASSING).search(line)),
        ends_loosely=bool(ended and compiled(patterns.ENDS_LOOSELY).search(line)),
        is_of_today=bool(compiled(patterns.TODAY).search(line)),
        is_past=_is_past_form(verbs[0]) and not is_perfect and verbs[0] not in vocabulary.ARRANGES,
        is_long_ago=bool(compiled(patterns.LONG_AGO).search(line)) and " now" not in line,
    )


def _attributes(line: str, words: list[str], subject: Terms, names: Terms) -> dict[str, Terms]:
    found = {}
    for name, (_, shape) in patterns.ATTRIBUTES.items():
        match = None if _TRIGGERS[name].isdisjoint(words) else compiled(shape).search(line)
        if not (match and (value := terms_in(match["value"].split()))):
            continue
        is_described = match["value"].startswith((" a ", " an ", " the ", " my ")) and names.isdisjoint(value)
        is_no_place = subjects_of(value) - {"home"} or (is_described and "home" not in subjects_of(value))
        if name == "home" and is_no_place:  # "I moved to Linux"
            continue
        if name == "age" and subject and subject.isdisjoint(vocabulary.PEOPLE) and "old" not in words:
            continue
        found[name] = value & names or value
    return found


def _referent(previous: Fact) -> Terms:
    """What "he" or "it" stands for."""
    people = previous.terms & vocabulary.PEOPLE | previous.values.get("name", frozenset())
    return previous.subject or people or previous.terms - {previous.verb} or previous.ended


def _facts(text: str) -> Iterator[Fact]:
    previous = None
    for clauses in stated_sentences(text):
        lead = None
        for clause in clauses:
            whole = " ".join(clause.tokens[:_LONGEST_CLAUSE]).lower()
            line = _asserted(whole)
            is_cut_short = line != whole and len(terms_in(line.split())) < 3
            fact = _read(clause, line, previous, lead is not None) if line and not is_cut_short else None
            if fact and lead and not fact.hints:  # "Back in 2010, I moved"; "For this week, I work from home"
                fact = replace(fact, is_long_ago=fact.is_long_ago or (lead.is_long_ago and fact.is_past))
                if not lead.verb:
                    fact = replace(fact, is_passing=fact.is_passing or lead.is_passing, hints=lead.is_cued)
            if fact:
                lead = fact
            if fact and (fact.mentioned or fact.ended_attributes):
                previous = fact
                yield fact
            if whole.startswith(("if ", "unless ")):
                break


def read_facts(text: str) -> tuple[Fact, ...]:
    """Leaves out what the writer asks, wishes, plans, supposes or quotes."""
    return tuple(islice(_facts(text), _MOST_FACTS))
