"""The people in the user's life, read from the statements about them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from django.db.models import Q

from accounts.access import Scope
from memories.profile.clauses import NOTE_KEY, Clause, Note, clause_of, newest_first, notes_of, own_statements
from memories.profile.facts import Entry, without_repeats
from memories.profile.names import name_probability
from memories.statements.extraction import Kind
from nlp import relations
from nlp.people import FAMILY
from nlp.relations import TITLES, same_relation

_MAX_LASTING, _MAX_EVENTS, _MAX_NOTES = 800, 400, 500  # the newest
_MIN_WEIGHT = 0.5  # less than for a fact, since it must also name someone
_LIKELY_NAME = 0.4
_PRONOUNS = frozenset("he she hes shes his her".split())
_INTRODUCTION = re.compile(r"(?P<name>.{1,100}?) is my (?P<relation>.{1,100}?)\.?")
_DETAIL = re.compile(r"About (?:my (?P<only>[^:]+)|(?P<name>[^:]+?)(?:, my (?P<relation>[^:]+))?): (?P<text>.+)", re.S)


@dataclass(frozen=True)
class Person:
    name: str  # empty if only the relation is known
    relation: str  # as the user put it: "sister", "Gareth's brother", "from run club"; or empty
    facts: Sequence[Entry]  # lasting ones first, each kind newest first
    is_unclear: bool = False  # these facts are about one of several people of this name or relation

    @property
    def label(self) -> str:
        return self.name or self.relation[:1].upper() + self.relation[1:]


@dataclass(frozen=True)
class _Who:
    name: str = ""  # in lower case
    relation: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return self.name, "" if self.name and self.relation in relations.VAGUE else same_relation(self.relation)


def note_about(name: str, relation: str, text: str) -> str:
    """The text of a note that `people_of` reads back. With no `text`, it needs both the name and the relation."""
    name, relation = (" ".join(each.replace(":", " ").split()) for each in (name, relation))
    relation = re.sub(r"(?i)^(?:my|our) ", "", relation)
    if not text:
        return f"{name} is my {relation}."
    return f"About {', '.join(filter(None, [name, relation and f'my {relation}']))}: {text}"


def people_of(scope: Scope) -> list[Person]:
    """Family first, then those of whom most is known. Namesakes with different relations are different people."""
    statements = own_statements(scope).filter(weight__gte=_MIN_WEIGHT).exclude(memory__metadata__has_key=NOTE_KEY)
    lasting = statements.filter(kind=Kind.RELATION)[:_MAX_LASTING]
    events = statements.filter(~Q(subject=""), kind=Kind.EVENT)[:_MAX_EVENTS]
    noted = list(_noted(scope))
    clauses = newest_first(map(clause_of, [*lasting, *events]))
    groups = _grouped([*noted, *_Reader(clauses, [who for _, who in noted]).mentions()])
    people = [person for key, said in groups.items() if (person := _person(key, said, groups))]
    return sorted(people, key=lambda each: (FAMILY.isdisjoint(each.relation.split()), -len(each.facts), each.label))


def _noted(scope: Scope) -> Iterator[tuple[Clause, _Who]]:
    for note in notes_of(scope, Note.PERSON).filter(exclusions=None)[:_MAX_NOTES]:
        if found := _DETAIL.fullmatch(note.content) or _INTRODUCTION.fullmatch(note.content):
            parts = found.groupdict("")
            start = found.start("text") if "text" in parts else 0
            who = _Who(parts["name"].lower(), parts["relation"] or parts.get("only", ""))
            yield Clause(note, start, len(note.content), note.timestamp, Kind.RELATION, "other"), who


class _Reader:
    """Finds who each clause is about. A statement's subject is only a hint, since it was read with no other text."""

    def __init__(self, clauses: Sequence[Clause], known: Sequence[_Who]) -> None:
        self._clauses = clauses
        # An unusual name shows by being talked about more than once.
        alone = Counter(each.subject for each in clauses if each.kind == Kind.RELATION and each.subject.isalpha())
        self._names = {name for name, count in alone.items() if count > 1} - _PRONOUNS | {who.name for who in known}
        self._names = {name for name in self._names if name and relations.may_be_name(name)}

    def mentions(self) -> Iterator[tuple[Clause, _Who]]:
        tokens = [relations.tokens_of(clause.text) for clause in self._clauses]
        found = [self._introduced(clause, own) for clause, own in zip(self._clauses, tokens, strict=True)]
        self._names |= {who.name for who in found if who and who.name}
        last: dict[int, _Who] = {}
        for clause, own, who in zip(self._clauses, tokens, found, strict=True):
            if not who and clause.subject.partition(" ")[0] not in _PRONOUNS:
                who = self._known(clause, own)
            if who := who or (last.get(clause.memory.pk) if clause.subject else None):
                last[clause.memory.pk] = who
                yield clause, _Who(self._without_possessive(who.name), who.relation)
                if clause.kind == Kind.RELATION:  # "Moss retired, so I see Dr Amin now" is about both
                    titled = (self._named(clause, own, at) for at in range(len(own)) if _is_title(own, at))
                    yield from ((clause, other) for other in set(titled) if other.name != who.name)

    def _is_name(self, word: str) -> bool:
        return word.lower() in self._names or name_probability(word) >= _LIKELY_NAME

    def _without_possessive(self, name: str) -> str:
        return name[:-1] if name.endswith("s") and name[:-1] in self._names else name

    def _introduced(self, clause: Clause, tokens: Sequence[str]) -> _Who | None:
        """The first person whom the clause names by its subject, a title or a relation."""
        hints, is_lasting = clause.subject.split(), clause.kind == Kind.RELATION
        if hints and hints[0] in _PRONOUNS:
            return None
        for at, word in enumerate(tokens):
            after = [each.lower() for each in tokens[at + 1 : at + 3] if each != ","][:1]
            if _is_title(tokens, at):
                return self._named(clause, tokens, at)
            if (relation := relations.relation_word(word)) and (is_lasting or relation in hints):
                if any(map(relations.relation_word, after)) or (after == ["s"] and _is_relation(tokens, at + 2)):
                    continue  # "my sister's husband"
                whose = relations.relation_at(tokens, at, self._is_name)
                if (place := relations.name_after(tokens, at, self._is_name)) is not None:
                    name = _name_at(tokens, place)
                    is_possessive = _is_owner(tokens, place) and name.endswith("s") and self._is_name(name[:-1])
                    return _Who(name[:-1] if is_possessive else name, whose)
                if relation in hints and relation not in relations.VAGUE and relations.is_own(tokens, at):
                    return _Who(self._named_before(tokens, at), whose)
            elif relations.may_be_name(word) and not _is_owner(tokens, at):
                is_hinted = word.lower() in hints or (is_lasting and after in (["my"], ["our"], ["next"]))
                if is_hinted and self._is_name(word):
                    return self._named(clause, tokens, at)
        return None

    def _named_before(self, tokens: Sequence[str], at: int) -> str:
        """As in "That was Ann on the phone, she is the wife"."""
        if not any(a.lower() in _PRONOUNS and b in ("is", "was", "s") for a, b in pairwise(tokens[:at])):
            return ""
        capitals = (n for n, word in enumerate(tokens[:at]) if word.istitle() and relations.may_be_name(word))
        return next((_name_at(tokens, n) for n in capitals if self._is_name(tokens[n])), "")

    def _known(self, clause: Clause, tokens: Sequence[str]) -> _Who | None:
        """The first name that other clauses have introduced."""
        for at, word in enumerate(tokens):
            if self._without_possessive(word.lower()) in self._names and relations.may_be_name(word):
                return self._named(clause, tokens, at)
        return None

    def _named(self, clause: Clause, tokens: Sequence[str], at: int) -> _Who:
        name = _name_at(tokens, at)
        last, is_free = at + name.count(" "), clause.kind == Kind.RELATION
        return _Who(name, relations.description_after(tokens, last, self._is_name, is_free=is_free))


def _is_relation(tokens: Sequence[str], at: int) -> bool:
    return at < len(tokens) and bool(relations.relation_word(tokens[at]))


def _is_title(tokens: Sequence[str], at: int) -> bool:
    is_title = tokens[at].lower() in TITLES and tokens[at] != "miss"  # which is as often a verb
    return is_title and at + 1 < len(tokens) and relations.may_be_name(tokens[at + 1])


def _is_owner(tokens: Sequence[str], at: int) -> bool:
    """As in "Gareth's brother", or "gareths brother"."""
    if list(tokens[at + 1 : at + 2]) == ["s"]:
        return _is_relation(tokens, at + 2)
    return tokens[at].endswith("s") and _is_relation(tokens, at + 1)


def _name_at(tokens: Sequence[str], at: int) -> str:
    """With its title, or with a surname that capitals show."""
    first, second = [*tokens[at : at + 2], ""][:2]
    has_surname = first.istitle() and second.istitle() and relations.may_be_name(second)
    return (f"{first} {second}" if first.lower() in TITLES or has_surname else first).strip().lower()


_Groups = Mapping[tuple[str, str], list[tuple[Clause, _Who]]]


def _grouped(mentions: Sequence[tuple[Clause, _Who]]) -> _Groups:
    """By name and relation. A mention with only one of them joins the one person whom it can mean."""
    groups: dict[tuple[str, str], list[tuple[Clause, _Who]]] = defaultdict(list)
    fitting: dict[tuple[str, str], set[tuple[str, str]]] = defaultdict(set)
    chats: dict[tuple[str, str], set[int | None]] = defaultdict(set)
    for clause, who in mentions:
        name, relation = key = who.key
        chats[key].add(clause.memory.conversation_id or -clause.memory.pk)
        if " " in name:  # "Feldman" for "Dr Feldman", and "Jo" for "Jo Marsh"
            fitting[name.split()[name.split()[0] in TITLES], ""].add(key)
        if name and relation:
            fitting[name, ""].add(key)
            fitting["", relation].add(key)
    for clause, who in mentions:
        keys = fitting.get(who.key, set())
        related = {name for name, relation in keys if relation}
        keys = {key for key in keys if key[1] or key[0] not in related}
        nearby = {key for key in keys if (clause.memory.conversation_id or -clause.memory.pk) in chats[key]}
        keys = nearby or (set() if who.key[1] in relations.MANY else keys)
        groups[next(iter(keys)) if len(keys) == 1 else who.key].append((clause, who))
    return groups


def _person(key: tuple[str, str], said: Sequence[tuple[Clause, _Who]], groups: _Groups) -> Person | None:
    """None for someone who only turned up in one event, and for "a friend" with no name."""
    name, relation = key
    lasting = newest_first(clause for clause, _ in said if clause.kind == Kind.RELATION)
    events = newest_first(clause for clause, _ in said if clause.kind != Kind.RELATION)
    is_noted = any(NOTE_KEY in clause.memory.metadata for clause in lasting)
    if not (lasting or all(key) or len(events) > 1) or (relation in relations.MANY and not (name or is_noted)):
        return None
    worded = next((who.relation for _, who in said if who.relation and same_relation(who.relation) == relation), "")
    is_unclear = not all(key) and any(all(other) and (other[0] == name or other[1] == relation) for other in groups)
    return Person(name.title(), worded if relation else "", without_repeats([*lasting, *events]), is_unclear)
