"""Small text classifiers, which read a text's embedding and its wording.

A logistic model and a network with one hidden layer read the same input. Their scores are averaged, because they make
different mistakes. The weights depend on the encoder: those for the default one are shipped, and those for any other
are fitted on first use and cached beside that encoder's files.
"""

import fcntl
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from inference.downloads import model_folder
from inference.encoder import encoder_name, load_encoder
from inference.runtime import Floats
from nlp.wording import wording

Examples = list[tuple[str, str]]  # texts with their labels

SHIPPED_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
STEP = 1 / 32  # weights are rounded to multiples of this, which compresses them to a third
TASKS: dict[str, "Task"] = {}
_loading = threading.Lock()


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

    def probabilities(self, features: Mapping[int, float], vector: Floats) -> dict[str, float]:
        buckets = np.array(list(features), dtype=np.int32)
        rows = np.searchsorted(self.buckets, buckets).clip(max=len(self.buckets) - 1)
        weights = np.array(list(features.values()), dtype=np.float32) * (self.buckets[rows] == buckets)
        scores = self.by_embedding @ vector + weights @ self.by_wording[rows] + self.bias
        hidden = self.hidden_by_embedding @ vector + STEP * weights @ self.hidden_by_wording[rows]
        scores += self.by_hidden @ (hidden + self.hidden_bias).clip(min=0)
        odds = np.exp(scores - scores.max())
        return dict(zip(self.labels.tolist(), (odds / odds.sum()).tolist(), strict=True))

    def subjects(self, vectors: Floats) -> Floats:
        """Centres, whitens and normalizes embeddings, so that they reflect the subject more than the phrasing."""
        whitened = (vectors - self.centre) @ self.whitening
        return whitened / np.linalg.norm(whitened, axis=-1, keepdims=True).clip(min=1e-9)


@dataclass(frozen=True, eq=False)
class Task:
    """What a classifier learns. `folder` has a file of lines for each label: `tools/web.txt` for `tools/web`."""

    name: str
    folder: Path
    shipped: Path
    wording: Callable[[str], dict[int, float]] = wording
    augment: Callable[[Examples], Examples] = list
    biases: Mapping[str, float] = field(default_factory=dict)  # for labels that are commoner in use than in examples
    reads_passages: bool = False  # some encoders embed stored text and queries differently
    reads_embedding: bool = True  # otherwise the shipped weights suit every encoder
    whitens: bool = False  # keeps the matrix that `Classifier.subjects` needs

    def examples(self) -> Examples:
        labels = sorted(path.relative_to(self.folder).with_suffix("").as_posix() for path in self.folder.rglob("*.txt"))
        return self.augment(read_labelled(self.folder, tuple(labels)))

    def weights_path(self, encoder: str) -> Path:
        if encoder == SHIPPED_ENCODER or not self.reads_embedding:
            return self.shipped
        with np.load(self.shipped) as shipped:  # its version is a hash of the examples, so start-up need not read them
            return model_folder(encoder) / f"{self.name}-{shipped['version']}.npz"

    def load(self, encoder: str) -> Classifier:
        with _loading:  # `cache` alone would let several threads fit at once
            return _load(self, encoder)

    def classify(self, text: str, encoder: str, vector: Floats) -> dict[str, float]:
        """The probability of each label."""
        return self.load(encoder).probabilities(self.wording(text), vector)

    def classify_wording(self, text: str) -> dict[str, float]:
        """For a task that reads no embedding."""
        return self.classify(text, SHIPPED_ENCODER, np.zeros(0, np.float32))


def register(task: Task) -> Task:
    TASKS[task.name] = task
    return task


def read_labelled(folder: Path, labels: tuple[str, ...]) -> Examples:
    files = {label: folder / f"{label}.txt" for label in labels}
    return [(line, label) for label, file in files.items() for line in file.read_text("utf-8").splitlines() if line]


@cache
def _load(task: Task, encoder: str) -> Classifier:
    path = task.weights_path(encoder)
    if not path.exists():
        from inference.classifier_training import train  # imports scikit-learn, which serving does not need

        load_encoder(encoder)  # creates the encoder's folder
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # another process may be fitting it
            if not path.exists():
                print(f"Fitting the {task.name} classifier to the encoder (once)...", file=sys.stderr, flush=True)
                train(task, encoder)
    with np.load(path) as file:
        arrays = {each.name: file[each.name] for each in fields(Classifier)}
    return Classifier(**arrays | {"whitening": arrays["whitening"].astype(np.float32)})


def load_classifiers(encoder: str | None = None) -> None:
    """Called before serving, so that no request waits for a fit."""
    for task in TASKS.values():
        task.load(encoder or encoder_name())
