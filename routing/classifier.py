"""A logistic model that tells the routes apart by a message's embedding and its wording.

Half of its input depends on the encoder, so it is fitted on first use, from the model-labelled lines in examples/,
and kept beside that encoder's files.
"""

import hashlib
import re
import sys
import tempfile
import zlib
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from django.conf import settings

from inference.downloads import model_folder
from inference.encoder import current_encoder
from inference.runtime import Floats
from memories.retrieval.ranker import softmax

EXAMPLES = Path(__file__).with_name("examples")
ROUTES = ("direct", "lookup", "recall", "synthesize")
_BUCKETS = 2**15
_EMBEDDING_WEIGHT = 1.0
_MOST_WORDS = 40


@dataclass(frozen=True)
class Classifier:
    by_embedding: Floats
    by_wording: Floats
    bias: Floats

    def chances(self, message: str, vector: Floats) -> dict[str, float]:
        buckets = _buckets(message)
        scores = self.by_embedding @ vector + self.by_wording[:, buckets].sum(axis=1) / len(buckets) ** 0.5 + self.bias
        return dict(zip(ROUTES, softmax(scores).tolist(), strict=True))


def _buckets(message: str) -> list[int]:
    """Hashed words and pairs of words, plainly and with every name alike."""
    tokens = re.findall(r"\w+|[?#:\n]", message[:1000])[:_MOST_WORDS]
    plain = ["^", *(token.lower() for token in tokens), "$"]
    shapes = [
        "^",
        *("N" if n and token.istitle() and token != "I" else token.lower() for n, token in enumerate(tokens)),
        "$",
    ]
    features = {
        *plain,
        *shapes,
        *map(" ".join, pairwise(plain)),
        *map(" ".join, pairwise(shapes)),
        " ".join(shapes[:4]),
    }
    return sorted({zlib.crc32(feature.encode()) % _BUCKETS for feature in features})


def read_labelled(folder: Path) -> list[tuple[str, str]]:
    """Messages with their routes, from a folder that has a file of lines for each route."""
    files = {route: folder / f"{route}.txt" for route in ROUTES}
    return [(line, route) for route, file in files.items() for line in file.read_text("utf-8").splitlines() if line]


def fit(examples: list[tuple[str, str]], vectors: Floats) -> Classifier:
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression

    wording = sparse.lil_matrix((len(examples), _BUCKETS))
    for row, (message, _) in enumerate(examples):
        buckets = _buckets(message)
        wording[row, buckets] = 1 / len(buckets) ** 0.5
    # Centred and scaled, since one encoder's vectors lie much closer together than another's.
    centre = vectors.mean(axis=0)
    scale = _EMBEDDING_WEIGHT / np.linalg.norm(vectors - centre, axis=1).mean()
    features = sparse.hstack([(vectors - centre) * scale, wording], format="csr")
    model = LogisticRegression(C=20, max_iter=500).fit(features, [ROUTES.index(route) for _, route in examples])
    by_embedding = model.coef_[:, : len(centre)] * scale
    return Classifier(by_embedding, model.coef_[:, len(centre) :], model.intercept_ - by_embedding @ centre)


@cache
def _load(encoder: str) -> Classifier:
    examples = read_labelled(EXAMPLES)
    version = hashlib.sha256(repr(examples).encode() + Path(__file__).read_bytes()).hexdigest()[:12]
    path = model_folder(encoder) / f"router-{version}.npz"
    if not path.exists():
        embed = current_encoder().encode_queries
        print("Fitting the router to the encoder (once)...", file=sys.stderr, flush=True)
        fitted = fit(examples, embed([message for message, _ in examples]))
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            np.savez(draft, **vars(fitted))
        Path(draft.name).replace(path)
    with np.load(path) as stored:
        return Classifier(**stored)


def current_classifier() -> Classifier:
    return _load(settings.RECOLLECT_ENCODER)
