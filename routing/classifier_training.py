"""Fits the router's classifier on the model-labelled lines in examples/, and on noisy variants of them.

This is in `routing` because weights for an encoder other than the default one are fitted on first use.
"""

import hashlib
import random
import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from inference.encoder import load_encoder
from inference.runtime import Floats
from routing import classifier
from routing.classifier import STEP, Classifier
from routing.features import wording

_EMBEDDING_WEIGHT = 1.2
_C = 20  # inverse regularization strength
_BALANCE = 0.6  # class weighting: at 1, a route gains nothing from having more examples
_DIRECT_BIAS = 0.6  # `direct` is commoner in real use than among the examples
_SHRINKAGE = 2
_HIDDEN, _EPOCHS, _DROPOUT = 32, 14, 0.5

_PREAMBLES = Path(__file__).with_name("preambles.txt")
_WITH_PREAMBLE, _POLITE, _MISTYPED = 0.14, 0.05, 0.07  # the share of examples that get each kind of variant
_WITH_CONTEXT = 0.16
_MAX_LENGTH = 90
_STATEMENT = re.compile(
    r"(?:I|I'm|I've|[Mm]y|[Ww]e|[Oo]ur|[Tt]he) (?!.*(?:[?:]|\b(?:how|what|why|you|want|need|help)\b))"
)
_JOINS = (". ", ", so ", ", ", " and ", ". Anyway, ", " so ")
_BEFORE = ("hey, ", "ok so ", "quick one: ", "um ", "Hi there. ", "Sorry to bother you, ", "btw ", "oh and ")
_AFTER = (" please", " pls", ", thanks", " thx", ", if you don't mind", ". Thank you!", " when you get a sec")


def _mistyped(message: str, rng: random.Random) -> str:
    words = re.sub(r"['’?,.!]", "", message.lower()).split()
    if long := [place for place, word in enumerate(words) if len(word) > 3]:
        place = rng.choice(long)
        word = words[place]
        at = rng.randrange(1, len(word) - 1)
        words[place] = word[:at] + word[at + 1] + rng.choice(("", word[at])) + word[at + 2 :]
    return " ".join(words)


def _with_context(message: str, statements: list[str], rng: random.Random) -> str:
    """People give their reasons before a request or after it, and the route is that of the request."""
    first, second = (rng.choice(statements).rstrip(".!") for _ in range(2))
    lead, join = rng.choice((first, f"{first} and {second}")), rng.choice(_JOINS)
    forms = (
        f"{lead}{join}{message}",
        f"{first}{join}{message.rstrip('.')}, {second}",
        f"{message.rstrip('.')}, {lead}",
    )
    return rng.choices(forms, (3, 1, 1))[0]


def _variant(message: str, preambles: list[str], statements: list[str]) -> str | None:
    rng = random.Random(message)  # seeded by the message, so that adding an example changes few other variants
    draw = rng.random()
    if draw < _WITH_PREAMBLE:
        return f"{rng.choice(preambles)} {message}"
    if draw < _WITH_PREAMBLE + _POLITE:
        return f"{rng.choice(_BEFORE)}{message.rstrip('?.!')}{rng.choice(_AFTER)}"
    if draw < _WITH_PREAMBLE + _POLITE + _MISTYPED:
        return _mistyped(message, rng)
    return _with_context(message, statements, rng) if statements and draw > 1 - _WITH_CONTEXT else None


def _variants_of(examples: list[tuple[str, str]]) -> list[tuple[str, str]]:
    preambles = _PREAMBLES.read_text("utf-8").splitlines()
    statements = [message for message, label in examples if label == "direct" and _STATEMENT.match(message)]
    varied = (
        (_variant(message, preambles, statements), label) for message, label in examples if len(message) <= _MAX_LENGTH
    )
    return [(message, label) for message, label in varied if message]


def all_examples() -> list[tuple[str, str]]:
    """The examples and their variants. A tool's label looks like `tools/daily_plan`."""
    folder = classifier.EXAMPLES
    labels = sorted(path.relative_to(folder).with_suffix("").as_posix() for path in folder.rglob("*.txt"))
    written = classifier.read_labelled(folder, tuple(labels))
    return written + _variants_of(written)


def fit(examples: list[tuple[str, str]], vectors: Floats) -> Classifier:
    worded = DictVectorizer(dtype=np.float32)
    phrases = worded.fit_transform(wording(message) for message, _ in examples)
    shared = np.flatnonzero(phrases.getnnz(axis=0) > 1)  # a feature of a single example does not generalize
    used = np.array(worded.feature_names_, dtype=np.int32)[shared]
    # Centred and scaled, since one encoder's vectors lie much closer together than another's.
    centre = vectors.mean(axis=0)
    scale = _EMBEDDING_WEIGHT / np.linalg.norm(vectors - centre, axis=1).mean()
    features = sparse.hstack([(vectors - centre) * scale, phrases[:, shared]], format="csr")
    routes = [label.partition("/")[0] for _, label in examples]
    sizes = Counter(routes)
    shares = np.array([sizes[route] ** -_BALANCE for route in routes])
    labels, shares = np.array([label for _, label in examples]), shares / shares.mean()
    model = LogisticRegression(C=_C, max_iter=500).fit(features, labels, sample_weight=shares)
    network = _fit_network(features, labels, shares)

    (into_hidden, from_hidden), size = network.coefs_, len(centre)
    by_embedding, hidden_by_embedding = model.coef_[:, :size] * scale / 2, into_hidden[:size].T * scale
    bias = (model.intercept_ + network.intercepts_[1]) / 2 - by_embedding @ centre
    spreads, axes = np.linalg.eigh(np.cov(vectors.T))
    return Classifier(
        labels=model.classes_,
        by_embedding=by_embedding,
        buckets=used,
        by_wording=(np.round(model.coef_[:, size:].T / 2 / STEP) * STEP + 0.0).astype(np.float16),
        bias=bias + _DIRECT_BIAS * (model.classes_ == "direct"),
        centre=centre,
        whitening=(axes / np.sqrt(spreads / spreads.mean() + _SHRINKAGE)).astype(np.float16),
        hidden_by_embedding=hidden_by_embedding,
        hidden_by_wording=np.round(into_hidden[size:] / STEP).clip(-127, 127).astype(np.int8),
        hidden_bias=network.intercepts_[0] - hidden_by_embedding @ centre,
        by_hidden=from_hidden.T / 2,
    )


def _fit_network(features: sparse.csr_matrix, labels: NDArray[np.str_], shares: Floats) -> MLPClassifier:
    """With input dropout, so that the network does not rely on a single word."""
    rng, classes = np.random.default_rng(0), np.unique(labels)
    network = MLPClassifier((_HIDDEN,), learning_rate_init=0.005, random_state=np.random.RandomState(0))
    for _ in range(_EPOCHS):
        seen = features.astype(np.float32)
        seen.data *= (rng.random(seen.nnz) > _DROPOUT) / (1 - _DROPOUT)
        network.partial_fit(seen, labels, classes=classes, sample_weight=shares)
    return network


def recipe_digest() -> str:
    """A hash of the examples, features and settings."""
    examples = all_examples()
    probes = [sorted((bucket, round(weight, 4)) for bucket, weight in wording(m).items()) for m, _ in examples[::100]]
    recipe = (classifier.SHIPPED_ENCODER, examples, probes, _EMBEDDING_WEIGHT, _C, _BALANCE, _DIRECT_BIAS, _SHRINKAGE)
    return hashlib.sha256(ascii((recipe, _HIDDEN, _EPOCHS, _DROPOUT)).encode()).hexdigest()[:12]


def train(encoder: str) -> None:
    examples, path = all_examples(), classifier.weights_path(encoder)
    fitted = fit(examples, load_encoder(encoder).encode_queries([message for message, _ in examples]))
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        np.savez_compressed(draft, version=classifier.VERSION, **vars(fitted))
    Path(draft.name).chmod(0o644)
    Path(draft.name).replace(path)
