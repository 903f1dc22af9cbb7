"""Reads what a message wants of a document. A classifier says so, fitted on the model-labelled document_examples/."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from itertools import groupby
from pathlib import Path
from random import Random

from inference.classifier import Examples, Task, register
from inference.encoder import QueryVector
from nlp.english import STOP_WORDS
from nlp.outline import LABELS
from nlp.terms import query_terms
from routing.grammar.dialogue import is_statement

_EXAMPLES = Path(__file__).with_name("document_examples")
_SURE, _VERY_SURE = 0.6, 0.8

# They stand for whichever document is at hand.
DOCUMENT_NOUNS = frozenset(
    query_terms("document doc docs docx file pdf txt md text page note paste attachment upload log output")
)
# They name a document if its title has them, and otherwise they too stand for the one at hand.
GENRES = frozenset(
    query_terms(
        "report contract agreement article paper essay manual guide policy letter email transcript book draft spec "
        "function script config configuration conf snippet code query command class method template recipe list"
    )
)
_REQUEST_WORDS = frozenset(
    query_terms(
        "summarise summarize summary sum tldr tl dr gist overview recap outline main key points takeaways say tell "
        "show give get read print display quote send paste pull bring find need want mention cover state explain "
        "go let see please pls plz thanks u ur quick quickly brief briefly short whole full entire exactly "
        "verbatim back one thing save import drop attach share write earlier last latest old error errors wrong "
        "fail according regarding called "
        f"titled heading bit {LABELS.replace('|', ' ')}"
    )
)
_POINTS = re.compile(r"\b(?:it|its|this|that|above)\b", re.IGNORECASE)
_BEFORE_A_SUBJECT = frozenset({"about", "regarding", "under", "re", "for", "if", "whether"})


class Want(StrEnum):
    SUMMARY = auto()
    SECTION = auto()
    ERRORS = auto()
    TEXT = auto()  # itself, verbatim
    ANSWER = auto()  # to a question about what it says


def _with_documents(examples: Examples) -> Examples:
    """Each `{}` is filled in with ways to point at a document, and with names. The label gains /held or /named."""
    random, filled = Random(0), []
    for line, label in examples:
        if "{}" not in line:
            filled.append((line, label if label == "other" else f"{label}/held"))
            continue
        kind = {"errors": "logs", "text": "texts"}.get(label, "documents")
        for way in ("held", "named"):
            fillers = (_EXAMPLES / f"{kind}.{way}").read_text("utf-8").splitlines()
            own = label if label == "other" else f"{label}/{way}"
            chosen = random.sample(fillers, 1 if label == "other" else 2) + ["it"] * (way == "held")
            filled += [(line.replace("{}", each), own) for each in dict.fromkeys(chosen)]
    return filled


REQUESTS = register(Task("documents", _EXAMPLES, Path(__file__).with_name("documents.npz"), augment=_with_documents))


@dataclass(frozen=True)
class Request:
    message: str
    want: Want
    probability: float
    names_it: bool  # otherwise it only points: "it", "that file"

    @property
    def has_a_noun(self) -> bool:
        return not (DOCUMENT_NOUNS | GENRES).isdisjoint(query_terms(self.message))

    def phrases(self, *, with_subjects: bool = True) -> Sequence[Sequence[str]]:
        """The terms of each run of words that are no part of the request itself. A subject follows "about"."""
        found, before = [], ""
        for is_own, run in groupby(re.findall(r"[^\W_]+|[,;?!]", self.message.lower()), key=_is_own_word):
            run_words = list(run)
            if is_own and (with_subjects or not before):
                found.append(query_terms(" ".join(run_words)))
            elif not is_own:
                before = next((word for word in run_words if word in _BEFORE_A_SUBJECT), "")
        return found


def _is_own_word(word: str) -> bool:
    terms = set() if word in STOP_WORDS else set(query_terms(word))
    return bool(terms & GENRES or terms - _REQUEST_WORDS - DOCUMENT_NOUNS)


def read_request(message: str, vector: QueryVector) -> Request | None:
    """None for a message that is about no document."""
    found = REQUESTS.classify(message, vector.encoder, vector.values)
    if found["other"] > 1 - _SURE:
        return None
    shares = {want: found[f"{want}/held"] + found[f"{want}/named"] for want in Want}
    want = max(shares, key=shares.__getitem__)
    request = Request(message, want, shares[want], found[f"{want}/named"] > found[f"{want}/held"])
    # Search answers a plain question too, and from all of memory, so a doubtful one is left to it.
    is_plain = want == Want.ANSWER and request.names_it and not request.has_a_noun
    if request.probability < _VERY_SURE and (is_plain or is_statement(message)):
        return None
    points = request.has_a_noun or _POINTS.search(message) or not request.phrases()
    return replace(request, names_it=True) if want in (Want.SUMMARY, Want.TEXT) and not points else request
