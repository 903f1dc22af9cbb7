"""Turns text into unit vectors with the configured sentence-transformers model."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from django.db import ProgrammingError

from inference.downloads import ensure_model
from inference.models import ChosenEncoder
from inference.runtime import Floats, Manifest, OnnxModel, parallel_map
from inference.tokens import truncate_middle

SWITCH_SECONDS = 2
_QUERY_EDGE = 500
_MANY = 32  # texts; fewer are run one by one, which spreads them over the cores
_BATCH_TOKENS = 256  # larger batches are hardly faster, and take more memory
_Window = tuple[int, Any]  # a text's place, and some of its tokens
_Embedder = Callable[[Sequence[str]], Iterable[Floats]]


def vector_literal(vector: Floats) -> str:
    """The vector in pgvector's text format."""
    return ("[" + ",".join(["%.5g"] * len(vector)) + "]") % tuple(vector.tolist())


@dataclass(frozen=True)
class QueryVector:
    encoder: str
    values: Floats
    background_mean: float
    background_spread: float

    @cached_property
    def literal(self) -> str:
        return vector_literal(self.values)

    def standardise(self, cosines: Floats) -> Floats:
        """Cosines as z-scores against unrelated text, which mean about the same for every encoder."""
        return (cosines - self.background_mean) / self.background_spread


class Encoder:
    def __init__(self, name: str) -> None:
        folder = ensure_model(name, "encoder")
        self.name = name
        self._manifest = Manifest.read(folder)
        self._background = np.load(folder / "background.npy")
        self._embed = (_onnx_embedder if self._manifest.runtime == "onnx" else _torch_embedder)(folder, self._manifest)
        self.dimensions: int = self._background.shape[1]

    def encode_query(self, text: str) -> QueryVector:
        (vector,) = self._unit_vectors([self._manifest.query_prefix + truncate_middle(text, _QUERY_EDGE)])
        return self.as_query(vector)

    def as_query(self, values: Floats) -> QueryVector:
        cosines = self._background @ values
        return QueryVector(self.name, values, float(cosines.mean()), max(float(cosines.std()), 1e-6))

    def encode_passages(self, texts: Sequence[str]) -> Floats:
        return self._encode_all(self._manifest.passage_prefix, texts)

    def encode_queries(self, texts: Sequence[str]) -> Floats:
        return self._encode_all(self._manifest.query_prefix, texts)

    def _encode_all(self, prefix: str, texts: Sequence[str]) -> Floats:
        distinct = list(dict.fromkeys(texts))
        vectors = dict(zip(distinct, self._unit_vectors([prefix + text for text in distinct]), strict=True))
        return np.array([vectors[text] for text in texts], dtype=np.float32).reshape(len(texts), self.dimensions)

    def _unit_vectors(self, texts: Sequence[str]) -> list[Floats]:
        return [vector / max(float(np.linalg.norm(vector)), 1e-12) for vector in self._embed(texts)]


def _onnx_embedder(folder: Path, manifest: Manifest) -> _Embedder:
    model = OnnxModel(folder, manifest)

    def embed(texts: Sequence[str]) -> Iterable[Floats]:
        # Text beyond the model's window is averaged in rather than cut off.
        firsts = enumerate(map(model.tokenize, texts))
        windows = [(place, window) for place, first in firsts for window in (first, *first.overflowing)]
        batches = _by_length(windows) if len(windows) >= _MANY else [[each] for each in windows]
        results = parallel_map(lambda batch: model.run_batch([window for _, window in batch]), batches)
        sums: dict[int, Any] = dict.fromkeys(range(len(texts)), 0)
        for (place, window), vector in zip(chain(*batches), chain(*results), strict=True):
            sums[place] += vector * len(window)
        return sums.values()

    return embed


def _by_length(windows: Sequence[_Window]) -> list[list[_Window]]:
    """Batches in which hardly anything is padding."""
    batches: list[list[_Window]] = [[]]
    for each in sorted(windows, key=lambda each: len(each[1])):
        if batches[-1] and (len(batches[-1]) + 1) * len(each[1]) > _BATCH_TOKENS:
            batches.append([])
        batches[-1].append(each)
    return batches


def _torch_embedder(folder: Path, manifest: Manifest) -> _Embedder:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(folder / "torch"), device="cpu", local_files_only=True)
    lock = threading.Lock()  # its tokenizer is reconfigured on every call

    def embed(text: str) -> Floats:
        with lock:
            return model.encode(text, prompt="", show_progress_bar=False)

    return lambda texts: map(embed, texts)


_load = cache(Encoder)
_load_lock = threading.Lock()


@lru_cache(maxsize=1)
def _stored_encoder_name(_period: int) -> str | None:
    try:
        return ChosenEncoder.objects.order_by("-pk").values_list("name", flat=True).first()
    except ProgrammingError:  # benchmarks run without migrating the database
        return None


def encoder_name() -> str:
    chosen = None if settings.ENCODER_IS_FIXED else _stored_encoder_name(int(time.monotonic() // SWITCH_SECONDS))
    return chosen or settings.RECOLLECT_ENCODER


def load_encoder(name: str) -> Encoder:
    with _load_lock:  # or every request that comes during a switch would load the new one
        return _load(name)


def current_encoder() -> Encoder:
    return load_encoder(encoder_name())


def switch_encoder(name: str) -> None:
    """Every process follows within SWITCH_SECONDS."""
    ChosenEncoder.objects.create(name=name)
    _stored_encoder_name.cache_clear()
