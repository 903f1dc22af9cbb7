"""Level 1's `check`: is a claim consistent with what is stored? Candidates come from the keyword index."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from rapidfuzz import fuzz, process, utils

from memories.indexing.entries import passage_text
from memories.models import Memory
from memories.retrieval import bm25
from memories.retrieval.pipeline import Hit
from memories.selectors import listed_memories
from nlp.claims import Comparison, Statement, compare
from nlp.passages import sentences, split_passages
from nlp.terms import query_terms
from routing import formatting
from routing.types import NOTHING, Answer, Context

_CANDIDATES = 8
_POSTINGS = 3000  # of the rarest words, which are the ones that find a claim
_COMPARED = 6  # statements; rapidfuzz chooses them, since a full comparison takes far longer
_SHOWN = 3
_SUPPORTED = 0.7
_RELATED = 0.2


def _statements(memory: Memory, passage: int) -> list[Hit]:
    """Each sentence of the passage, and each two in a row. A question asserts nothing, and is left out."""
    start, end = split_passages(memory.content)[passage]
    single = sentences(memory.content[start:end])
    runs = [*((sentence,) for sentence in single), *pairwise(single)]
    return [Hit(memory, " ".join(run)) for run in runs if not any(sentence.endswith("?") for sentence in run)]


def _closest(claim: str, statements: list[Hit]) -> list[tuple[Comparison, Hit]]:
    """Each memory's best statement, best first. A tie goes to the newer memory."""
    texts = [passage_text(hit.memory.speaker, hit.excerpt) for hit in statements]
    alike = process.extract(claim, texts, scorer=fuzz.token_set_ratio, processor=utils.default_process, limit=_COMPARED)
    claimed = Statement.read(claim)
    compared = [(compare(claim, text, claimed), statements[place]) for text, _, place in alike]
    compared.sort(
        key=lambda each: (each[0].overlap, each[1].memory.timestamp, each[1].memory.pk, -len(each[1].excerpt)),
        reverse=True,
    )
    best: dict[int, tuple[Comparison, Hit]] = {}
    for comparison, hit in compared:
        if comparison.overlap > _RELATED:
            best.setdefault(hit.memory.pk, (comparison, replace(hit, score=round(comparison.overlap, 4))))
    return list(best.values())


def check(context: Context, claim: str) -> Answer:
    with context.stopwatch.stage("sql"):
        matches = bm25.match(context.scope, query_terms(claim), roughly=_POSTINGS)
        memories, passages, _ = matches.best_passages()
        top = np.searchsorted(memories, matches.top(_CANDIDATES))
        best_passage = dict(zip(memories[top].tolist(), passages[top].tolist(), strict=True))
        candidates = listed_memories(context.scope, list(best_passage))
    with context.stopwatch.stage("compare"):
        compared = _closest(claim, [hit for each in candidates for hit in _statements(each, best_passage[each.pk])])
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
    text = f"{opening} {formatting.quote(context, hits[0])}"
    extras = {"consistency": round(best.consistency, 4), "verdict": verdict}
    return replace(answer, text=text, confidence=best.overlap, extras=extras)
