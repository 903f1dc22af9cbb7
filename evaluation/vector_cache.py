"""Keeps the vectors of labelled sets between runs: embedding them takes minutes, and scoring takes seconds."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from inference.downloads import model_folder
from inference.encoder import Encoder
from inference.runtime import Floats


class CachingEncoder(Encoder):
    def encode_passages(self, texts: Sequence[str]) -> Floats:
        path = model_folder(self.name) / "evaluation-vectors.sqlite3"
        path.touch(0o600)
        keys = {text: hashlib.sha256(text.encode()).digest() for text in texts}
        with closing(sqlite3.connect(path, timeout=60)) as cache, cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            rows = {
                text: cache.execute("SELECT vector FROM vectors WHERE key = ?", [keys[text]]).fetchone()
                for text in keys
            }
            found = {text: np.frombuffer(row[0], np.float32) for text, row in rows.items() if row}
            missing = [text for text in keys if text not in found]
            found.update(zip(missing, super().encode_passages(missing), strict=True))
            cache.executemany("REPLACE INTO vectors VALUES (?, ?)", [(keys[t], found[t].tobytes()) for t in missing])
        return np.array([found[text] for text in texts]).reshape(len(texts), self.dimensions)
