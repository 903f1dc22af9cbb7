"""Tools and requests as vectors and terms. Each is embedded once, and only so many are kept."""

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
from inference.downloads import model_folder
from inference.encoder import Encoder
from inference.runtime import Floats
from inference.tokens import both_ends
from kos.tools import builtin
from kos.tools.types import BuiltIn, Entry
from memories.indexing.entries import count_terms

REQUEST_EDGE = 500  # characters read at each end of a request
_READ = 1000  # characters of a description, and of the parameters
_MOST_PARAMETERS = 30
_PARTS = (1, 1, 0.5)  # the weights of name and description together, of the description, and of the name
_Wording = tuple[str, str, str]  # a tool's name, description and parameters
_JOINT = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_.\-/]+")


class Served:
    """Requests that a tool is known to serve."""

    def __init__(self, rows: Floats) -> None:
        self.rows, self.total = rows, rows.sum(axis=0)

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class Known:
    vector: Floats
    terms: Counter[str]
    length: int
    examples: Served | None


_tools: LRUCache[tuple, Known] = LRUCache(5000)
_requests: LRUCache[bytes, Floats] = LRUCache(256)
_lock = threading.Lock()


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@cache
def _commonplace(encoder: str) -> Floats:
    return np.load(model_folder(encoder) / "background.npy").mean(axis=0)


def _centred(encoder: Encoder, vectors: Floats) -> Floats:
    """Less what unrelated text has too, so that a cosine means about the same with any encoder."""
    return unit(vectors - _commonplace(encoder.name)).astype(np.float32)


def _spaced(name: str) -> str:
    return _JOINT.sub(" ", name).strip()


def _parameter_words(schema: object) -> Iterator[str]:
    """A client's schema may be anything."""
    properties = schema.get("properties") if isinstance(schema, Mapping) else None
    for name, about in list(properties.items())[:_MOST_PARAMETERS] if isinstance(properties, Mapping) else ():
        yield name
        if isinstance(about, dict):
            if isinstance(description := about.get("description"), str):
                yield description[:_READ]
            if isinstance(choices := about.get("enum"), list):
                yield from (choice for choice in choices[:_MOST_PARAMETERS] if isinstance(choice, str))


def _wording(tool: Entry | BuiltIn) -> _Wording:
    return tool.name[:128], tool.description[:_READ], " ".join(_parameter_words(tool.parameters))[:_READ]


def _embedded(encoder: Encoder, wordings: Sequence[_Wording]) -> Floats:
    """Also apart, or a long description would drown the name, and an odd name would skew a short description."""
    pairs = [(clean_text(_spaced(name)), clean_text(description)) for name, description, _ in wordings]
    texts = [text for name, about in pairs for text in (f"{name}: {about}", about or name, name)]
    parts = _centred(encoder, encoder.encode_passages(texts)).reshape(len(pairs), len(_PARTS), encoder.dimensions)
    return unit(np.array(_PARTS, np.float32) @ parts)


def _known(wording: _Wording, vector: Floats, examples: Floats | None = None) -> Known:
    name, description, parameters = wording
    terms = count_terms(clean_text(f"{_spaced(name)} {description} {_spaced(parameters)}"))
    return Known(vector.copy(), terms, terms.total(), None if examples is None else Served(examples))


def built_in_file(encoder: str) -> Path:
    texts = [(tool.name, tool.description, tool.examples) for tool in builtin.BUILT_IN.values()]
    return model_folder(encoder) / f"tools-{hashlib.sha256(ascii([_PARTS, texts]).encode()).hexdigest()[:16]}.npz"


@lru_cache(maxsize=2)
def of_built_in(encoder: Encoder) -> dict[_Wording, Known]:
    """Kept beside the encoder's files, since their examples take a second to embed."""
    tools, path = list(builtin.BUILT_IN.values()), built_in_file(encoder.name)
    wordings = [*map(_wording, tools)]
    if not path.exists():
        examples = [_centred(encoder, encoder.encode_queries(tool.examples)) for tool in tools]
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            np.savez(draft, _embedded(encoder, wordings), *examples)
        Path(draft.name).replace(path)
    with np.load(path) as stored:
        described, *examples = stored.values()
    return {each: _known(each, *own) for each, *own in zip(wordings, described, examples, strict=True)}


def of_tools(encoder: Encoder, entries: Sequence[Entry]) -> list[Known]:
    wordings = [*map(_wording, entries)]
    found = dict(of_built_in(encoder))
    with _lock:
        found |= {each: known for each in wordings if (known := _tools.get((encoder.name, each)))}
    if new := [each for each in dict.fromkeys(wordings) if each not in found]:
        found |= {each: _known(each, vector) for each, vector in zip(new, _embedded(encoder, new), strict=True)}
        with _lock:
            _tools.update({(encoder.name, each): found[each] for each in new})
    return [found[each] for each in wordings]


def of_request(encoder: Encoder, text: str) -> Floats:
    text = clean_text(both_ends(text, REQUEST_EDGE))
    key = hashlib.blake2b(f"{encoder.name}\n{text}".encode(), digest_size=16).digest()
    with _lock:
        vector = _requests.get(key)
    if vector is None:
        vector = _centred(encoder, encoder.encode_query(text).values)
        with _lock:
            _requests[key] = vector
    return vector


def drop_requests() -> None:
    with _lock:
        _requests.clear()
