"""Tells the routes and the built-in tools apart, by a message's embedding and its wording.

A logistic model and a network with one hidden layer read the same input. Their scores are averaged, because they make
different mistakes. The weights depend on the encoder: those for the default one are shipped, and those for any other
are fitted on first use and cached beside that encoder's files.
"""

import fcntl
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from inference.downloads import model_folder
from inference.encoder import encoder_name, load_encoder
from inference.runtime import Floats
from memories.retrieval.ranker import softmax
from routing.features import wording

# `classifier_training.recipe_digest()`, kept as a constant so that start-up reads no examples. A test checks it.
VERSION = "c0ddfac73d8d"
EXAMPLES = Path(__file__).with_name("examples")
SHIPPED, SHIPPED_ENCODER = Path(__file__).with_name("classifier.npz"), "intfloat/e5-small-v2"
ROUTES = ("direct", "lookup", "recall", "synthesize")  # the read-only routes
STEP = 1 / 32  # weights are rounded to multiples of this, which compresses them to a third
_TOOLS = "tools/"
_loading = threading.Lock()


@dataclass(frozen=True)
class Probabilities:
    routes: Mapping[str, float]
    tools: Mapping[str, float]  # these sum to the probability of the route `tool`

    def best(self, among: tuple[str, ...]) -> str:
        return max(among, key=lambda route: self.routes.get(route, 0))


@dataclass(frozen=True)
class Classifier:
    labels: NDArray[np.str_]
    by_embedding: Floats
    buckets: NDArray[np.int32]  # sorted hashes of the wording features that several examples have
    by_wording: Floats  # a row for each bucket
    bias: Floats
    centre: Floats
    whitening: Floats
    hidden_by_embedding: Floats
    hidden_by_wording: NDArray[np.int8]  # in units of STEP
    hidden_bias: Floats
    by_hidden: Floats

    def read(self, message: str, vector: Floats) -> Probabilities:
        features = wording(message)
        buckets = np.array(list(features), dtype=np.int32)
        rows = np.searchsorted(self.buckets, buckets).clip(max=len(self.buckets) - 1)
        weights = np.array(list(features.values()), dtype=np.float32) * (self.buckets[rows] == buckets)
        scores = self.by_embedding @ vector + weights @ self.by_wording[rows] + self.bias
        hidden = self.hidden_by_embedding @ vector + STEP * weights @ self.hidden_by_wording[rows]
        scores += self.by_hidden @ (hidden + self.hidden_bias).clip(min=0)
        routes, tools = {}, {}
        for label, probability in zip(self.labels.tolist(), softmax(scores).tolist(), strict=True):
            if label.startswith(_TOOLS):
                tools[label.removeprefix(_TOOLS)] = probability
            else:
                routes[label] = probability
        return Probabilities(routes | {"tool": sum(tools.values())}, tools)

    def chances(self, message: str, vector: Floats) -> dict[str, float]:
        """The probability of each of ROUTES, normalized over those routes."""
        routes = self.read(message, vector).routes
        whole = sum(routes[route] for route in ROUTES) or 1
        return {route: routes[route] / whole for route in ROUTES}

    def subjects(self, vectors: Floats) -> Floats:
        """Centres, whitens and normalizes embeddings, so that they reflect the subject more than the phrasing."""
        whitened = (vectors - self.centre) @ self.whitening
        return whitened / np.linalg.norm(whitened, axis=-1, keepdims=True).clip(min=1e-9)


def read_labelled(folder: Path, routes: tuple[str, ...] = ROUTES) -> list[tuple[str, str]]:
    """Messages with their routes, from a folder that has a file of lines for each route."""
    files = {route: folder / f"{route}.txt" for route in routes}
    return [(line, route) for route, file in files.items() for line in file.read_text("utf-8").splitlines() if line]


def weights_path(encoder: str) -> Path:
    return SHIPPED if encoder == SHIPPED_ENCODER else model_folder(encoder) / f"router-{VERSION}.npz"


@cache
def _load(encoder: str) -> Classifier:
    path = weights_path(encoder)
    if not path.exists():
        from routing.classifier_training import train  # imports scikit-learn, which serving does not need

        load_encoder(encoder)  # creates the encoder's folder
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # another process may be fitting it
            if not path.exists():
                print("Fitting the router to the encoder (once)...", file=sys.stderr, flush=True)
                train(encoder)
    with np.load(path) as file:
        arrays = {each.name: file[each.name] for each in fields(Classifier)}
    return Classifier(**arrays | {"whitening": arrays["whitening"].astype(np.float32)})


def classifier_for(encoder: str) -> Classifier:
    with _loading:  # `cache` alone would let several threads fit at once
        return _load(encoder)


def current_classifier() -> Classifier:
    return classifier_for(encoder_name())
