"""Extractive summary of a conversation, without a language model.

SumBasic (Nenkova and Vanderwende, 2005): a sentence scores by how common its words are in the whole, and words count
for less once they have been used. What the user stated weighs more than what they were told.
"""

from collections import Counter
from collections.abc import Sequence

from inference.tokens import estimate_tokens
from nlp.passages import sentences
from nlp.terms import query_terms
from nlp.traits import Trait, traits_of

_MIN_TERMS = 2
_MAX_SENTENCE_CHARS = 400  # characters
_MAX_MESSAGE_CHARS = 4000
_MAX_SENTENCES = 3000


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
