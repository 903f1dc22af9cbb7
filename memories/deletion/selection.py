"""The one selection of what to forget, by words and by meaning together."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from accounts.access import Scope
from accounts.audience import Audience
from inference.encoder import current_encoder
from memories.changes import links
from memories.deletion import candidates, clauses, handlers, meaning
from memories.deletion.clauses import Cut, held_terms, is_question
from memories.deletion.leaks import among
from memories.deletion.meaning import Verdict
from memories.deletion.subjects import Subject
from memories.models import Memory, MemoryType, Pair, Statement
from memories.retrieval import pipeline
from memories.retrieval.question import read_question
from memories.selectors import LISTED_TYPES, Filters, field_conditions, find_memories, visible_memories
from memories.statements.extraction import Span, clauses_of
from nlp.passages import sentences
from nlp.terms import query_terms

_MAX_DOUBTFUL = 8
_MAX_CUTS = 300  # each is indexed again while the workspace is locked; older memories go whole
_SHORT = 600  # characters of a named memory, for others with its words to be sought
_FEW = 10  # named memories, for each of which those are sought

_FRAME = re.compile(
    r"(?i)^(?:(?:what(?:ever)?|everything|anything|all)(?: that)?(?: (?:i|we|you)\b[\w' ]{0,25}?)?"
    r"|(?:(?:all|the|my) )*(?:stuff|things?|notes?|memories)) (?:about|abt|regarding) "
)
_NEXT_SUBJECT = re.compile(r"(?i)\s+or\s+|,?\s+and\s+(?=(?:my|our|the|where|what)\s)")


@dataclass(frozen=True)
class Selection:
    ticked: Sequence[int]  # newest first
    doubtful: Sequence[int] = ()
    records: Sequence[str] = ()
    doubtful_records: Sequence[str] = ()
    cuts: Mapping[int, Cut] = field(default_factory=dict)  # for the memories that would lose only some clauses


def writable(scope: Scope) -> Scope:
    return replace(scope, grants=tuple(grant for grant in scope.grants if grant.can_write))


def select_named(scope: Scope, memory_ids: Sequence[int]) -> Selection:
    """Their other versions, and memories that say the same, are offered without a tick."""
    named = _rows(scope, memory_ids)
    for workspace_id in named.values_list("workspace", flat=True).distinct():
        scope.require_write(workspace_id)
    scope = writable(scope)
    sure, unsure = _other_versions(scope, set(memory_ids))
    for content in (
        named.filter(length__lte=_SHORT).values_list("content", flat=True) if len(memory_ids) <= _FEW else ()
    ):
        if len(query_terms(content)) > 1:
            unsure.update(find_memories(scope, Filters(q=content)).values_list("pk", flat=True)[:_MAX_DOUBTFUL])
    return Selection(list(dict.fromkeys(memory_ids)), _newest_first(scope, (sure | unsure).difference(memory_ids)))


def select(audience: Audience, filters: Filters, subject: str = "", workspace: str | None = None) -> Selection:
    """Someone else's workspace is reached only if it is named, or is the only one that the request covers."""
    scope = audience.scope.within(workspace)
    scope = scope if workspace or audience.workspace else scope.own_unless_named(None)
    for workspace_id in scope.workspace_ids:
        scope.require_write(workspace_id)
    subjects = [_subject(scope, _FRAME.sub("", each.strip())) for each in _NEXT_SUBJECT.split(subject) if each.strip()]
    if subjects:
        ticked, doubtful, cuts = _about_any(scope, filters, subjects)
    else:
        ticked, doubtful, cuts = _by_words(scope, filters), set(), {}
    reach = replace(audience, scope=scope, workspace=workspace or audience.workspace)
    filters = replace(filters, topic=" or ".join(each.topic for each in subjects))
    found = [handler.find_records(reach, filters, ticked) for handler in handlers.registry]
    in_part = {pk for each in found for pk in each.pages_in_part}
    others = [record_id for each in found for record_id in each.record_ids]
    is_sure = not any(each.is_clause for each in subjects)  # records are found by their words alone
    listed = _newest_first(scope, ticked - in_part), _newest_first(scope, (doubtful - ticked) | in_part)
    return Selection(*listed, others if is_sure else [], [] if is_sure else others, cuts)


def has_match(scope: Scope, text: str, workspace: str | None = None) -> bool:
    """Whether the user has stated something that would be ticked, or that is listed and shares a word with the text."""
    scope = writable(scope.within(workspace) if workspace else scope.own_unless_named(None))
    if not scope.grants:
        return False
    subject = _subject(scope, text)
    verdict = _about(scope, Filters(), subject)
    told = _rows(scope, verdict.ticked | verdict.doubtful).filter(indexed=True)
    return any(
        memory.pk in verdict.ticked or not subject.terms.isdisjoint(query_terms(part))
        for memory in told.exclude(role="assistant").exclude(type=MemoryType.SUMMARY).iterator(100)
        for part in [memory.content[start:end] for start, end in clauses_of(memory)] or sentences(memory.content)
        if not is_question(part)
    )


def _about_any(
    scope: Scope, filters: Filters, subjects: Sequence[Subject]
) -> tuple[set[int], set[int], dict[int, Cut]]:
    """The memories to tick, the doubtful ones, and what would be cut from those of either that tell other things."""
    verdicts = [_about(scope, filters, each) for each in subjects]
    ticked = {pk for each in verdicts for pk in each.ticked}
    doubtful = {pk for each in verdicts for pk in each.doubtful}
    found = defaultdict(list)
    for clause in (clause for each in verdicts for clause in each.clauses):
        found[clause.memory_id].append(clause.span)
    outdated = Statement.objects.filter(replaced_by__in=among(ticked)).exclude(memory__in=among(ticked))
    for pk, start, end in outdated.values_list("memory", "start", "end"):
        found[pk].append((start, end))
    cuts = _cuts(scope, subjects, {*ticked, *doubtful, *found}, found)
    sure, unsure = _other_versions(scope, ticked, cuts)
    ticked |= set(_within(_rows(scope, sure - cuts.keys()), filters).values_list("pk", flat=True))
    return ticked, doubtful | sure | unsure | found.keys(), cuts


def _cuts(
    scope: Scope, subjects: Sequence[Subject], memory_ids: set[int], found: Mapping[int, list[Span]]
) -> dict[int, Cut]:
    told = _rows(scope, memory_ids).filter(Q(role="user") | Q(role=None), indexed=True).order_by("-timestamp", "-pk")
    cuts = {}
    for memory in told[: 10 * _MAX_CUTS].iterator(100):
        if len(spans := clauses_of(memory)) > 1:
            on_it = [*found.get(memory.pk, ()), *(span for each in subjects for span in _worded(memory, spans, each))]
            cut = clauses.cut_of(memory, list(memory.statements.defer("vector")), on_it)
            if cut and not any(_holds(f"{cut.rest} {clauses.labels_of(memory)}", each.topic) for each in subjects):
                cuts[memory.pk] = cut
        if len(cuts) == _MAX_CUTS:
            break
    return cuts


def _worded(memory: Memory, spans: Sequence[Span], subject: Subject) -> list[Span]:
    """The clauses with all of the subject's words or, if the memory has these only scattered, with any."""
    held = {span: held_terms(memory.content[slice(*span)], subject.terms) for span in spans}
    whole = [span for span, terms in held.items() if terms and terms == subject.terms]
    return whole or [span for span, terms in held.items() if terms and _holds(memory.content, subject.topic)]


def _rows(scope: Scope, memory_ids: Collection[int]) -> QuerySet[Memory]:
    return visible_memories(scope).filter(pk__in=among(memory_ids))


def _newest_first(scope: Scope, memory_ids: set[int]) -> list[int]:
    return list(_rows(scope, memory_ids).order_by("-timestamp", "-pk").values_list("pk", flat=True))


def _within(memories: QuerySet[Memory], filters: Filters) -> QuerySet[Memory]:
    return memories.filter(field_conditions(filters), Q(type=filters.type) if filters.type else Q())


def _subject(scope: Scope, text: str) -> Subject:
    read = read_question(text, timezone.now().astimezone(scope.user.zone))
    words = [word for word in text.split() if {*query_terms(word)} & {*read.terms}]
    return Subject(text, text if read.period or not words else " ".join(words), current_encoder())


def _holds(content: str, words: str) -> bool:
    terms = set(query_terms(words))
    return terms <= set(query_terms(content)) if terms else words.lower() in content.lower()


def _by_words(scope: Scope, filters: Filters) -> set[int]:
    """Also messages that are only in a transcript, and so not in the index."""
    found: set[int] = set()
    for kind in [filters.type] if filters.type else MemoryType.values:
        found.update(find_memories(scope, replace(filters, type=kind)).values_list("pk", flat=True))
    unindexed = _within(visible_memories(scope).filter(indexed=False), filters).values_list("pk", "content")
    words = (filters.q or "", filters.topic or "")
    return found | {pk for pk, content in unindexed.iterator() if all(_holds(content, each) for each in words)}


def _about(scope: Scope, filters: Filters, subject: Subject) -> Verdict:
    worded = _by_words(scope, replace(filters, topic=subject.topic))
    kinds = [filters.type] if filters.type else [*LISTED_TYPES, MemoryType.PAGE]
    allowed = Q(*(Q(pk__in=find_memories(scope, replace(filters, type=kind))) for kind in kinds), _connector=Q.OR)
    told = _within(visible_memories(scope), filters).filter(allowed if filters.q else Q(), type__in=kinds, indexed=True)
    if not subject.is_in_latin_script:
        hits = pipeline.search(scope, pipeline.Search(subject.text, _MAX_DOUBTFUL)).hits
        related = told.filter(pk__in=[hit.memory.pk for hit in hits if hit.is_related])
        return Verdict(worded, set(related.values_list("pk", flat=True)) - worded)
    similar = list(candidates.with_similar_words(scope, told, subject).order_by("-pk").values_list("pk", flat=True))
    found = candidates.find(scope, told, subject, {*worded, *similar})
    # An order to remember follows the note that was saved from it.
    worded -= set(_rows(scope, worded).filter(indexed=False, sources__in=among(worded)).values_list("pk", flat=True))
    passing = _in_passing(scope, subject, worded)
    verdict = meaning.judge(subject, meaning.score(subject, found), worded - passing.keys())
    ticked = verdict.ticked | {pk for pk, is_meant in passing.items() if is_meant}
    misspelt = [] if ticked else similar[:_MAX_DOUBTFUL]
    return Verdict(ticked, verdict.doubtful.union(passing, misspelt) - ticked, verdict.clauses)


def _in_passing(scope: Scope, subject: Subject, worded: set[int]) -> dict[int, bool]:
    """Replies, and questions that are only in a transcript: whether each has the words in the subject's sense.

    They are too many to be judged by meaning, and the questions have no vectors.
    """
    rows = _rows(scope, worded if subject.has_a_sense else ()).filter(Q(indexed=False) | Q(role="assistant"))
    return {
        pk: subject.is_echoed_in(content) if role == "assistant" else subject.is_asked_in(content)
        for pk, role, content in rows.values_list("pk", "role", "content").iterator()
    }


def _other_versions(scope: Scope, memory_ids: set[int], in_part: Collection[int] = ()) -> tuple[set[int], set[int]]:
    """Those that surely are about the same, and those that may be.

    An edit may have taken the subject out, and what supersedes several facts may replace another of them.
    A version that also states other things is never sure, nor is one of a memory that is forgotten only `in_part`.
    """
    linked = visible_memories(scope).exclude(role="assistant").exclude(superseded_by=None)
    linked = linked.select_related("superseded_by")
    seen, newest, unsure = set(memory_ids), set(memory_ids), set[int]()
    while newest:
        earlier, later = (
            [(each, each.superseded_by) for each in linked.filter(side) if each.superseded_by]
            for side in (Q(superseded_by__in=among(newest)), Q(pk__in=among(newest)))
        )
        facts = _facts_in({each.pk for pair in (*earlier, *later) for each in pair})
        sure = set[int]()
        for version, chosen in earlier:
            says_more = facts[version.pk] > (facts[chosen.pk] if links.is_version(version, chosen) else 1)
            (unsure if says_more or chosen.pk in in_part else sure).add(version.pk)
        for chosen, version in later:
            is_rewritten = chosen.external_id and chosen.external_id == version.external_id
            is_changed = facts[chosen.pk] == 1 and not links.is_version(chosen, version)
            says_more = facts[version.pk] > (facts[chosen.pk] if is_rewritten else 1) or chosen.pk in in_part
            (sure if (is_rewritten or is_changed) and not says_more else unsure).add(version.pk)
        newest = sure - seen
        seen |= newest
    pairs = Pair.objects.exclude(state=Pair.State.DISMISSED)
    for side in ("older", "newer"):
        unsure.update(*pairs.filter(**{f"{side}__in": among(seen)}).values_list("older", "newer"))
    return seen - memory_ids, unsure - seen


def _facts_in(memory_ids: set[int]) -> dict[int, int]:
    """How many things each tells, and at least one."""
    counts = Statement.objects.filter(memory__in=among(memory_ids)).values_list("memory").annotate(Count("pk"))
    return dict.fromkeys(memory_ids, 1) | dict(counts)
