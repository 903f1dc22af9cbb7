"""Which domains a request belongs to, by how near its vector lies to each one's description and examples."""

import hashlib
import tempfile
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from inference.downloads import model_folder
from inference.encoder import QueryVector, encoder_name, load_encoder
from inference.runtime import Floats
from kos.tools.domains import DomainInfo, all_domains
from routing.classifier import ROUTER

_APPLIES = 0.12
_ALSO_APPLIES = 0.16
_OF_EVERYDAY_LIFE = 0.08  # a question to memory must be this much nearer: most are about no field at all
_NEARLY_EQUAL = 0.03
_MAX_EXAMPLES = 300
_MAX_EXAMPLE_LENGTH = 500
_embedding_lock = threading.Lock()


def _mean_vector(encoder: str, texts: Sequence[str]) -> Floats:
    """Kept beside the encoder's files, so that only the first process after an edit waits for it."""
    path = model_folder(encoder) / f"domain-{hashlib.sha256(ascii(texts).encode()).hexdigest()[:16]}.npy"
    with _embedding_lock:
        if not path.exists():
            mean = load_encoder(encoder).encode_queries([text[:_MAX_EXAMPLE_LENGTH] for text in texts]).mean(axis=0)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
                np.save(draft, mean)
            Path(draft.name).replace(path)
    return np.load(path)


@lru_cache(maxsize=4)
def _centroids(encoder: str, fields: tuple[DomainInfo, ...]) -> Floats:
    means = [_mean_vector(encoder, [each.description, *each.examples[-_MAX_EXAMPLES:]]) for each in fields]
    return ROUTER.load(encoder).subjects(np.array(means))


def embed_domains() -> None:
    """Called before serving, since embedding the examples takes longer than a chat turn waits."""
    if fields := all_domains():
        _centroids(encoder_name(), fields)


def domains_of(
    message: str, vector: QueryVector, session_domain: str = "", is_to_memory: bool = False
) -> tuple[str, ...]:
    """Best first. None if none clearly applies, and two only if the request spans them."""
    fields = all_domains()
    if not fields:
        return ()
    similarity = _centroids(vector.encoder, fields) @ ROUTER.load(vector.encoder).subjects(vector.values)
    similarity += [_NEARLY_EQUAL * (each.name == session_domain) for each in fields]
    similarity -= _OF_EVERYDAY_LIFE * is_to_memory
    best = zip(np.argsort(-similarity), (_APPLIES, _ALSO_APPLIES), strict=False)
    return tuple(fields[row].name for row, least in best if similarity[row] >= least)
