"""Tools and requests as vectors and terms. Each is embedded once, and only so many are kept."""

import hashlib
import logging
import re
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from cachetools import LRUCache
from django.conf import settings

from inference.downloads import ModelUnavailable
from inference.encoder import Encoder, current_encoder, load_encoder
from inference.runtime import Floats
from inference.tokens import both_ends
from kos.tools import builtin
from kos.tools.shapes import Entry
from memories.indexing.entries import count_terms
from restapi.cleaning import clean_text

logger = logging.getLogger(__name__)

REQUEST_EDGE = 500  # characters read at each end of a request
_READ = 1000  # characters of a description, and of the parameters
_MOST_PARAMETERS = 30
_JOINT = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_.\-/]+")


@dataclass(frozen=True)
class Known:
    vector: Floats
    terms: Counter[str]
    length: int
    examples: Floats  # a row for each


_tools: LRUCache[tuple, Known] = LRUCache(5000)
_requests: LRUCache[bytes, Floats] = LRUCache(256)
_lock = threading.Lock()


@cache
def _own_encoder(name: str) -> Encoder | None:
    try:
        return load_encoder(name)
    except ModelUnavailable as error:
        logger.warning("%s Until the next start, tools are ranked with the memories' encoder.", error)
        return None


def tool_encoder() -> Encoder:
    return _own_encoder(settings.RECOLLECT_TOOL_ENCODER) or current_encoder()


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


def _key(encoder: Encoder, entry: Entry) -> tuple[str, str, str, str, tuple[str, ...]]:
    code = builtin.BUILT_IN.get(entry.name)
    examples = tuple(code.examples) if code and code.description == entry.description else ()
    parameters = " ".join(_parameter_words(entry.parameters))
    return encoder.name, entry.name[:128], entry.description[:_READ], parameters[:_READ], examples


def of_tools(encoder: Encoder, entries: Sequence[Entry]) -> list[Known]:
    keys = [_key(encoder, entry) for entry in entries]
    with _lock:
        found = {key: known for key in keys if (known := _tools.get(key))}
    if new := [key for key in dict.fromkeys(keys) if key not in found]:
        texts = [clean_text(f"{_spaced(name)}: {description}") for _, name, description, _, _ in new]
        for key, text, vector in zip(new, texts, encoder.encode_passages(texts), strict=True):
            terms = count_terms(f"{text} {_spaced(clean_text(key[3]))}")
            found[key] = Known(vector.copy(), terms, terms.total(), encoder.encode_queries(key[4]))
        with _lock:
            _tools.update({key: found[key] for key in new})
    return [found[key] for key in keys]


def of_request(encoder: Encoder, text: str) -> Floats:
    text = clean_text(both_ends(text, REQUEST_EDGE))
    key = hashlib.blake2b(f"{encoder.name}\n{text}".encode(), digest_size=16).digest()
    with _lock:
        vector = _requests.get(key)
    if vector is None:
        vector = encoder.encode_query(text).values.astype(np.float32)
        with _lock:
            _requests[key] = vector
    return vector


def drop_requests() -> None:
    with _lock:
        _requests.clear()
