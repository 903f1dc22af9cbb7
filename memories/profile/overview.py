"""All that “About me” and `GET /v1/profile` show: facts under headings, people, and running lists."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from django.utils import timezone

from accounts.access import Scope
from memories.profile.clauses import Clause
from memories.profile.facts import Entry, facts_of, with_history, without_repeats
from memories.profile.lists import RunningList, lists_of
from memories.profile.people import Person, people_of
from memories.statements.extraction import Kind

_HEADINGS = {
    (Kind.ATTRIBUTE, "name"): "Who you are",
    (Kind.ATTRIBUTE, "health"): "Health",
    (Kind.ATTRIBUTE, "home"): "Home",
    (Kind.ATTRIBUTE, "work"): "Work and study",
    (Kind.RELATION, "family"): "Family",
    (Kind.PREFERENCE, "taste"): "Tastes",
    (Kind.PREFERENCE, "instruction"): "How to answer you",
    (Kind.ATTRIBUTE, "other"): "More about you",
}
_OTHER = "Other things that you pinned"


@dataclass(frozen=True)
class Overview:
    groups: Sequence[tuple[str, Sequence[Entry]]]  # by heading; what is known of a person is under them instead
    people: Sequence[Person]
    lists: Sequence[RunningList]

    def entries(self) -> Iterator[Entry]:
        for _, own in self.groups:
            yield from own
        for person in self.people:
            yield from person.facts


def overview_of(scope: Scope, *, with_lists: bool = True) -> Overview:
    people = people_of(scope)
    placed = {clause.id for person in people for entry in person.facts for clause in entry.said}
    own = [each for each in facts_of(scope) if each.memory.pinned or not (each.id in placed or _is_nameless(each))]
    own.sort(key=lambda clause: not clause.memory.pinned)
    facts = without_repeats(own)
    traced = iter(with_history(scope, [*facts, *(entry for person in people for entry in person.facts)]))
    groups: dict[str, list[Entry]] = {heading: [] for heading in (*_HEADINGS.values(), _OTHER)}
    for entry in [next(traced) for _ in facts]:
        groups[_heading(entry.latest)].append(entry)
    return Overview(
        [(heading, entries) for heading, entries in groups.items() if entries],
        [replace(person, facts=[next(traced) for _ in person.facts]) for person in people],
        lists_of(scope) if with_lists else (),
    )


def _is_nameless(clause: Clause) -> bool:
    """It is about a relative, but only as "he" or "she"."""
    return clause.kind == Kind.RELATION and clause.subject in ("he", "she")


def _heading(clause: Clause) -> str:
    return next((heading for tags, heading in _HEADINGS.items() if tags == (clause.kind, clause.topic)), _OTHER)


def as_text(overview: Overview) -> str:
    """For a reader or a model. Each line is the user's own words."""
    sections = [(heading, [*map(_line, entries)]) for heading, entries in overview.groups]
    for person in overview.people:
        about = "not clear which one" if person.is_unclear else person.relation if person.name else ""
        sections.append((person.label + (f" ({about})" if about else ""), [*map(_line, person.facts)]))
    sections += [(f"The {each.name} list", [_flat(item.text) for item in each.items]) for each in overview.lists]
    return "\n\n".join("\n- ".join([f"{heading}:", *lines]) for heading, lines in sections)


def _line(entry: Entry) -> str:
    outdated = ", outdated but pinned" if entry.is_outdated else ", may have changed" if entry.is_in_doubt else ""
    later = f": later, “{_flat(entry.rival.text)}”" if entry.rival else ""
    return f"{_flat(entry.latest.text)} (since {timezone.localtime(entry.since):%Y-%m-%d}{outdated}{later})"


def _flat(text: str) -> str:
    return " ".join(text[:1200].split())
