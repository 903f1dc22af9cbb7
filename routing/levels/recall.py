"""Level 2: local search. It adds the encoder to SQL, and calls no language model."""

import re
from collections.abc import Sequence
from dataclasses import replace

from inference.encoder import QueryVector, current_encoder
from memories.models import MemoryType
from memories.retrieval import clusters, pipeline
from memories.retrieval.candidates import SEARCHED_TYPES
from memories.retrieval.confidence import SHORTLIST
from memories.retrieval.pipeline import Hit, Result, Search
from memories.retrieval.question import read_question
from memories.selectors import Filters, find_memories, get_memory
from nlp.terms import query_terms, words
from routing import formatting
from routing.context.maps import towards_statements
from routing.context.needs import Needs, read_needs
from routing.grammar.dialogue import is_statement
from routing.types import NOTHING, Answer, Cluster, Context, as_hit

MAX_CLUSTERED = 500
_MAX_ON_A_SUBJECT = 100
_EXPLANATION = "Local search answers it without a language model."
_HEADING = re.compile(r"[^:\n]{1,60}(?=[:\n])")
_FAR_BEHIND, _NEARLY_AS_GOOD = 0.03, 0.5  # shares of the best hit's score


def embed(context: Context, text: str) -> QueryVector:
    if text not in context.vectors:
        with context.stopwatch.stage("encode"):
            context.vectors[text] = current_encoder().encode_query(text)
    return context.vectors[text]


def needs_of(context: Context, text: str) -> Needs:
    if text not in context.needs:
        context.needs[text] = read_needs(text, embed(context, text))
    return context.needs[text]


def retrieve(
    context: Context,
    text: str,
    limit: int,
    strategy: str | None = None,
    types: Sequence[str] = SEARCHED_TYPES,
    filters: Filters | None = None,
    *,
    is_wide: bool = False,
    is_for_advice: bool = False,
) -> Result:
    strategy, filters = strategy or context.policy.strategy, filters or context.filters
    key = (text, limit, strategy, tuple(types), context.scope.grants, repr(filters), is_wide, is_for_advice)
    if key not in context.results:
        vector = towards_statements(embed(context, text)) if is_for_advice else context.vectors.get(text)
        settings = (context.prefer_recent, types, vector, context.now, context.ranker, filters, is_wide, is_for_advice)
        context.results[key] = pipeline.search(
            context.scope, Search(text, limit, strategy, *settings), context.stopwatch
        )
    return context.results[key]


def _listing(context: Context, operation: str, result: Result, hits: Sequence[Hit]) -> Answer:
    text = formatting.quotes(context, hits) if hits else NOTHING
    confidence = result.confidence.overall if hits else 0
    return Answer(
        operation, 2, hits, text, _EXPLANATION, hits, confidence, considered=result.hits, ranking=result.ranking
    )


def search(
    context: Context,
    query: str,
    limit: int,
    strategy: str | None = None,
    types: Sequence[str] = SEARCHED_TYPES,
    filters: Filters | None = None,
) -> Answer:
    """The best `limit` memories, however weak the last of them."""
    result = retrieve(context, query, limit, strategy, types, filters)
    return _listing(context, "search", result, result.hits)


def related(context: Context, query: str, limit: int, types: Sequence[str] = SEARCHED_TYPES) -> Answer:
    """Up to `limit` memories, without those that have nothing to do with the query."""
    result = retrieve(context, query, limit, types=types)
    return _listing(context, "search", result, [hit for hit in result.hits if hit.is_related])


def contenders(hits: Sequence[Hit], most: int = SHORTLIST) -> list[Hit]:
    """The first few hits, without those that score far below the best."""
    return [hit for hit in hits[:most] if (hit.score or 0) >= _FAR_BEHIND * (hits[0].score or 0)]


def shortlist(context: Context, result: Result, limit: int) -> Answer:
    """Up to three memories that answer a question."""
    return _listing(context, "search", result, contenders(result.hits, min(limit, SHORTLIST)))


def _echoes(reply: Hit, said: Hit) -> bool:
    """The reply to "My bike is green" is no second source. One that outranks its message and says more is an answer."""
    first, second = said.memory, reply.memory
    is_reply = (second.conversation_id, second.position) == (first.conversation_id, (first.position or 0) + 1)
    if not (is_reply and (first.role, second.role) == ("user", "assistant") and is_statement(first.content)):
        return False
    terms = set(query_terms(said.excerpt))
    return (reply.score or 0) <= (said.score or 0) or 2 * len(terms & set(query_terms(reply.excerpt))) > len(terms)


def worth_quoting(context: Context, query: str, hits: Sequence[Hit]) -> list[Hit]:
    """Drops repeated wordings, replies that only echo a statement, and weak hits that are off the subject."""
    question = read_question(query, context.now)
    own = [hit for hit in hits if question.asks_assistant or not any(_echoes(hit, other) for other in hits)]
    successors = {hit.memory.superseded_by_id for hit in own}
    kept: dict[tuple[str, ...], Hit] = {}
    for hit in own:
        is_close = (hit.score or 0) >= _NEARLY_AS_GOOD * (own[0].score or 0)
        is_version = hit.memory.superseded_by_id or hit.memory.pk in successors
        text = f"{hit.memory.speaker or ''} {hit.excerpt}"
        chat = hit.memory.conversation_id
        goes_on = chat and chat == own[0].memory.conversation_id and hit.memory.role == "user"  # on the same subject
        if is_close or is_version or goes_on or not set(question.terms).isdisjoint(query_terms(text)):
            kept.setdefault(tuple(words(hit.excerpt)), hit)
    return list(kept.values())


def suggest(context: Context, situation: str, limit: int) -> Answer:
    result = retrieve(context, situation, limit, types=(MemoryType.PATTERN, MemoryType.PROCEDURE))
    terms = set(query_terms(situation))
    # The text before a colon says when a pattern applies, so one word of it is enough: "Before a trip: ...".
    headed = {hit.memory.pk: _HEADING.match(hit.memory.content) for hit in result.hits}
    named = {pk for pk, heading in headed.items() if heading and terms.intersection(query_terms(heading[0]))}
    found = _listing(context, "suggest", result, [h for h in result.hits if h.is_related or h.memory.pk in named])
    return found if found.sources else replace(found, text="No pattern or procedure fits that.")


def neighbors(context: Context, entity_id: str, limit: int) -> Answer:
    memory = get_memory(context.scope, entity_id)
    # A memory is not a question, so the plain mix of meaning and words suits it better than the fitted ranker.
    result = retrieve(context, memory.content, limit + 1, "classic")
    hits = [hit for hit in result.hits if hit.memory.pk != memory.pk][:limit]
    share_related = sum(hit.is_related for hit in hits) / max(len(hits), 1)
    return replace(_listing(context, "neighbors", result, hits), confidence=share_related)


def cluster(context: Context, query: str | None = None) -> Answer:
    """The memories on a subject, or else the newest, in groups."""
    if query:
        hits = list(related(context, query, _MAX_ON_A_SUBJECT).sources)
    else:
        hits = [as_hit(memory) for memory in find_memories(context.scope, Filters())[:MAX_CLUSTERED]]
    by_pk = {hit.memory.pk: hit for hit in hits}
    with context.stopwatch.stage("cluster"):
        groups, quality = clusters.cluster([hit.memory for hit in hits])
        named = zip(clusters.name_groups(groups), groups, strict=True)
        found = [Cluster(label, [by_pk[memory.pk] for memory in group]) for label, group in named]
    lines = [f"- {each.label} ({formatting.counted(len(each.hits), 'memory')})" for each in found]
    if len(hits) == MAX_CLUSTERED:
        lines.insert(0, f"Among your newest {MAX_CLUSTERED} memories:")
    elif query and len(hits) == _MAX_ON_A_SUBJECT:
        lines.insert(0, f"Among the {_MAX_ON_A_SUBJECT} best matches:")
    return Answer("cluster", 2, found, "\n".join(lines) or NOTHING, _EXPLANATION, hits, quality)
