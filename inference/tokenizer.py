"""Loads a model's tokenizer. Those with the same vocabulary share it, as the encoder and the reranker do."""

import hashlib
import json
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, models

_vocabularies: dict[bytes, Any] = {}  # by digest; each takes about 7 MB


def load_tokenizer(path: Path) -> Any:
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    if isinstance(tokenizer.model, models.WordPiece):
        digest = hashlib.sha256(json.dumps(json.loads(path.read_bytes())["model"]).encode()).digest()
        tokenizer.model = _vocabularies.setdefault(digest, tokenizer.model)
    return tokenizer
