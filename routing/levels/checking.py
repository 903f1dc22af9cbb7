"""Level 1's `check`: is a claim consistent with what is stored? Candidates come from the keyword index."""

from dataclasses import replace
from itertools import pairwise

from rapidfuzz import fuzz, process, utils

from memories.models import Memory
from memories.retrieval import bm25
from memories.retrieval.pipeline import Hit
from memories.selectors import Filters, find_memories
from memories.text.claims import Comparison, compare
from memories.text.passages import sentences, split_passages
from memories.text.terms import query_terms
from routing import wording
from routing.answers import NOTHING, Answer, Context

_CANDIDATES = 8
_SHOWN = 3
_SUPPORTED = 0.7
_RELATED = 0.2


def _closest(claim: str, memory: Memory, passage: int) -> tuple[Comparison, Hit]:
    start, end = split_passages(memory.content)[passage]
    single = sentences(memory.content[start:end])
    stated = [sentence for sentence in single if not sentence.endswith("?")]  # a question asserts nothing
    options = [*stated, *(" ".join(pair) for pair in pairwise(single) if all(each in stated for each in pair))]
    alike = process.extract(claim, options, scorer=fuzz.token_set_ratio, processor=utils.default_process, limit=3)
    speaker = f"{memory.speaker}: " if memory.speaker else ""
    compared = [(compare(claim, speaker + sentence), sentence) for sentence, *_ in alike]
    comparison, sentence = max(
        compared, key=lambda each: (each[0].overlap, -len(each[1])), default=(Comparison(0, None), "")
    )
    return comparison, Hit(memory, sentence, score=round(comparison.overlap, 4))


def check(context: Context, claim: str) -> Answer:
    with context.stopwatch.stage("sql"):
        matches = bm25.match(bm25.index_sizes(context.scope), query_terms(claim))
        memories, passages, _ = matches.best_passages()
        best_passage = dict(zip(memories.tolist(), passages.tolist(), strict=True))
        candidates = list(find_memories(context.scope, Filters()).filter(pk__in=matches.top(_CANDIDATES).tolist()))
    with context.stopwatch.stage("compare"):
        # The sort is stable and the candidates come newest first, so of two that fit alike the newer decides.
        compared = [_closest(claim, memory, best_passage[memory.pk]) for memory in candidates]
        compared = sorted((each for each in compared if each[0].overlap > _RELATED), key=lambda each: -each[0].overlap)
    hits = [hit for _, hit in compared[:_SHOWN]]
    answer = Answer("check", 1, hits, NOTHING, "It was compared word by word with the closest memories.", hits)
    if not compared:
        return replace(answer, confidence=0, extras={"consistency": 0.0, "verdict": "unknown"})

    best = compared[0][0]
    if best.conflict:
        verdict, opening = "contradicted", f"That conflicts with memory, by {best.conflict}:"
    elif best.consistency >= _SUPPORTED:
        verdict, opening = "supported", "That agrees with memory:"
    else:
        verdict, opening = "unknown", "Memory does not say quite that. The closest is:"
    text = f"{opening} {wording.quote(context, hits[0])}"
    extras = {"consistency": round(best.consistency, 4), "verdict": verdict}
    return replace(answer, text=text, confidence=best.overlap, extras=extras)
