"""Embeds tools and requests for ranking, with bounded caches."""

import hashlib
import re
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from core.cleaning import clean_text
from core.redis.invalidation import Users
from inference.downloads import model_folder
from inference.encoder import Encoder
from inference.runtime import Floats
from inference.tokens import truncate_middle
from kos.tools.registry import BUILT_IN
from kos.tools.types import ToolInfo, ToolSpec
from memories.indexing.entries import count_terms

REQUEST_EDGE = 500  # characters read at each end of a request
_MAX_TEXT_LENGTH = 1000  # characters of a description, and of the parameters
_MAX_PARAMETERS = 30
_WEIGHTS = (1, 1, 0.5)  # the weights of name and description together, of the description, and of the name
_ToolText = tuple[str, str, str]  # a tool's name, description and parameters
_WORD_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_.\-/]+")


class RequestVectors:
    """The vectors of a tool's example or past requests."""

    def __init__(self, rows: Floats) -> None:
        self.rows, self.total = rows, rows.sum(axis=0)

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class ToolFeatures:
    vector: Floats
    terms: Counter[str]
    length: int
    examples: RequestVectors | None


_tools: LRUCache[tuple, ToolFeatures] = LRUCache(5000)
_requests: LRUCache[tuple[int | None, bytes], Floats] = LRUCache(256)  # by user, if known, and by a hash
_lock = threading.Lock()


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@cache
def _background_mean(encoder: str) -> Floats:
    return np.load(model_folder(encoder) / "background.npy").mean(axis=0)


def _centred(encoder: Encoder, vectors: Floats) -> Floats:
    """Subtracts the mean vector of unrelated text, so that a cosine means about the same with any encoder."""
    return unit(vectors - _background_mean(encoder.name)).astype(np.float32)


def _spaced(name: str) -> str:
    return _WORD_BOUNDARY.sub(" ", name).strip()


def _parameter_words(schema: object) -> Iterator[str]:
    """A client's schema may be anything."""
    properties = schema.get("properties") if isinstance(schema, Mapping) else None
    for name, about in list(properties.items())[:_MAX_PARAMETERS] if isinstance(properties, Mapping) else ():
        yield name
        if isinstance(about, dict):
            if isinstance(description := about.get("description"), str):
                yield description[:_MAX_TEXT_LENGTH]
            if isinstance(choices := about.get("enum"), list):
                yield from (choice for choice in choices[:_MAX_PARAMETERS] if isinstance(choice, str))


def _text_of(tool: ToolInfo | ToolSpec) -> _ToolText:
    return (
        tool.name[:128],
        tool.description[:_MAX_TEXT_LENGTH],
        " ".join(_parameter_words(tool.parameters))[:_MAX_TEXT_LENGTH],
    )


def _embedded(encoder: Encoder, tool_texts: Sequence[_ToolText]) -> Floats:
    """Name and description are embedded together and separately, so that neither outweighs the other."""
    pairs = [(clean_text(_spaced(name)), clean_text(description)) for name, description, _ in tool_texts]
    texts = [text for name, about in pairs for text in (f"{name}: {about}", about or name, name)]
    parts = _centred(encoder, encoder.encode_passages(texts)).reshape(len(pairs), len(_WEIGHTS), encoder.dimensions)
    return unit(np.array(_WEIGHTS, np.float32) @ parts)


def _features(tool_text: _ToolText, vector: Floats, examples: Floats | None = None) -> ToolFeatures:
    name, description, parameters = tool_text
    terms = count_terms(clean_text(f"{_spaced(name)} {description} {_spaced(parameters)}"))
    return ToolFeatures(vector.copy(), terms, terms.total(), None if examples is None else RequestVectors(examples))


def built_in_file(encoder: str) -> Path:
    texts = [(tool.name, tool.description, tool.examples) for tool in BUILT_IN.values()]
    return model_folder(encoder) / f"tools-{hashlib.sha256(ascii([_WEIGHTS, texts]).encode()).hexdigest()[:16]}.npz"


@lru_cache(maxsize=2)
def of_built_in(encoder: Encoder) -> dict[_ToolText, ToolFeatures]:
    """Cached on disk beside the encoder's files, since the examples take a second to embed."""
    tools, path = list(BUILT_IN.values()), built_in_file(encoder.name)
    tool_texts = [*map(_text_of, tools)]
    if not path.exists():
        examples = [_centred(encoder, encoder.encode_queries(tool.examples)) for tool in tools]
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            np.savez(draft, _embedded(encoder, tool_texts), *examples)
        Path(draft.name).replace(path)
    with np.load(path) as stored:
        described, *examples = stored.values()
    return {each: _features(each, *own) for each, *own in zip(tool_texts, described, examples, strict=True)}


def of_tools(encoder: Encoder, entries: Sequence[ToolInfo]) -> list[ToolFeatures]:
    tool_texts = [*map(_text_of, entries)]
    found = dict(of_built_in(encoder))
    with _lock:
        found |= {each: features for each in tool_texts if (features := _tools.get((encoder.name, each)))}
    if new := [each for each in dict.fromkeys(tool_texts) if each not in found]:
        found |= {each: _features(each, vector) for each, vector in zip(new, _embedded(encoder, new), strict=True)}
        with _lock:
            _tools.update({(encoder.name, each): found[each] for each in new})
    return [found[each] for each in tool_texts]


def of_request(encoder: Encoder, text: str, user_id: int | None) -> Floats:
    text = clean_text(truncate_middle(text, REQUEST_EDGE))
    key = user_id, hashlib.blake2b(f"{encoder.name}\n{text}".encode(), digest_size=16).digest()
    with _lock:
        vector = _requests.get(key)
    if vector is None:
        vector = _centred(encoder, encoder.encode_query(text).values)
        with _lock:
            _requests[key] = vector
    return vector


def drop_requests(user_ids: Users) -> None:
    with _lock:
        for key in [key for key in _requests if user_ids is None or key[0] is None or key[0] in user_ids]:
            del _requests[key]
