"""Scores how likely a text is to be about a subject that is named in other words: "my car", "I drive a Skoda"."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
import regex
from django.conf import settings
from numpy.typing import NDArray
from rapidfuzz.distance import Prefix

from inference.downloads import model_folder
from inference.encoder import load_encoder
from inference.reranker import relevance_logits
from nlp.facts import read_facts, subjects_of
from nlp.facts.vocabulary import SUBJECTS_OF
from nlp.identity.vocabulary import KIN, RELATIVES, any_of
from nlp.passages import sentences
from nlp.terms import query_terms, words

_MAX_SENTENCES = 2000  # embedded for one subject, which takes a few seconds the first time
_SHORTLIST = 40  # texts that the cross-encoder reads
_USUAL_COSINE = 0.15  # of unrelated English; in another language all cosines are higher
# Log-odds, from a logistic regression on the first part of tests/memories/forget_cases.txt.
_BIAS, _COSINE, _CROSS_ENCODER, _SAME_KIND, _FIRST_PERSON = -5.25, 15.5, 0.25, 1.4, 1.45
# Set by hand: the text gives the very attribute or relative that the subject names, or else another attribute.
_STATES_IT, _STATES_ANOTHER = 3.5, -2.0

_DETERMINER = re.compile(r"(?i)^(?:my|our|the) ")
_CLAUSE = re.compile(r"(?i)(?:wh(?:at|ere|en|o|ich|y)|how)\b")
_MINE = re.compile(r"(?i)\b(?:i|my|we|our)\b")
_ME = re.compile(r"(?i)\b(?:i|im|ive|me|we|our)\b")
_SOMEONE = re.compile(rf"(?i)(?:(?:my|our|the) )?(?P<who>{KIN}|\w+(?=['’]s\b))")
_NAME = re.compile(r"(?<=[\w,:] )[A-Z]\w+")
_CODE = re.compile(r"\d")
_OTHER_SCRIPT = regex.compile(r"[^\P{L}\p{Latin}]{2}")
_RELATIVES = {name: re.compile(rf"(?i)\b{any_of(names)}") for name, names in RELATIVES.items()}
_BEFORE_A_VERB = frozenset("i we you must should will can could not".split())
_KINDS = frozenset().union(*SUBJECTS_OF.values())
_BROADER = {"son": "child", "daughter": "child", "dog": "pet", "cat": "pet", "wife": "partner", "husband": "partner"}


@dataclass(frozen=True)
class Subject:
    text: str

    @property
    def is_clause(self) -> bool:
        """As "where I live". Its words are verbs, which turn up in much else."""
        return bool(_CLAUSE.match(self.text))

    @property
    def is_personal(self) -> bool:
        return bool(_MINE.search(self.text))

    @property
    def has_a_sense(self) -> bool:
        """False for a bare word, which matches in all of its senses."""
        return self.is_clause or self.is_personal or self.bare != self.text

    @property
    def is_capitalised(self) -> bool:
        """Like a name, and not like a known kind of thing at the start of a form's field."""
        return self.text.istitle() and not (self.has_a_sense or self.relatives or subjects_of(query_terms(self.text)))

    @property
    def bare(self) -> str:
        return _DETERMINER.sub("", self.text)

    @property
    def relatives(self) -> set[str]:
        found = {name for name, pattern in _RELATIVES.items() if pattern.fullmatch(self.bare)}
        return found if query_terms(self.bare) == ["pet"] else found - {"pet"}  # "my horse" is not any pet

    def is_named_in(self, sentence: str) -> bool:
        """Whether the sentence uses the words in the same sense. "My rent" is no verb, as in "We rented skis"."""
        if self.is_clause or len(terms := query_terms(self.text)) != 1:
            return not self.is_clause
        said = ["", *words(sentence), ""]
        return any(
            before in ("my", "our", "the")
            or not (word.endswith("ed") or before in _BEFORE_A_VERB or (not before and after in ("the", "a", "my")))
            for before, word, after in zip(said, said[1:], said[2:], strict=False)
            if terms[0] in query_terms(word)
        )

    def is_name(self, sentences: Iterable[str]) -> bool:
        """Whether these sentences write it as a name. Names have no synonyms, yet all embed close together."""
        names = set(query_terms(" ".join(name for sentence in sentences for name in _NAME.findall(sentence))))
        return not self.has_a_sense and (bool(_CODE.search(self.text)) or set(query_terms(self.text)) <= names)

    def is_only_spelt_like(self, sentence: str) -> bool:
        """The encoder reads a rare word in pieces, so it takes Daniela for Daniel. "Allergic" does mean "allergy"."""
        terms, names = set(query_terms(self.text)), set(query_terms(" ".join(_NAME.findall(sentence))))
        for term, other in product(terms - set(query_terms(sentence)), set(query_terms(sentence)) - terms):
            shared = Prefix.similarity(term, other)
            if shared >= 3 and (other in names or _CODE.search(term) or shared < 0.7 * min(len(term), len(other))):
                return True
        return False

    def is_anothers(self, sentence: str) -> bool:
        """Whether the sentence is about someone whom the subject does not name, as "My sister lives in Eastby" does."""
        opening = _SOMEONE.match(sentence)
        if not opening or _ME.search(rest := sentence[opening.end() :]) or _MINE.search(rest):
            return False
        who, named = set(query_terms(opening["who"])), set(query_terms(self.text))
        is_named = who & named or self.relatives & _relatives_in(opening[0])
        return bool(who) and not is_named and named.isdisjoint(query_terms(" ".join(_names_in(rest))))


@dataclass(frozen=True)
class Match:
    score: float  # above 0 it is more likely than not
    sentence: str


def _names_in(text: str) -> list[str]:
    return [word for word in text.split() if word.istitle()]


def _relatives_in(text: str) -> set[str]:
    owned = " ".join(re.findall(r"(?i)\b(?:my|our) (\w+(?: \w+)?)", text))
    found = {name for name, pattern in _RELATIVES.items() if pattern.search(owned)}
    return found | {_BROADER[name] for name in found & _BROADER.keys()}


def kindred_terms(subject: Subject) -> list[str]:
    """The subject's terms, and those of the same broad kind: for "car", also "drive" and the makes."""
    kinds = subjects_of(terms := query_terms(subject.text))
    return [*terms, *(term for term, theirs in SUBJECTS_OF.items() if theirs & kinds)]


def can_judge(subject: Subject) -> bool:
    """The memories' own encoder ranks "I drive a Skoda" among small talk for "my car", so this uses the tools'."""
    return model_folder(settings.RECOLLECT_TOOL_ENCODER).exists() and not _OTHER_SCRIPT.search(subject.text)


@lru_cache(maxsize=4 * _MAX_SENTENCES)
def _vector(encoder: str, sentence: str) -> NDArray[np.float32]:
    return load_encoder(encoder).encode_passages([sentence])[0]


def drop_vectors() -> None:
    _vector.cache_clear()


def _nearest_sentences(subject: Subject, texts: Mapping[int, str]) -> dict[int, tuple[float, str]]:
    """For the nearest texts, the cosine of their best sentence, and that sentence."""
    parts = [(pk, sentence) for pk, text in texts.items() for sentence in sentences(text) if query_terms(sentence)]
    if not (parts := parts[:_MAX_SENTENCES]):
        return {}
    name = settings.RECOLLECT_TOOL_ENCODER
    queries = [load_encoder(name).encode_query(text) for text in (subject.text, subject.bare)]
    cosines = np.array([_vector(name, sentence) for _, sentence in parts]) @ np.mean([q.values for q in queries], 0)
    usual = max(queries[0].background_mean, float(np.median(cosines)) if len(parts) >= 8 else 0)
    best: dict[int, tuple[float, str]] = {}
    for row in np.argsort(-cosines):
        best.setdefault(parts[row][0], (float(cosines[row]) - max(usual - _USUAL_COSINE, 0), parts[row][1]))
        if len(best) == _SHORTLIST:
            break
    return best


def _cues(subject: Subject, sentence: str) -> float:
    terms = set(query_terms(subject.text))
    # Tea is of the same kind as "coffee", and is not meant by it. A Skoda is meant by "car", and by "my vehicle".
    kinds = {kind for kind in subjects_of(terms) if subject.is_personal or not terms.isdisjoint(query_terms(kind))}
    own = {name for fact in read_facts(sentence) if not fact.subject for name in fact.attributes}
    # "My email address" is not "my address".
    is_attribute = len(terms) == 1 and (own & kinds or terms.intersection(query_terms(" ".join(own))))
    return (
        _SAME_KIND * bool(kinds & subjects_of(query_terms(sentence)))
        + _FIRST_PERSON * bool(subject.is_personal and _ME.search(sentence))
        + _STATES_IT * bool(is_attribute or subject.relatives & _relatives_in(sentence))
        + _STATES_ANOTHER * bool(len(own) == 1 and own <= _KINDS - kinds and (kinds or not subject.is_clause))
    )


def score(subject: Subject, texts: Mapping[int, str]) -> dict[int, Match]:
    """Only the nearest get a score. If there are too many to read, the first are read."""
    nearest = _nearest_sentences(subject, texts)
    question = f"{subject.text}?" if subject.is_clause else f"what is {subject.text}?"
    logits = relevance_logits(question, [sentence for _, sentence in nearest.values()]).tolist()
    return {
        pk: Match(_BIAS + _COSINE * cosine + _CROSS_ENCODER * logit + _cues(subject, sentence), sentence)
        for (pk, (cosine, sentence)), logit in zip(nearest.items(), logits, strict=True)
    }
