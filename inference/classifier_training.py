"""Fits a text classifier. It is part of the product because weights for other encoders are fitted on first use."""

import hashlib
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from inference.classifier import SHIPPED_ENCODER, STEP, Classifier, Task
from inference.encoder import load_encoder
from inference.runtime import Floats

_EMBEDDING_WEIGHT = 1.2
_C = 20  # inverse regularization strength
_BALANCE = 0.6  # class weighting: at 1, a class gains nothing from having more examples
_SHRINKAGE = 2
_HIDDEN, _EPOCHS, _DROPOUT = 32, 14, 0.5


def fit(task: Task, examples: list[tuple[str, str]], vectors: Floats) -> Classifier:
    worded = DictVectorizer(dtype=np.float32)
    phrases = worded.fit_transform(task.wording(text) for text, _ in examples)
    shared = np.flatnonzero(phrases.getnnz(axis=0) > 1)  # a feature of a single example does not generalize
    used = np.array(worded.feature_names_, dtype=np.int32)[shared]
    # Centred and scaled, since one encoder's vectors lie much closer together than another's.
    centre = vectors.mean(axis=0)
    scale = _EMBEDDING_WEIGHT / np.linalg.norm(vectors - centre, axis=1).mean() if len(centre) else 1
    features = sparse.hstack([(vectors - centre) * scale, phrases[:, shared]], format="csr")
    classes = [label.partition("/")[0] for _, label in examples]
    sizes = Counter(classes)
    shares = np.array([sizes[name] ** -_BALANCE for name in classes])
    labels, shares = np.array([label for _, label in examples]), shares / shares.mean()
    model = LogisticRegression(C=_C, max_iter=500).fit(features, labels, sample_weight=shares)
    network = _fit_network(features, labels, shares)

    (into_hidden, from_hidden), size = network.coefs_, len(centre)
    by_embedding, hidden_by_embedding = model.coef_[:, :size] * scale / 2, into_hidden[:size].T * scale
    bias = (model.intercept_ + network.intercepts_[1]) / 2 - by_embedding @ centre
    whitening = _whitening(vectors) if task.whitens else np.zeros(0)
    return Classifier(
        labels=model.classes_,
        by_embedding=by_embedding,
        buckets=used,
        by_wording=(np.round(model.coef_[:, size:].T / 2 / STEP) * STEP + 0.0).astype(np.float16),
        bias=bias + [task.biases.get(label, 0) for label in model.classes_],
        centre=centre,
        whitening=whitening.astype(np.float16),
        hidden_by_embedding=hidden_by_embedding,
        hidden_by_wording=np.round(into_hidden[size:] / STEP).clip(-127, 127).astype(np.int8),
        hidden_bias=network.intercepts_[0] - hidden_by_embedding @ centre,
        by_hidden=from_hidden.T / 2,
    )


def _whitening(vectors: Floats) -> Floats:
    spreads, axes = np.linalg.eigh(np.cov(vectors.T))
    return axes / np.sqrt(spreads / spreads.mean() + _SHRINKAGE)


def _fit_network(features: sparse.csr_matrix, labels: NDArray[np.str_], shares: Floats) -> MLPClassifier:
    """With input dropout, so that the network does not rely on a single word."""
    rng, classes = np.random.default_rng(0), np.unique(labels)
    network = MLPClassifier((_HIDDEN,), learning_rate_init=0.005, random_state=np.random.RandomState(0))
    for _ in range(_EPOCHS):
        seen = features.astype(np.float32)
        seen.data *= (rng.random(seen.nnz) > _DROPOUT) / (1 - _DROPOUT)
        network.partial_fit(seen, labels, classes=classes, sample_weight=shares)
    return network


def recipe_digest(task: Task) -> str:
    """A hash of the examples, features and settings."""
    examples = task.examples()
    probes = [sorted((k, round(weight, 4)) for k, weight in task.wording(text).items()) for text, _ in examples[::100]]
    settings = (_EMBEDDING_WEIGHT, _C, _BALANCE, _SHRINKAGE, _HIDDEN, _EPOCHS, _DROPOUT, sorted(task.biases.items()))
    return hashlib.sha256(ascii((SHIPPED_ENCODER, examples, probes, settings)).encode()).hexdigest()[:12]


def train(task: Task, encoder: str) -> None:
    examples, path = task.examples(), task.weights_path(encoder)
    vectors: Floats = np.zeros((len(examples), 0), np.float32)
    if task.reads_embedding:
        model = load_encoder(encoder)
        encode = model.encode_passages if task.reads_passages else model.encode_queries
        vectors = encode([text for text, _ in examples])
    fitted = fit(task, examples, vectors)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        np.savez_compressed(draft, version=recipe_digest(task), **vars(fitted))
    Path(draft.name).chmod(0o644)
    Path(draft.name).replace(path)
