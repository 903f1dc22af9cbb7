"""Answers a query at the cheapest level that answers it well."""

from dataclasses import replace

from memories.retrieval.candidates import SEARCHED_TYPES
from routing import router
from routing.grammar import LONGEST, split_workspace
from routing.grammar.words import pattern
from routing.levels import generate, recall
from routing.levels.dispatch import run_lookup
from routing.types import Answer, Context

_MOST_LOOKED_UP = 10
_CLUSTER = pattern(
    r"\W*(?:please |can you )*(?:cluster|group|organi[sz]e) (?:all )?my (?:notes|memories)"
    r"(?: (?:on|about) (?P<subject>.+?))?(?: by (?:topic|theme|subject)s?)?\W*"
)
_SUGGEST = pattern(
    r"\W*(?:please |can you )*(?:suggest|recommend|which|what) (?:an? |any |some )?(?:patterns?|procedures?)"
    r"(?: (?:or|and) (?:patterns?|procedures?))? (?:for|to|fits?|appl(?:y|ies) to) (?P<subject>.+)"
)
_TYPE = pattern(r"\b(?:my|all|find|show|list|search|me) (pattern|procedure)s\b")
_SUMMARY = pattern(r"\b(?:summar\w+|sum up|recap|overview|tl;?dr)\b")
_CONTRADICTION = pattern(r"\b(?:contradict\w*|inconsisten\w*|conflicting|disagree with each other)\b")


def answer(context: Context, query: str, *, max_results: int = 10, auto_level: bool = True) -> Answer:
    if not auto_level:
        return synthesize(context, query, always=True).because("Level 3 was asked for.")
    lookup = router.parse(context, query)
    if lookup and (found := run_lookup(context, lookup, max_results)):
        decision = router.by_grammar(lookup)
        return replace(found.because(decision.explanation), route=decision.route)

    if len(query) <= LONGEST:
        rest, workspace = split_workspace(query, context.scope)
        if workspace and context.scope.find(workspace) and rest.strip(" ?.,"):  # else it may be a room with a desk
            context, query = context.within(workspace), rest.strip(" ,")
    decision = router.classify(context, query)
    found = _by_retrieval(context, query, decision, max_results)
    is_unwritten = found.level == 3 and not (found.tokens_used or found.degraded)  # search found nothing to write from
    return replace(found, route=decision.route, level=2 if is_unwritten else found.level)


def synthesize(context: Context, query: str, max_tokens: int | None = None, *, always: bool = False) -> Answer:
    """Level 3, also for a question about the store itself. `always` calls the model even if nothing is found."""
    lookup = router.parse(context, query)
    if lookup and lookup.operation != "search" and (found := run_lookup(context, lookup, _MOST_LOOKED_UP)):
        return found if found.level == 3 else generate.from_lookup(context, query, found, max_tokens)
    return generate.synthesize(context, query, max_tokens, broad=_needs_breadth(context, query), always=always)


def _needs_breadth(context: Context, query: str) -> bool:
    return router.is_search(query) or router.classify(context, query).route == "synthesize"


def _by_retrieval(context: Context, query: str, decision: router.Decision, limit: int) -> Answer:
    if len(query) <= LONGEST:
        if found := _CLUSTER.fullmatch(query):
            return recall.cluster(context, found["subject"]).because("It asks for groups.")
        if (found := _SUGGEST.fullmatch(query)) and (
            fitting := recall.suggest(context, found["subject"], limit)
        ).sources:
            return fitting.because("It asks for patterns and procedures.")
    is_search = router.is_search(query)
    if decision.route == "synthesize" and not (is_search and len(query.split()) <= 3):
        return _generated(context, query).because(decision.explanation)
    if is_search:
        types = (named[1].lower(),) if (named := _TYPE.search(query)) else SEARCHED_TYPES
        return recall.related(context, query, limit, types).because("It is a search, so the list is the answer.")

    # Level 3 would run the slower search anyway, and it may settle the question by itself.
    for strategy in (context.policy.strategy, context.policy.strategy_for_model):
        shortlist = recall.shortlist(context, query, limit, strategy)
        sureness = f"Search is {shortlist.confidence:.0%} sure that its best memories hold the answer"
        if shortlist.confidence >= context.policy.confident:
            return replace(shortlist, explanation=f"{sureness}, so no language model is needed.")
    return generate.synthesize(context, query).because(f"{sureness}, which is too little.")


def _generated(context: Context, query: str) -> Answer:
    if _CONTRADICTION.search(query):
        return generate.explain(context, query=query)
    if _SUMMARY.search(query):
        return generate.summarize(context, query=query)
    return generate.synthesize(context, query, broad=True)
