"""Answers "What do you know about me?" from the current profile, as the page About me shows it."""

from collections.abc import Sequence
from copy import copy
from itertools import zip_longest

from memories.profile.facts import Entry
from memories.profile.overview import overview_of
from memories.retrieval.pipeline import Hit
from routing import formatting, prompts
from routing.context.types import Material
from routing.types import Context

_TOKENS = 1200
_MAX_OF_A_PERSON = 2
_MORE = "There is more under My memory, in About me."


def gather(context: Context) -> Material | None:
    """None if nothing is known. Every heading gets its newest fact before any gets a second."""
    overview = overview_of(context.profile, with_lists=False)
    people = [entry for person in overview.people for entry in person.facts[:_MAX_OF_A_PERSON]]
    groups = {heading: _hits(entries) for heading, entries in (*overview.groups, ("People", people)) if entries}
    in_turn = [hit for rank in zip_longest(*groups.values()) for hit in rank if hit]
    if not (kept := prompts.within_budget(context, in_turn, min(_TOKENS, context.policy.context_tokens))):
        return None
    sections = [
        "\n".join([f"**{heading}**", *(f"- {formatting.quote(context, hit)}" for hit in shown)])
        for heading, hits in groups.items()
        if (shown := [hit for hit in hits if hit in kept])
    ]
    is_partial = len(kept) < len(in_turn)
    digest = "\n\n".join([*sections, *[_MORE] * is_partial])
    return Material(kept, kept, 1.0, is_partial=is_partial, asks_for_memory=True, digest=digest)


def _hits(entries: Sequence[Entry]) -> list[Hit]:
    hits = []
    for entry in entries:
        memory = copy(entry.latest.memory)
        memory.superseded_by_id = memory.superseded_by_id if entry.is_outdated else None  # this part of it is current
        hits.append(Hit(memory, formatting.one_line(entry.latest.text)[:1200]))
    return hits
