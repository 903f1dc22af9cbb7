"""Tells the routes and the built-in tools apart, by a message's embedding and its wording.

A logistic model and a network with one hidden layer read the same input, and their scores are averaged: they err in
different places. Both are fitted on the model-labelled lines in examples/. Half of the input depends on the encoder,
so the weights for the default one come with the code, and those for another are fitted on first use and kept beside
that encoder's files.
"""

import fcntl
import hashlib
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from inference.downloads import model_folder
from inference.encoder import encoder_name, load_encoder
from inference.runtime import Floats
from memories.retrieval.ranker import softmax
from routing.augmentation import variants_of
from routing.features import wording

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix
    from sklearn.neural_network import MLPClassifier

EXAMPLES = Path(__file__).with_name("examples")
SHIPPED = Path(__file__).with_name("classifier.npz")
ROUTES = ("direct", "lookup", "recall", "synthesize")  # those that neither run nor change anything
_TOOLS = "tools/"
_EMBEDDING_WEIGHT = 1.2
_FREEDOM = 20  # scikit-learn's C
_BALANCE = 0.6  # at 1, a route is not favoured at all for having more examples
_DOUBT = 0.6  # added to the score of `direct`, which is commoner in life than among the examples
_SHRINKAGE = 2
_HIDDEN, _EPOCHS, _DROPOUT = 32, 14, 0.5
_STEP = 1 / 32  # rounded to this, the weights compress to a third
_loading = threading.Lock()


@dataclass(frozen=True)
class Chances:
    routes: Mapping[str, float]
    tools: Mapping[str, float]  # together, the chance of the route `tool`

    def best(self, among: tuple[str, ...]) -> str:
        return max(among, key=lambda route: self.routes.get(route, 0))


@dataclass(frozen=True)
class Classifier:
    labels: NDArray[np.str_]
    by_embedding: Floats
    buckets: NDArray[np.int32]  # those that examples share, in order
    by_wording: Floats  # a row for each of them
    bias: Floats
    centre: Floats
    whitening: Floats
    hidden_by_embedding: Floats = field(default_factory=lambda: np.zeros(0))
    hidden_by_wording: NDArray[np.int8] = field(default_factory=lambda: np.zeros(0, np.int8))  # in steps
    hidden_bias: Floats = field(default_factory=lambda: np.zeros(0))  # empty without a network
    by_hidden: Floats = field(default_factory=lambda: np.zeros(0))

    def read(self, message: str, vector: Floats) -> Chances:
        features = wording(message)
        buckets = np.array(list(features), dtype=np.int32)
        rows = np.searchsorted(self.buckets, buckets).clip(max=len(self.buckets) - 1)
        weights = np.array(list(features.values()), dtype=np.float32) * (self.buckets[rows] == buckets)
        scores = self.by_embedding @ vector + weights @ self.by_wording[rows] + self.bias
        if self.hidden_bias.size:
            hidden = self.hidden_by_embedding @ vector + _STEP * weights @ self.hidden_by_wording[rows]
            scores += self.by_hidden @ (hidden + self.hidden_bias).clip(min=0)
        routes, tools = {}, {}
        for label, chance in zip(self.labels.tolist(), softmax(scores).tolist(), strict=True):
            if label.startswith(_TOOLS):
                tools[label.removeprefix(_TOOLS)] = chance
            else:
                routes[label] = chance
        return Chances(routes | {"tool": sum(tools.values())}, tools)

    def chances(self, message: str, vector: Floats) -> dict[str, float]:
        """Of ROUTES, given that it is one of them."""
        routes = self.read(message, vector).routes
        whole = sum(routes[route] for route in ROUTES) or 1
        return {route: routes[route] / whole for route in ROUTES}

    def subjects(self, vectors: Floats) -> Floats:
        """Unit vectors without what all requests share, and with less of how they are phrased."""
        whitened = (vectors - self.centre) @ self.whitening
        return whitened / np.linalg.norm(whitened, axis=-1, keepdims=True).clip(min=1e-9)


def read_labelled(folder: Path, routes: tuple[str, ...] = ROUTES) -> list[tuple[str, str]]:
    """Messages with their routes, from a folder that has a file of lines for each route."""
    files = {route: folder / f"{route}.txt" for route in routes}
    return [(line, route) for route, file in files.items() for line in file.read_text("utf-8").splitlines() if line]


def all_examples() -> list[tuple[str, str]]:
    """With their variants. Those for a tool are labelled as in `tools/daily_plan`."""
    labels = sorted(path.relative_to(EXAMPLES).with_suffix("").as_posix() for path in EXAMPLES.rglob("*.txt"))
    written = read_labelled(EXAMPLES, tuple(labels))
    return written + variants_of(written)


def fit(examples: list[tuple[str, str]], vectors: Floats) -> Classifier:
    from scipy import sparse
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    worded = DictVectorizer(dtype=np.float32)
    phrases = worded.fit_transform(wording(message) for message, _ in examples)
    shared = np.flatnonzero(phrases.getnnz(axis=0) > 1)  # what only one example has says little of others
    used = np.array(worded.feature_names_, dtype=np.int32)[shared]
    # Centred and scaled, since one encoder's vectors lie much closer together than another's.
    centre = vectors.mean(axis=0)
    scale = _EMBEDDING_WEIGHT / np.linalg.norm(vectors - centre, axis=1).mean()
    features = sparse.hstack([(vectors - centre) * scale, phrases[:, shared]], format="csr")
    routes = [label.partition("/")[0] for _, label in examples]
    sizes = Counter(routes)
    shares = np.array([sizes[route] ** -_BALANCE for route in routes])
    labels, shares = np.array([label for _, label in examples]), shares / shares.mean()
    model = LogisticRegression(C=_FREEDOM, max_iter=500).fit(features, labels, sample_weight=shares)
    network = _fit_network(features, labels, shares)

    (into_hidden, from_hidden), size = network.coefs_, len(centre)
    by_embedding, hidden_by_embedding = model.coef_[:, :size] * scale / 2, into_hidden[:size].T * scale
    bias = (model.intercept_ + network.intercepts_[1]) / 2 - by_embedding @ centre
    spreads, axes = np.linalg.eigh(np.cov(vectors.T))
    return Classifier(
        labels=model.classes_,
        by_embedding=by_embedding,
        buckets=used,
        by_wording=(np.round(model.coef_[:, size:].T / 2 / _STEP) * _STEP + 0.0).astype(np.float16),
        bias=bias + _DOUBT * (model.classes_ == "direct"),
        centre=centre,
        whitening=(axes / np.sqrt(spreads / spreads.mean() + _SHRINKAGE)).astype(np.float16),
        hidden_by_embedding=hidden_by_embedding,
        hidden_by_wording=np.round(into_hidden[size:] / _STEP).clip(-127, 127).astype(np.int8),
        hidden_bias=network.intercepts_[0] - hidden_by_embedding @ centre,
        by_hidden=from_hidden.T / 2,
    )


def _fit_network(features: "csr_matrix", labels: NDArray[np.str_], shares: Floats) -> "MLPClassifier":
    """Each pass hides another part of the input, so that it cannot lean on one word."""
    from sklearn.neural_network import MLPClassifier

    chance, classes = np.random.default_rng(0), np.unique(labels)
    network = MLPClassifier((_HIDDEN,), learning_rate_init=0.005, random_state=np.random.RandomState(0))
    for _ in range(_EPOCHS):
        seen = features.astype(np.float32)
        seen.data *= (chance.random(seen.nnz) > _DROPOUT) / (1 - _DROPOUT)
        network.partial_fit(seen, labels, classes=classes, sample_weight=shares)
    return network


def version(encoder: str) -> str:
    """It changes with whatever the weights depend on."""
    examples = all_examples()
    probes = [sorted((bucket, round(weight, 4)) for bucket, weight in wording(m).items()) for m, _ in examples[::100]]
    recipe = (encoder, examples, probes, _EMBEDDING_WEIGHT, _FREEDOM, _BALANCE, _DOUBT, _SHRINKAGE)
    return hashlib.sha256(ascii((recipe, _HIDDEN, _EPOCHS, _DROPOUT)).encode()).hexdigest()[:12]


def refit(encoder: str, path: Path) -> None:
    examples = all_examples()
    fitted = fit(examples, load_encoder(encoder).encode_queries([message for message, _ in examples]))
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        np.savez_compressed(draft, version=version(encoder), **vars(fitted))
    Path(draft.name).chmod(0o644)
    Path(draft.name).replace(path)


def stored(path: Path, wanted: str) -> Classifier | None:
    if not path.exists():
        return None
    with np.load(path) as file:
        arrays = dict(file)
    if arrays.pop("version") != wanted:
        return None
    return Classifier(**arrays | {"whitening": arrays["whitening"].astype(np.float32)})


@cache
def _load(encoder: str) -> Classifier:
    wanted = version(encoder)
    path = model_folder(encoder) / f"router-{wanted}.npz"
    if found := stored(SHIPPED, wanted) or stored(path, wanted):
        return found
    load_encoder(encoder)  # which makes its folder
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another process may be at it
        if not path.exists():
            print("Fitting the router to the encoder (once)...", file=sys.stderr, flush=True)
            refit(encoder, path)
    found = stored(path, wanted)
    assert found
    return found


def classifier_for(encoder: str) -> Classifier:
    with _loading:  # or every thread that comes meanwhile would fit one too
        return _load(encoder)


def current_classifier() -> Classifier:
    return classifier_for(encoder_name())
