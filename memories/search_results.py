"""Chooses the hits that a search box lists. Search always has a nearest memory, even for nonsense."""

from collections.abc import Sequence

from django.db.models import Q
from rapidfuzz import fuzz

from accounts.access import Scope
from inference.reranker import relevance_logits
from inference.vocabulary import is_known_word
from memories.retrieval.pipeline import Hit
from memories.selectors import holds_every_word
from nlp.english import STOP_WORDS
from nlp.terms import index_terms, query_terms, words

_MAX_WORDS = 20
_MIN_SPELLED = 4  # characters; a shorter word is nearly in every text
_NEAR_SPELLING = 85  # of 100
_JUDGED = 8
_PLAUSIBLE = -8.0  # the cross-encoder's logit; random letters get about -10


def holds_every_part(field: str, text: str) -> Q:
    """Each typed word is in the field, if only as part of a longer one."""
    return Q(*(Q(**{f"{field}__icontains": part}) for part in text.split()[:_MAX_WORDS]))


def holds_words_or_parts(scope: Scope, text: str) -> Q:
    """The index finds other forms of a word. Only the text itself has parts of words, and unindexed messages."""
    return holds_every_word(scope, text) | holds_every_part("content", text)


def worth_listing(text: str, hits: Sequence[Hit]) -> list[Hit]:
    """If the encoder knows none of the words, a hit must hold one, or nearly, unless the cross-encoder vouches."""
    related = [hit for hit in hits if hit.is_related and hit.memory.content.strip()]
    typed = ([word for word in words(text) if word not in STOP_WORDS] or words(text))[:_MAX_WORDS]
    if any(map(is_known_word, typed)):
        return related
    terms = set(query_terms(text))
    if any(terms.intersection(index_terms(_searched(hit))) for hit in related):
        return related
    if spelled := [hit for hit in hits if _nearly_holds(_searched(hit).lower(), typed)]:
        return spelled
    if not (related and any(word.isalpha() and len(set(word)) > 2 for word in typed)):
        return []
    logits = relevance_logits(text, [hit.excerpt for hit in related[:_JUDGED]])
    return [hit for hit, logit in zip(related, logits, strict=False) if logit >= _PLAUSIBLE]


def _searched(hit: Hit) -> str:
    """The index also has a memory's speaker, and its title and tags, which are in its metadata."""
    return " ".join([hit.excerpt, hit.memory.speaker or "", *map(str, hit.memory.metadata.values())])


def _nearly_holds(text: str, typed: Sequence[str]) -> bool:
    return any(
        _MIN_SPELLED <= len(word) <= len(text) and fuzz.partial_ratio(word, text) >= _NEAR_SPELLING for word in typed
    )
