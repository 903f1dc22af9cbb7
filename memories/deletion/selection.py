"""The one selection of what to forget, by words and by meaning together."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.functions import Left
from django.utils import timezone
from rapidfuzz import fuzz, process

from accounts.access import Scope
from accounts.audience import Audience
from memories.changes import links
from memories.deletion import handlers, meaning
from memories.deletion.leaks import among
from memories.deletion.meaning import Match, Subject
from memories.metadata import metadata_matches
from memories.models import Memory, MemoryType, Pair
from memories.retrieval import pipeline
from memories.retrieval.question import read_question
from memories.selectors import LISTED_TYPES, Filters, find_memories, visible_memories
from nlp.facts import read_facts
from nlp.passages import sentences
from nlp.terms import query_terms

# In the log-odds of `meaning.score`.
_TICKED, _TICKED_ALONE, _LISTED, _LISTED_ALONE = 0.0, -1.75, -1.5, -4.0
_LEAD = 1.0  # over the next best, for a weak match to be ticked where there is no other
_MARGIN = 2.5  # behind the best match by meaning, from which one is doubtful
_MAX_DOUBTFUL, _MIN_DOUBTFUL = 8, 3  # the latter where all are long shots
_SEARCHED, _SHARING_A_WORD, _NEWEST = 100, 100, 600  # memories that are read for their meaning
_READ = 600  # characters of each, unless search found a passage
_MISSPELT = 80  # of 100
_FEW = 10  # named memories, for each of which others with its words are sought

_FRAME = re.compile(
    r"(?i)^(?:(?:what(?:ever)?|everything|anything|all)(?: that)?(?: (?:i|we|you)\b[\w' ]{0,25}?)?"
    r"|(?:(?:all|the|my) )*(?:stuff|things?|notes?|memories)) (?:about|abt|regarding) "
)
_NEXT_SUBJECT = re.compile(r"(?i)\s+or\s+|,?\s+and\s+(?=(?:my|our|the|where|what)\s)")
_QUESTION = re.compile(
    r"(?i)[?？؟]\W*$|^\W*(?:(?:and|so|ok|hey|hi|please|pls|btw)\W+)*"
    r"(?:(?:wh(?:at|ere|en|o|y)|how)(?:'?s)?\b(?! (?:i|we)\b)|"
    r"which\b|(?:am|is|are|was|were|do|does|did|have|has|can|could|should|would|will) (?:i|we|you|u|my|there)\b|"
    r"(?:tell|remind|show|give) me\b)"
)
_CLAUSE_END = re.compile(r"(?i)[,;] | (?:and|but) ")


@dataclass(frozen=True)
class Selection:
    ticked: Sequence[int]  # newest first
    doubtful: Sequence[int] = ()
    records: Sequence[str] = ()
    doubtful_records: Sequence[str] = ()


def writable(scope: Scope) -> Scope:
    return replace(scope, grants=tuple(grant for grant in scope.grants if grant.can_write))


def select_named(scope: Scope, memory_ids: Sequence[int]) -> Selection:
    """Their other versions, and memories that say the same, are offered without a tick."""
    named = _rows(scope, memory_ids)
    for workspace_id in named.values_list("workspace", flat=True).distinct():
        scope.require_write(workspace_id)
    scope = writable(scope)
    sure, unsure = _other_versions(scope, set(memory_ids))
    for content in named.filter(length__lte=_READ).values_list("content", flat=True) if len(memory_ids) <= _FEW else ():
        if len(query_terms(content)) > 1:
            unsure.update(find_memories(scope, Filters(q=content)).values_list("pk", flat=True)[:_MAX_DOUBTFUL])
    return Selection(list(dict.fromkeys(memory_ids)), _newest_first(scope, (sure | unsure).difference(memory_ids)))


def select(audience: Audience, filters: Filters, subject: str = "", workspace: str | None = None) -> Selection:
    """Someone else's workspace is reached only if it is named, or is the only one that the request covers."""
    scope = audience.scope.within(workspace)
    scope = scope if workspace or audience.workspace else scope.own_unless_named(None)
    for workspace_id in scope.workspace_ids:
        scope.require_write(workspace_id)
    subjects = [Subject(_FRAME.sub("", each.strip())) for each in _NEXT_SUBJECT.split(subject) if each.strip()]
    ticked, doubtful = _about_any(scope, filters, subjects) if subjects else (_by_words(scope, filters), set[int]())
    reach = replace(audience, scope=scope, workspace=workspace or audience.workspace)
    filters = replace(filters, topic=" or ".join(_topic(scope, each) for each in subjects))
    found = [handler.find_records(reach, filters, ticked) for handler in handlers.registry]
    in_part = {pk for each in found for pk in each.pages_in_part}
    others = [record_id for each in found for record_id in each.record_ids]
    is_sure = not any(each.is_clause for each in subjects)  # records are found by their words alone
    listed = _newest_first(scope, ticked - in_part), _newest_first(scope, (doubtful - ticked) | in_part)
    return Selection(*listed, others if is_sure else [], [] if is_sure else others)


def has_match(scope: Scope, text: str, workspace: str | None = None) -> bool:
    """Whether the user has stated something that would be ticked, or that is listed and shares a word with the text."""
    scope = writable(scope.within(workspace) if workspace else scope.own_unless_named(None))
    if not scope.grants:
        return False
    ticked, doubtful = _about(scope, Filters(), Subject(text))
    terms = set(query_terms(text))
    return any(
        pk in ticked or not terms.isdisjoint(query_terms(content))
        for pk, content in _statements(scope, ticked | doubtful)
    )


def _statements(scope: Scope, memory_ids: set[int]) -> Iterator[tuple[int, str]]:
    """Ids and texts, without the questions, replies and summaries, which only refer to a fact."""
    told = _rows(scope, memory_ids).filter(indexed=True).exclude(role="assistant").exclude(type=MemoryType.SUMMARY)
    for pk, content in told.values_list("pk", "content").iterator():
        if stated := [each for each in sentences(content) if not _QUESTION.search(each) or read_facts(each)]:
            yield pk, " ".join(stated)


def _about_any(scope: Scope, filters: Filters, subjects: Sequence[Subject]) -> tuple[set[int], set[int]]:
    ticked, doubtful = set[int](), set[int]()
    for subject in subjects:
        sure, unsure = _about(scope, filters, subject)
        ticked, doubtful = ticked | sure, doubtful | unsure
    sure, unsure = _other_versions(scope, ticked)
    return ticked.union(_within(_rows(scope, sure), filters).values_list("pk", flat=True)), doubtful | sure | unsure


def _rows(scope: Scope, memory_ids: Sequence[int] | set[int]) -> QuerySet[Memory]:
    return visible_memories(scope).filter(pk__in=among(memory_ids))


def _newest_first(scope: Scope, memory_ids: set[int]) -> list[int]:
    return list(_rows(scope, memory_ids).order_by("-timestamp", "-pk").values_list("pk", flat=True))


def _within(memories: QuerySet[Memory], filters: Filters) -> QuerySet[Memory]:
    wanted = {"type": filters.type, "timestamp__gte": filters.date_from, "timestamp__lte": filters.date_to}
    tagged = metadata_matches(filters.metadata or {})
    return memories.filter(tagged, **{name: value for name, value in wanted.items() if value})


def _topic(scope: Scope, subject: Subject) -> str:
    """Without words that only frame it."""
    read = read_question(subject.text, timezone.now().astimezone(scope.user.zone))
    words = [word for word in subject.text.split() if {*query_terms(word)} & {*read.terms}]
    return subject.text if read.period or not words else " ".join(words)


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


def _about(scope: Scope, filters: Filters, subject: Subject) -> tuple[set[int], set[int]]:
    """The memories to tick, and the doubtful ones."""
    topic = _topic(scope, subject)
    worded = _by_words(scope, replace(filters, topic=topic))
    texts, related = _candidates(scope, filters, subject)
    if not meaning.can_judge(subject):
        return worded, set([pk for pk in related if pk not in worded][:_MAX_DOUBTFUL])
    holding = _sentences_with(scope, subject, topic, worded)
    matches = _score(subject, {pk: text for pk, text in texts.items() if pk not in worded})
    sure = worded - _other_senses(scope, subject, worded, holding)
    # A question resembles the subject more than its answer does, so statements are ranked without the questions.
    stated = {pk: match for pk, match in matches.items() if not _QUESTION.search(match.sentence)}
    meant = _meant(subject, topic, stated, is_alone=not any(_statements(scope, sure)))
    meant |= _meant(subject, topic, matches, is_alone=not (sure or meant)) - stated.keys()
    if subject.is_name(texts[pk] for pk in worded & texts.keys()) or (subject.is_capitalised and not worded):
        meant = set()
    misspelt = [] if worded or meant else _misspelt(topic, texts)
    return sure | meant, {*(worded - sure), *_near(matches, meant, is_alone=not (sure or meant)), *misspelt}


def _score(subject: Subject, texts: dict[int, str]) -> dict[int, Match]:
    """A sentence with several facts scores as its best clause, since the other facts dilute its meaning."""
    matches = meaning.score(subject, texts)
    several = {pk: match.sentence for pk, match in matches.items() if len(read_facts(match.sentence)) > 1}
    for pk, clause in meaning.score(subject, {pk: _CLAUSE_END.sub("\n", text) for pk, text in several.items()}).items():
        matches[pk] = Match(max(clause.score, matches[pk].score), several[pk])
    return matches


def _near(matches: dict[int, Match], meant: set[int], *, is_alone: bool) -> list[int]:
    """More are listed where nothing else was found, or where they share a word with what was."""
    known = {term for pk in meant for term in query_terms(matches[pk].sentence)}

    def is_listed(match: Match) -> bool:
        return match.score >= (
            _LISTED_ALONE if is_alone or known.intersection(query_terms(match.sentence)) else _LISTED
        )

    listed = [pk for pk, match in matches.items() if pk not in meant and is_listed(match)]
    return sorted(listed, key=lambda pk: -matches[pk].score)[: _MIN_DOUBTFUL if is_alone else _MAX_DOUBTFUL]


def _candidates(scope: Scope, filters: Filters, subject: Subject) -> tuple[dict[int, str], list[int]]:
    """Texts to read for their meaning, likeliest first, and the ids of those that search takes to be related."""
    kinds = [filters.type] if filters.type else [*LISTED_TYPES, MemoryType.PAGE]
    allowed = Q(*(Q(pk__in=find_memories(scope, replace(filters, type=kind))) for kind in kinds), _connector=Q.OR)
    told = _within(visible_memories(scope), filters).filter(allowed if filters.q else Q(), type__in=kinds, indexed=True)
    told = told.exclude(role__in=("assistant", "tool")).order_by("-timestamp", "-pk")
    hits = pipeline.search(scope, pipeline.Search(subject.text, _SEARCHED)).hits
    found = set(told.filter(pk__in=[hit.memory.pk for hit in hits]).values_list("pk", flat=True))
    holders = "SELECT memory_id FROM memories_posting WHERE workspace_id = ANY(%s) AND term = ANY(%s)"
    sharing = told.filter(pk__in=RawSQL(holders, [scope.workspace_ids, meaning.kindred_terms(subject)]))
    texts = {hit.memory.pk: hit.excerpt for hit in hits if hit.memory.pk in found}
    for rows, most in ((told.filter(anchor=True), _NEWEST), (sharing, _SHARING_A_WORD), (told, _NEWEST)):
        for pk, opening in rows.values_list("pk", Left("content", _READ))[:most]:
            texts.setdefault(pk, opening)
    return texts, [hit.memory.pk for hit in hits if hit.is_related and hit.memory.pk in found]


def _sentences_with(scope: Scope, subject: Subject, topic: str, worded: set[int]) -> dict[int, list[str]]:
    told = _rows(scope, worded).exclude(role="assistant").exclude(type=MemoryType.SUMMARY).order_by("-pk")
    return {
        pk: found
        for pk, content in (told.values_list("pk", "content")[:_NEWEST] if subject.has_a_sense else ())
        if (found := [sentence for sentence in sentences(content) if _holds(sentence, topic)])
    }


def _other_senses(scope: Scope, subject: Subject, worded: set[int], holding: dict[int, list[str]]) -> set[int]:
    """Those that have the words, yet tell of something else: for "where I live", a live band or a sister's home."""
    other = {pk for pk, found in holding.items() if subject.is_personal and all(map(subject.is_anothers, found))}
    unclear = {pk: "\n".join(found) for pk, found in holding.items() if not any(map(subject.is_named_in, found))}
    matches = meaning.score(subject, unclear)
    best = max((match.score for match in matches.values() if not _QUESTION.search(match.sentence)), default=0)
    least = max(best - 2 * _MARGIN, _TICKED - _LEAD) if subject.is_clause else _MARGIN
    other |= {pk for pk, match in matches.items() if match.score < least}
    # A reply that repeats a clause's words goes with what it repeats. Any other only happens to have them.
    replies = _rows(scope, worded).filter(role="assistant").values_list("pk", flat=True) if subject.is_clause else ()
    return other.union(replies)


def _meant(subject: Subject, topic: str, matches: dict[int, Match], *, is_alone: bool) -> set[int]:
    """`is_alone`: nothing that was said has the words."""
    terms = set(query_terms(topic))

    def is_a_sibling(sentence: str) -> bool:
        """The bank password is as near to "the wifi password" as can be, and is another thing."""
        return not subject.is_clause and not terms.isdisjoint(query_terms(sentence))

    scores = {
        pk: match.score
        for pk, match in matches.items()
        if not (subject.is_anothers(match.sentence) or subject.is_only_spelt_like(match.sentence))
        and not (is_a_sibling(match.sentence) and (match.score < _TICKED or not is_alone))
    }
    best, second, *_ = [*sorted(scores.values(), reverse=True), -math.inf, -math.inf]
    if is_alone and _TICKED > best >= max(_TICKED_ALONE, second + _LEAD):
        return {pk for pk, score in scores.items() if score == best}
    return {pk for pk, score in scores.items() if score >= max(best - _MARGIN, _TICKED)}


def _misspelt(topic: str, texts: dict[int, str]) -> list[int]:
    def has(text: str, term: str) -> bool:
        alike = [each for each in query_terms(text) if each[0] == term[0]]
        return bool(process.extractOne(term, alike, scorer=fuzz.ratio, score_cutoff=_MISSPELT))

    terms = query_terms(topic)
    return [pk for pk, text in texts.items() if terms and all(has(text, term) for term in terms)]


def _says_more(version: Memory, chosen: Memory, *, is_edit: bool) -> bool:
    """An edit shares all the facts of the chosen memory. A changed fact shares only that one."""
    return len(read_facts(version.content)) > max(len(read_facts(chosen.content)) if is_edit else 1, 1)


def _other_versions(scope: Scope, memory_ids: set[int]) -> tuple[set[int], set[int]]:
    """Those that surely are about the same, and those that may be.

    An edit may have taken the subject out, and what supersedes several facts may replace another of them.
    A version that also states other things is never sure.
    """
    visible = visible_memories(scope).exclude(role="assistant")
    seen, newest, unsure = set(memory_ids), set(memory_ids), set[int]()
    while newest:
        sure = set[int]()
        for memory in visible.filter(superseded_by__in=among(newest)).select_related("superseded_by"):
            assert memory.superseded_by
            is_edit = links.is_version(memory, memory.superseded_by)
            (unsure if _says_more(memory, memory.superseded_by, is_edit=is_edit) else sure).add(memory.pk)
        for memory in visible.filter(pk__in=among(newest)).exclude(superseded_by=None).select_related("superseded_by"):
            assert memory.superseded_by
            is_rewritten = memory.external_id and memory.external_id == memory.superseded_by.external_id
            is_changed = len(read_facts(memory.content)) <= 1 and not links.is_version(memory, memory.superseded_by)
            says_more = _says_more(memory.superseded_by, memory, is_edit=bool(is_rewritten))
            (sure if (is_rewritten or is_changed) and not says_more else unsure).add(memory.superseded_by.pk)
        newest = sure - seen
        seen |= newest
    pairs = Pair.objects.exclude(state=Pair.State.DISMISSED)
    for side in ("older", "newer"):
        unsure.update(*pairs.filter(**{f"{side}__in": among(seen)}).values_list("older", "newer"))
    return seen - memory_ids, unsure - seen
