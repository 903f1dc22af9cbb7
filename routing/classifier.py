"""A logistic model that tells the routes apart by a message's embedding and its wording.

Half of its input depends on the encoder, so it is fitted on first use, from the model-labelled lines in examples/,
and kept beside that encoder's files.
"""

import fcntl
import hashlib
import re
import sys
import tempfile
import threading
import zlib
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from inference.downloads import model_folder
from inference.encoder import encoder_name, load_encoder
from inference.runtime import Floats
from memories.retrieval.ranker import softmax

EXAMPLES = Path(__file__).with_name("examples")
ROUTES = ("direct", "lookup", "recall", "synthesize")
_BUCKETS = 2**15
_EMBEDDING_WEIGHT = 0.6
_TRAIT_WEIGHT = 0.3
_MOST_WORDS = 40
_FIRST_PERSON = re.compile(r"\b(?:i|im|ive|my|mine|myself|we|our|us)\b")
_SECOND_PERSON = re.compile(r"(?<!can )(?<!ould )(?<!will )\b(?:you|u)\b|\b(?:your|yours|yourself|ur)\b")
_LOOKS_BACK = re.compile(
    r"\b(?:say|said|told|mention\w*|discuss\w*|talk\w*|suggest(?:ed|ion)|recommend(?:ed|ation)|gave|showed|explained|"
    r"notes?|memor\w+|remember|recall|saved|chats?|conversations?|last time|earlier|again)\b"
)
_BRINGS_TEXT = re.compile(r"[:：]\s*(?:\S+\s+){4}|\n")
_loading = threading.Lock()


@dataclass(frozen=True)
class Classifier:
    by_embedding: Floats
    by_wording: Floats
    bias: Floats

    def chances(self, message: str, vector: Floats) -> dict[str, float]:
        wording = _wording(message)
        scores = self.by_embedding @ vector + self.by_wording[:, list(wording)] @ list(wording.values()) + self.bias
        return dict(zip(ROUTES, softmax(scores).tolist(), strict=True))


def _wording(message: str) -> dict[int, float]:
    """The weight of each bucket that the message's phrases and traits are hashed to."""
    phrases = _phrases(message)
    weights = dict.fromkeys(sorted(phrases), len(phrases) ** -0.5) | dict.fromkeys(_traits(message), _TRAIT_WEIGHT)
    return {zlib.crc32(feature.encode()) % _BUCKETS: weight for feature, weight in weights.items()}


def _traits(message: str) -> list[str]:
    """Combinations that a linear model cannot form: "you" asks about the assistant, unless the message looks back."""
    text = message[:1000].lower()
    me, you, looks_back = (bool(cue.search(text)) for cue in (_FIRST_PERSON, _SECOND_PERSON, _LOOKS_BACK))
    return [
        f"~persons {me} {you} {looks_back}",
        f"~length {min(len(text.split()) // 15, 3)} {looks_back}",
        f"~pasted {bool(_BRINGS_TEXT.search(text))}",
    ]


def _phrases(message: str) -> set[str]:
    """Words and pairs of words, plainly and with every name alike."""
    tokens = re.findall(r"\w+|[?#:\n]", message[:1000])[:_MOST_WORDS]
    plain = ["^", *(token.lower() for token in tokens), "$"]
    shapes = [
        "^",
        *("N" if n and token.istitle() and token != "I" else token.lower() for n, token in enumerate(tokens)),
        "$",
    ]
    return {
        *plain,
        *shapes,
        *map(" ".join, pairwise(plain)),
        *map(" ".join, pairwise(shapes)),
        " ".join(shapes[:4]),
    }


def read_labelled(folder: Path, routes: tuple[str, ...] = ROUTES) -> list[tuple[str, str]]:
    """Messages with their routes, from a folder that has a file of lines for each route."""
    files = {route: folder / f"{route}.txt" for route in routes}
    return [(line, route) for route, file in files.items() for line in file.read_text("utf-8").splitlines() if line]


def fit(examples: list[tuple[str, str]], vectors: Floats) -> Classifier:
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression

    wording = sparse.lil_matrix((len(examples), _BUCKETS))
    for row, (message, _) in enumerate(examples):
        weights = _wording(message)
        wording[row, list(weights)] = list(weights.values())
    used = np.unique(wording.nonzero()[1])  # fitting the empty buckets too would take several times as long
    # Centred and scaled, since one encoder's vectors lie much closer together than another's.
    centre = vectors.mean(axis=0)
    scale = _EMBEDDING_WEIGHT / np.linalg.norm(vectors - centre, axis=1).mean()
    features = sparse.hstack([(vectors - centre) * scale, wording.tocsr()[:, used]], format="csr")
    # Balanced, so that a route is not favoured for having more examples.
    model = LogisticRegression(C=20, max_iter=500, class_weight="balanced")
    model.fit(features, [ROUTES.index(route) for _, route in examples])
    by_embedding = model.coef_[:, : len(centre)] * scale
    by_wording = np.zeros((len(ROUTES), _BUCKETS), dtype=model.coef_.dtype)
    by_wording[:, used] = model.coef_[:, len(centre) :]
    return Classifier(by_embedding, by_wording, model.intercept_ - by_embedding @ centre)


@cache
def _load(encoder: str) -> Classifier:
    examples = read_labelled(EXAMPLES)
    version = hashlib.sha256(repr(examples).encode() + Path(__file__).read_bytes()).hexdigest()[:12]
    path = model_folder(encoder) / f"router-{version}.npz"
    if not path.exists():
        embed = load_encoder(encoder).encode_queries
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # another process may be at it
            if not path.exists():
                print("Fitting the router to the encoder (once)...", file=sys.stderr, flush=True)
                fitted = fit(examples, embed([message for message, _ in examples]))
                with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
                    np.savez(draft, **vars(fitted))
                Path(draft.name).replace(path)
    with np.load(path) as stored:
        return Classifier(**stored)


def classifier_for(encoder: str) -> Classifier:
    with _loading:  # or every thread that comes meanwhile would fit one too
        return _load(encoder)


def current_classifier() -> Classifier:
    return classifier_for(encoder_name())
