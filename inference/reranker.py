"""The cross-encoder: scores a question and a passage together. Slower than the encoder, but more accurate."""

import threading
from collections.abc import Sequence
from functools import cache

import numpy as np
from django.conf import settings

from inference.downloads import ensure_model
from inference.runtime import Floats, Manifest, OnnxModel, parallel_map
from inference.tokens import truncate_middle

_QUESTION_EDGE = 200
_load_lock = threading.Lock()


@cache
def _load(name: str) -> OnnxModel:
    folder = ensure_model(name, "reranker")
    return OnnxModel(folder, Manifest.read(folder))


def relevance_logits(question: str, passages: Sequence[str]) -> Floats:
    with _load_lock:
        model = _load(settings.RECOLLECT_RERANKER)
    question = truncate_middle(question, _QUESTION_EDGE)
    return np.array(list(parallel_map(lambda passage: model.run(model.tokenize(question, passage))[0], passages)))
