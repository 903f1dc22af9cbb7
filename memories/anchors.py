"""Anchors: what the user said about themself, or pinned. They are included in every prompt."""

import re
from collections import defaultdict
from copy import copy
from dataclasses import dataclass

from django.db import connection

from accounts.access import Scope
from inference.tokens import estimate_tokens, truncate_middle
from memories.changes.classifier import verdicts
from memories.documents import is_first_hand
from memories.models import Memory, Pair
from nlp.facts import read_facts
from nlp.identity import Kind, identity_sentences
from nlp.terms import words

_MAX_ANCHORS = 200  # the newest; far more than any budget holds
_MAX_PINNED_CHARS = 1200  # characters
_KINDS = list(Kind)
_LOOSE_END = re.compile(r"^(?:[\s,;:.!—–-]|(?:and|but|so)\b)+|(?:[\s,;:—–-]|\b(?:and|but|so|because|since))+$")


@dataclass(frozen=True)
class Anchor:
    memory: Memory
    text: str  # verbatim: the whole of a short memory, or its sentences about the user
    kinds: frozenset[Kind]  # empty for a pinned memory that states no identity fact


# Parsing 200 anchors takes most of a second, so each is cached until its row or a successor's row changes.
# PostgreSQL changes a row's xmin with every update.
_VERSIONS = """
    SELECT id, xmin::text, CASE WHEN superseded_by_id IS NOT NULL THEN (
        SELECT string_agg(later.xmin::text, ',' ORDER BY later.id) FROM memories_memory later WHERE later.id = ANY(
            m.superseded_by_id
            || ARRAY(SELECT newer_id FROM memories_pair WHERE older_id = m.id AND state = 'confirmed')
        )
    ) END
    FROM memories_memory m WHERE anchor AND owner_id = %s AND workspace_id = ANY(%s)
    ORDER BY pinned DESC, timestamp DESC, id DESC LIMIT %s
"""
_MAX_CACHED_USERS = 200
_cache: dict[int, dict[tuple, tuple[tuple[str, ...], Anchor] | None]] = {}


def is_anchor(memory: Memory) -> bool:
    """For a memory written by its workspace's owner. If it has a speaker, "I" may be someone else."""
    return is_first_hand(memory) and not memory.speaker and bool(identity_sentences(memory.content))


def _read(memory: Memory) -> Anchor:
    found = [] if memory.pinned else identity_sentences(memory.content)
    text = " ".join(sentence for sentence, _ in found) or truncate_middle(
        memory.content, _MAX_PINNED_CHARS // 2, " […] "
    )
    return Anchor(memory, text.strip(), frozenset(kind for _, kinds in found for kind in kinds))


def _without_outdated(anchor: Anchor, later: list[str]) -> Anchor | None:
    """Remove the clauses that later memories replaced. For a manual link, remove the clauses of the same kind."""
    facts = read_facts(anchor.text)
    outdated = []
    for text in later:
        found = verdicts(facts, read_facts(text))
        replaced = [each.fact.text for each in found if each.is_sure] or [each.fact.text for each in found[:1]]
        kinds = {kind for _, kinds in identity_sentences(text) for kind in kinds}
        alike = [fact.text for fact in facts if any(kinds & own for _, own in identity_sentences(fact.text))]
        is_elsewhere = not (replaced or alike) and verdicts(read_facts(anchor.memory.content), read_facts(text))
        outdated += replaced or alike or ([] if is_elsewhere else [anchor.text])
    pieces = re.split("|".join(map(re.escape, outdated)), anchor.text) if outdated else [anchor.text]
    text = " … ".join(filter(None, (_LOOSE_END.sub("", piece) for piece in pieces)))
    memory = copy(anchor.memory)
    memory.superseded_by_id = None  # the remaining text is current, and must not be marked as outdated
    return Anchor(memory, text, anchor.kinds) if text else None


def _current(anchors: list[Anchor]) -> list[Anchor]:
    """A pinned anchor is kept whole, and is shown as outdated."""
    successors = {each.memory.pk: each.memory.superseded_by_id for each in anchors if not each.memory.pinned}
    if not (successors := {pk: successor for pk, successor in successors.items() if successor}):
        return anchors
    confirmed = Pair.objects.filter(older__in=successors, kind=Pair.Kind.CONTRADICTION, state=Pair.State.CONFIRMED)
    links = {*successors.items(), *confirmed.values_list("older_id", "newer_id")}
    texts = dict(Memory.objects.filter(pk__in=[newer for _, newer in links]).values_list("pk", "content"))
    later: dict[int, list[str]] = defaultdict(list)
    for older, newer in links:
        later[older] += [texts[newer]] if newer in texts else []
    kept = (_without_outdated(each, later[each.memory.pk]) if later[each.memory.pk] else each for each in anchors)
    return [anchor for anchor in kept if anchor]


def anchors_of(scope: Scope) -> list[Anchor]:
    """Newest first, without duplicates. Only from the user's own workspaces, since a shared one describes its owner."""
    own = [grant.workspace_id for grant in scope.grants if grant.owner_id == scope.user.pk]
    with connection.cursor() as cursor:
        cursor.execute(_VERSIONS, [scope.user.pk, own, _MAX_ANCHORS])
        versions = cursor.fetchall()
    kept = _cache.get(scope.user.pk, {})
    parsed = {version: kept[version] for version in versions if version in kept}
    if unread := {version[0]: version for version in versions if version not in kept}:
        parsed |= dict.fromkeys(unread.values())
        for anchor in _current([*map(_read, Memory.objects.filter(pk__in=unread))]):
            parsed[unread[anchor.memory.pk]] = (tuple(words(anchor.text)), anchor)
        if len(_cache) >= _MAX_CACHED_USERS:
            _cache.clear()
        if not connection.in_atomic_block:  # within a transaction, a row can change again and keep its xmin
            _cache[scope.user.pk] = parsed
    distinct = dict(filter(None, (parsed[version] for version in reversed(versions))))
    return sorted(distinct.values(), key=lambda anchor: (anchor.memory.timestamp, anchor.memory.pk), reverse=True)


def drop_readings() -> None:
    """A stale reading is never served, but forgotten text should not linger."""
    _cache.clear()


def within_budget(anchors: list[Anchor], tokens: int) -> list[Anchor]:
    """Fit anchors to a budget: pinned ones first, then round-robin over the kinds, newest first."""
    seen = dict.fromkeys(_KINDS, 0)
    ranks = {}
    for anchor in anchors:
        ranks[anchor] = min(((seen[kind], _KINDS.index(kind)) for kind in anchor.kinds), default=(-1, 0))
        for kind in anchor.kinds - {Kind.HEALTH}:  # an old allergy matters as much as a new one
            seen[kind] += 1
    kept = set()
    for anchor in sorted(anchors, key=ranks.__getitem__):
        if (cost := estimate_tokens(anchor.text) + 8) <= tokens:
            kept.add(anchor)
            tokens -= cost
    return [anchor for anchor in anchors if anchor in kept]
