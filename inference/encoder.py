"""Turns text into unit vectors with the configured sentence-transformers model."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np
from django.conf import settings
from django.db import ProgrammingError

from inference.downloads import ensure_model
from inference.models import ChosenEncoder
from inference.runtime import THREADS, Floats, Manifest, OnnxModel, parallel_map
from inference.tokens import truncate_middle

SWITCH_SECONDS = 2
_QUERY_EDGE = 500
_query_pool = ThreadPoolExecutor(THREADS, thread_name_prefix="query")  # so that queries never wait behind indexing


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
        return self.as_query(self._unit_vector(self._manifest.query_prefix + truncate_middle(text, _QUERY_EDGE)))

    def as_query(self, values: Floats) -> QueryVector:
        cosines = self._background @ values
        return QueryVector(self.name, values, float(cosines.mean()), max(float(cosines.std()), 1e-6))

    def start_query(self, text: str) -> Future[QueryVector]:
        """Encodes in another thread, so that the caller can query the database meanwhile."""
        return _query_pool.submit(self.encode_query, text)

    def encode_passages(self, texts: Sequence[str]) -> Floats:
        return self._encode_all(self._manifest.passage_prefix, texts)

    def encode_queries(self, texts: Sequence[str]) -> Floats:
        return self._encode_all(self._manifest.query_prefix, texts)

    def _encode_all(self, prefix: str, texts: Sequence[str]) -> Floats:
        distinct = list(dict.fromkeys(texts))
        vectors = dict(
            zip(distinct, parallel_map(self._unit_vector, [prefix + text for text in distinct]), strict=True)
        )
        return np.array([vectors[text] for text in texts], dtype=np.float32).reshape(len(texts), self.dimensions)

    def _unit_vector(self, text: str) -> Floats:
        vector = self._embed(text)
        return vector / max(float(np.linalg.norm(vector)), 1e-12)


def _onnx_embedder(folder: Path, manifest: Manifest) -> Callable[[str], Floats]:
    model = OnnxModel(folder, manifest)

    def embed(text: str) -> Floats:
        # Text beyond the model's window is averaged in rather than cut off.
        first = model.tokenize(text)
        return np.sum([model.run(window) * len(window) for window in (first, *first.overflowing)], axis=0)

    return embed


def _torch_embedder(folder: Path, manifest: Manifest) -> Callable[[str], Floats]:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(folder / "torch"), device="cpu", local_files_only=True)
    lock = threading.Lock()  # its tokenizer is reconfigured on every call

    def embed(text: str) -> Floats:
        with lock:
            return model.encode(text, prompt="", show_progress_bar=False)

    return embed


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
