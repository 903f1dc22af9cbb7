"""Extractive summary of a conversation or a document, without a language model.

SumBasic (Nenkova and Vanderwende, 2005): a sentence scores by how common its words are in the whole, and words count
for less once they have been used. What the user stated weighs more than what they were told.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

from inference.tokens import estimate_tokens
from nlp.layout import code_blocks
from nlp.passages import sentences
from nlp.terms import query_terms
from nlp.traits import Trait, traits_of

_MIN_TERMS = 2
_MAX_SENTENCE_CHARS = 400  # characters
_MAX_MESSAGE_CHARS = 4000
_MAX_SENTENCES = 3000
_MIN_WORDS = 5
_SOFT_BREAK = re.compile(r"(?<=[^\n]{40}[^\n.!?:|])\n(?=[^\W\d])|(?<=\S)\n *(?=[a-z])")  # as in a PDF
_HEADING_OR_ROW = re.compile(r"^(?:#{1,6} |\|).*", re.MULTILINE)
_MARKER = re.compile(r"^(?:[-*•>]|\d[\d.]*[.)])\s+")


def _cut(sentence: str) -> str:
    """Dictated text may have no full stop at all."""
    return sentence if len(sentence) <= _MAX_SENTENCE_CHARS else sentence[:_MAX_SENTENCE_CHARS].rsplit(" ", 1)[0] + " …"


def key_sentences(said: Sequence[tuple[str, str]], tokens: int) -> list[tuple[str, str]]:
    """`said` is pairs of a role and a text. So is the result, in the order that they were said."""
    every = dict.fromkeys((role, _cut(each)) for role, text in said for each in sentences(text[:_MAX_MESSAGE_CHARS]))
    candidates = list(every)[:: len(every) // _MAX_SENTENCES + 1]
    costs = [estimate_tokens(sentence) + 3 for _, sentence in candidates]
    terms = [query_terms(sentence) for _, sentence in candidates]
    counts = Counter(term for own in terms for term in own)
    weights = {term: count**0.5 for term, count in counts.items()}
    bonus = [
        1 if role == "assistant" else 3 if traits_of(sentence) & (Trait.FIRST_PERSON | Trait.NUMBERS) else 2
        for role, sentence in candidates
    ]
    left = {n for n, own in enumerate(terms) if len(own) >= _MIN_TERMS}
    chosen = []
    while left := {n for n in left if costs[n] <= tokens}:
        best = max(left, key=lambda n: (bonus[n] * sum(weights[term] for term in terms[n]) / len(terms[n]) ** 0.7, -n))
        left.remove(best)
        chosen.append(best)
        tokens -= costs[best]
        weights |= {term: weights[term] / 4 for term in terms[best]}
    return [candidates[n] for n in sorted(chosen)]


def key_sentences_of_document(text: str, tokens: int) -> list[str]:
    """The best of each stretch, so that the end counts as much as the beginning.

    A word counts for more the more its stretch uses it, and the fewer other stretches do, which leaves out boilerplate.
    """
    ends = [0, *(edge for block in code_blocks(text) for edge in block.outer), len(text)]
    prose = "\n\n".join(text[start:end] for start, end in zip(ends[::2], ends[1::2], strict=True))
    prose = _HEADING_OR_ROW.sub("", prose.replace("\r", ""))
    every = dict.fromkeys(_cut(_MARKER.sub("", each)) for each in sentences(_SOFT_BREAK.sub(" ", prose)))
    full = [each for each in every if len(each.split()) >= _MIN_WORDS] or list(every)
    terms = {each: query_terms(each) for each in full[:: len(full) // _MAX_SENTENCES + 1]}
    candidates = [each for each, own in terms.items() if len(own) >= _MIN_TERMS]
    typical = sum(map(estimate_tokens, candidates)) // max(len(candidates), 1)
    count = min(max(tokens // (typical + 10), 1), -(-len(candidates) // 2))
    stretches = [candidates[n * len(candidates) // count : (n + 1) * len(candidates) // count] for n in range(count)]
    counts = [Counter(term for each in stretch for term in terms[each]) for stretch in stretches]
    spread = Counter(term for own in counts for term in own)

    def score(sentence: str, own: Counter[str]) -> float:
        weight = sum(own[term] ** 0.5 / spread[term] for term in terms[sentence] if not term.isdigit())
        return weight / len(terms[sentence]) ** 0.7

    return [max(stretch, key=partial(score, own=own)) for stretch, own in zip(stretches, counts, strict=True)]
