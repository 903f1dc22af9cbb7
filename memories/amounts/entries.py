"""Reads the amounts of one memory, each with the words that are about it. It makes no query."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from itertools import pairwise

from memories.amounts.roles import Role, roles_at
from memories.models import Memory, Statement
from memories.retrieval.statements import Match
from memories.statements.extraction import clauses_of, held_at
from nlp.amounts import CURRENCIES, MONEY, Amount, family, find_amounts, is_measure, is_money, unit_named
from nlp.english import MONTHS, NUMBERS, STOP_WORDS, WEEKDAYS
from nlp.terms import query_terms, words

Span = tuple[int, int]

SHORT = 500  # characters; a longer message is read only where a statement gives an amount
_MAX_AMOUNTS = 60  # of one memory
_TAGGED = 3.0  # the odds of a role are multiplied by this where the tagger of statements agrees
_SMALL = 12  # a bare number up to this is mostly an age, a time or a count
_TOPICS = {"logged": (Role.DONE, Role.INCOME, Role.REFUND, Role.CORRECTION), "goal": (Role.GOAL,)}
# Where the words about one amount end and those about the next begin, likeliest first.
_JOINTS = [re.compile(each) for each in (r"[.!?;]\s|\n", r" (?=(?:and|but|plus|then|\+) )", r", ", r"\s")]
_PHRASE_END = re.compile(r"[.!?;,]\s|\n| (?=(?:but|so|because|which|and (?:it|i)) )")
_LABEL = re.compile(r"^[^:\n]{1,40}: ", re.MULTILINE)  # of a record's field
_LINE = re.compile(r".+")
# As a label, they say only that a number follows.
_COLUMNS = frozenset(query_terms("amount price value sum subtotal debit credit charge payment expense spend money net"))
# They name no subject.
_FILLER = frozenset(
    query_terms(
        "oops whoops sorry actually meant mean make correction typo wait bad wrong turns tell lie scratch nope nah oh "
        "ok lol btw like another extra plus well today yesterday tonight morning afternoon evening night last later "
        "earlier day week month year daily weekly monthly spent paid cost came got managed hit reach want wanna trying "
        "hoping keep goal target budget limit cap aim total really finally checked receipt new half end hmm k bought "
        + " ".join([*WEEKDAYS, *MONTHS, *NUMBERS])
    )
)


@dataclass(eq=False)
class Entry:
    memory: Memory
    start: int  # of its number
    part: Span  # all that its memory says before the next amount takes over
    clause: Span
    match: Match | None  # None if the tagger saw no statement there
    amount: Amount
    roles: dict[Role, float]
    held_at: datetime
    terms: set[str]  # what its clause is about
    record: str = ""  # the other fields, if it is a record's "Amount: 12"
    denies: Amount | None = None
    goes_with: "Entry | None" = None  # what it refunds, or is more of
    was: Amount | None = None  # before it was corrected
    corrections: list["Entry"] = field(default_factory=list)
    doubts: list[Memory] = field(default_factory=list)  # later messages that may correct it

    @property
    def role(self) -> Role:
        return max(self.roles, key=self.roles.__getitem__)

    @property
    def text(self) -> str:
        return self.memory.content[slice(*self.clause)]

    @property
    def phrase(self) -> Span:
        """The few words around its number, such as "spent $4 on coffee"."""
        ends = [*_PHRASE_END.finditer(self.memory.content, *self.clause)]
        start = max((each.end() for each in ends if each.end() <= self.start), default=self.clause[0])
        end = min((each.start() for each in ends if each.start() > self.start), default=self.clause[1])
        return (start, end) if subject_words(self.memory.content[start:end], self.amount.unit) else self.clause

    @property
    def beside(self) -> str:
        """The words nearest to it that may name its subject."""
        return _LABEL.sub("", self.record) or self.memory.content[slice(*self.phrase)]

    def fits(self, other: "Entry") -> bool:
        """Whether both may measure the same thing."""
        return not (self.amount.unit and other.amount.unit) or family(self.amount.unit) == family(other.amount.unit)


def subject_words(text: str, unit: str) -> dict[str, str]:
    """By term, the words that say what an amount in that unit is about."""
    said = ((word, unit_named(word)) for word in words(text) if word.isalpha() and word not in STOP_WORDS)
    named = (word for word, own in said if own != unit and not (is_money(own) or is_measure(own)))
    return {term: word for word in named for term in query_terms(word) if term not in _FILLER}


def _clauses(memory: Memory, matches: Sequence[Match]) -> list[tuple[Span, Match | None]]:
    told = [each for each in matches if each.kind != Statement.Kind.SECRET]
    if len(memory.content) > SHORT:
        return [((each.start, each.end), each) for each in told if each.amount is not None]
    untold = [(a, b) for a, b in clauses_of(memory) if not any(each.start < b and a < each.end for each in matches)]
    found = [*(((each.start, each.end), each) for each in told), *((span, None) for span in untold)]
    return sorted(found, key=lambda each: each[0])


def _roles(text: str, start: int, amount: Amount, match: Match | None) -> dict[Role, float]:
    agreed = _TOPICS.get(match.topic, ()) if match else ()
    odds = {role: each * (_TAGGED if role in agreed else 1) for role, each in roles_at(text, start).items()}
    if amount.unit in CURRENCIES:
        odds[Role.NONE] = 0
    elif not (amount.unit or agreed) and amount.value <= _SMALL:
        odds[Role.NONE] *= _TAGGED
    return {role: each / sum(odds.values()) for role, each in odds.items()}


def _joint(text: str, first: Entry, second: Entry) -> int:
    if first.clause != second.clause:
        return first.clause[1]
    found = (joint.search(text, first.start, second.start) for joint in _JOINTS)
    return next((each.end() for each in found if each), second.start)


def _is_bare_field(entry: Entry) -> bool:
    text = entry.memory.content
    line = next(each[0] for each in _LINE.finditer(text) if each.end() > entry.start)
    return bool(_LABEL.match(line)) and subject_words(line, entry.amount.unit).keys() <= _COLUMNS


def _read_records(text: str, entries: Sequence[Entry]) -> None:
    """In "Petrol", "Amount: £60", the subject is in the lines that give no other sum of money."""
    bare = [each for each in entries if _is_bare_field(each)]
    taken = [each.start for each in entries if each in bare or is_money(each.amount.unit)]
    for entry in bare:
        lines = _LINE.finditer(text, *(entry.part if len(bare) > 1 else (0, len(text))))
        entry.record = "\n".join(each[0] for each in lines if not any(each.start() <= at < each.end() for at in taken))


def entries_of(memory: Memory, matches: Sequence[Match], nouns: Collection[str], zone: tzinfo | None) -> list[Entry]:
    """In the order of the text. `nouns` are the units that are asked about."""
    if len(memory.content) <= SHORT and not find_amounts(memory.content, nouns):
        return []
    text, said = memory.content, memory.timestamp.astimezone(zone)
    found = []
    for (start, end), match in _clauses(memory, matches):
        for at, amount in find_amounts(text[start:end], nouns)[:_MAX_AMOUNTS]:
            when = match.held_at if match else held_at(text[start:end], said)
            roles = _roles(text, start + at, amount, match)
            whole = (0, len(text)) if len(text) <= SHORT else (start, end)
            found.append(Entry(memory, start + at, whole, (start, end), match, amount, roles, when, set()))
    for denied in [each for each in found if each.role == Role.DENIED]:
        found.remove(denied)
        if rest := [each for each in found if each.role != Role.NONE]:
            min(rest, key=lambda each: abs(each.start - denied.start)).denies = denied.amount
    for first, second in pairwise(each for each in found if each.role != Role.NONE):
        if first.fits(second):
            joint = _joint(text, first, second)
            first.part, second.part = (first.part[0], joint), (max(joint, second.part[0]), second.part[1])
    if len(text) <= SHORT:
        _read_records(text, found)
    for each in found:
        each.clause = max(each.clause[0], each.part[0]), min(each.clause[1], each.part[1])
        each.terms = set(subject_words(each.record or each.text, each.amount.unit))
        each.terms.update(query_terms(each.match.other_words) if each.match else ())
    return found


def in_unit_of(entry: Entry, earlier: Entry) -> Amount:
    """The amount of an entry that goes on from another, as "another 20" and "make that 8k" do."""
    value, unit = entry.amount.value, entry.amount.unit
    if earlier.amount.unit == "km" and not unit and re.match(r"[\d.]+k\b", entry.memory.content[entry.start :]):
        value /= 1000
    return Amount(value, earlier.amount.unit or unit if unit in ("", MONEY) else unit)
