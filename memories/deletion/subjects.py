"""What is to be forgotten, in the user's words, and a classifier of the areas of life that such words name.

The encoder alone hardly connects "my car" with "I drive a Skoda". The classifier learns that from `areas.txt`, which
has, for each area, both the ways to name it and the things that people tell about it.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from pathlib import Path

import numpy as np
import regex
from rapidfuzz.distance import Prefix

from inference.classifier import Examples, Task, register
from inference.encoder import Encoder, QueryVector
from inference.runtime import Floats
from memories.deletion.leaks import names_in
from memories.statements.tagger import TAGGER
from nlp.people import relation_in
from nlp.terms import query_terms, words
from nlp.wording import clipped, hashed

_OTHER = "other"
_SHARPNESS = 1.5  # with few examples of each area, the classifier is less sure than it should be
_PERSON = "person-"  # starts the areas that are people or animals
_DETERMINER = re.compile(r"(?i)^(?:my|our|the) ")
_CLAUSE = re.compile(r"(?i)(?:wh(?:at|ere|en|o|ich|y)|how)\b")
_OTHER_SCRIPT = regex.compile(r"[^\P{L}\p{Latin}]{2}")
FIRST_PERSON = frozenset("i im ive me my mine we our".split())


def _read_areas() -> dict[str, list[list[str]]]:
    """Each area's lines of examples. The first has its names."""
    _, *sections = Path(__file__).with_name("areas.txt").read_text("utf-8").split("\n\n[")
    parts = (section.partition("]\n") for section in sections)
    return {area: [line.split(" | ") for line in lines.splitlines()] for area, _, lines in parts}


@cache
def _names() -> dict[str, set[frozenset[str]]]:
    areas = _read_areas().items()
    return {area: {frozenset(query_terms(name)) for name in lines[0]} for area, lines in areas if area != _OTHER}


class _Areas(Task):
    def examples(self) -> Examples:
        return [(text, area) for area, lines in _read_areas().items() for line in lines for text in line]


def _wording(text: str) -> dict[int, float]:
    """Only the terms: an area shows in the words, not in the grammar."""
    terms = query_terms(re.sub(r"\d+(?:[.,]\d+)*", "0", clipped(text)))
    return hashed(dict.fromkeys(terms, 0.8 / max(len(terms), 1) ** 0.5))


AREAS = register(_Areas("areas", Path(__file__).parent, Path(__file__).with_name("areas.npz"), _wording))


def areas_of(text: str, encoder: str, vector: Floats) -> Floats:
    """The probability of each area. They add up to less than 1 for a text that may be about none."""
    chances = AREAS.classify(text, encoder, vector)
    sharpened = np.array(list(chances.values())) ** _SHARPNESS
    return sharpened / sharpened.sum() * [label != _OTHER for label in chances]


@dataclass(frozen=True)
class Subject:
    text: str
    topic: str  # without words that only frame it
    encoder: Encoder

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(query_terms(self.topic))

    @cached_property
    def is_clause(self) -> bool:
        """As "where I live". Its words are verbs, which turn up in much else."""
        return bool(_CLAUSE.match(self.text))

    @cached_property
    def is_personal(self) -> bool:
        return not FIRST_PERSON.isdisjoint(words(self.text))

    @cached_property
    def has_a_sense(self) -> bool:
        """False for a bare word, which matches in all of its senses."""
        return self.is_clause or self.is_personal or self.bare != self.text

    @property
    def bare(self) -> str:
        return _DETERMINER.sub("", self.text)

    @property
    def is_in_latin_script(self) -> bool:
        """The models that judge meaning read no other."""
        return not _OTHER_SCRIPT.search(self.text)

    @cached_property
    def queries(self) -> list[QueryVector]:
        return [self.encoder.encode_query(text) for text in dict.fromkeys((self.text, self.bare))]

    @cached_property
    def areas(self) -> Floats:
        return areas_of(self.text, self.encoder.name, self.queries[0].values)

    @cached_property
    def named_areas(self) -> Floats:
        """1 for each area that it names as a whole. "My guitar" is in the area of instruments, but means only one."""
        labels = AREAS.load(self.encoder.name).labels.tolist()
        return np.array([bool(self.terms) and self.terms in _names().get(area, ()) for area in labels], np.float32)

    @cached_property
    def is_a_person(self) -> float:
        """The probability that it names someone else, as "my kids" does."""
        return float(self.areas @ np.char.startswith(AREAS.load(self.encoder.name).labels, _PERSON))

    @cached_property
    def is_anothers(self) -> bool:
        """As "my son's allergy" or "where my sister lives"."""
        return len(self.terms) > 1 and bool(relation_in(self.text) or re.search(r"\w['’]s ", self.bare))

    @property
    def has_an_area(self) -> bool:
        return bool(self.areas.max() >= 0.5)

    @cached_property
    def tags(self) -> dict[str, float]:
        """The probability of each kind and topic of statement."""
        return TAGGER.classify(self.text, self.encoder.name, self.queries[0].values)

    @cached_property
    def directions(self) -> list[Floats]:
        """Where to look among stored vectors: towards its words, and towards what people tell of its area."""
        towards_area = self.areas @ AREAS.load(self.encoder.name).by_embedding
        own = np.mean([each.values for each in self.queries], axis=0)
        return [own, own + towards_area / max(float(np.linalg.norm(towards_area)), 1e-9)]

    def closeness(self, vector: Floats) -> float:
        """As a z-score, which means about the same for every encoder."""
        return float(np.mean([each.standardise(vector @ each.values) for each in self.queries]))

    def is_echoed_in(self, reply: str) -> bool:
        """By the words as written: "manage" is no echo of "my manager". A clause's verbs turn up in any reply."""
        said = {word.removesuffix("s") for word in words(reply)}
        named = {word.removesuffix("s") for word in words(self.topic) if query_terms(word)}
        return not self.is_clause and named <= said

    def is_asked_in(self, question: str) -> bool:
        """For a question with its words. "Where does my sister live?" does not ask "where I live"."""
        return not self.is_clause or relation_in(question) == relation_in(self.text)

    def is_name(self, texts: Iterable[str]) -> bool:
        """Whether it is a code, or these texts write it as a name. Names have no synonyms, yet all embed alike."""
        names = {name for text in texts for name in names_in(text)}
        is_capitalised = self.text.istitle() and not self.has_an_area  # a form's field may capitalise any word
        return not self.has_a_sense and (is_capitalised or self.terms <= names | names_in(self.text.lower()))

    def is_only_spelt_like(self, text: str) -> bool:
        """The encoder reads a rare word in pieces, so it takes Daniela for Daniel. "Allergic" does mean "allergy"."""
        if self.has_an_area:
            return False
        own, names = set(query_terms(text)), names_in(text)
        for term, other in product(self.terms - own, own - self.terms):
            shared = Prefix.similarity(term, other)
            if shared >= 3 and (other in names or not term.isalpha() or shared < 0.7 * min(len(term), len(other))):
                return True
        return False
