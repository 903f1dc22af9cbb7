"""Loads a model's tokenizer into as little memory as gives the same tokens."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer, pre_tokenizers

_UNKNOWN_PENALTY = 10  # SentencePiece's
_CACHED_WORD_LENGTH = 40
_vocabularies: dict[bytes, Any] = {}  # by digest; the encoder and the reranker have the same


def load_tokenizer(path: Path) -> Any:
    described = json.loads(path.read_text("utf-8"))
    model = described["model"]
    is_unigram = model.get("type") == "Unigram" and model["unk_id"] is not None and not model.get("byte_fallback")
    if is_unigram and described["pre_tokenizer"]:
        ids = {piece: number for number, (piece, _) in enumerate(model["vocab"])}
        described["model"] = {"type": "WordLevel", "vocab": ids, "unk_token": model["vocab"][model["unk_id"]][0]}
        tokenizer = Tokenizer.from_str(json.dumps(described))
        into_pieces = pre_tokenizers.PreTokenizer.custom(_Unigram(tokenizer.model, model["vocab"]))
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([tokenizer.pre_tokenizer, into_pieces])
    else:
        tokenizer = Tokenizer.from_file(str(path))
        digest = hashlib.sha256(json.dumps(model).encode()).digest()
        tokenizer.model = _vocabularies.setdefault(digest, tokenizer.model)
    tokenizer.no_padding()
    return tokenizer


class _Unigram:
    """Splits words into their likeliest pieces. The library's own keeps a trie of 800 bytes for each piece."""

    def __init__(self, vocabulary: Any, pieces: list[tuple[str, float]]) -> None:
        self._vocabulary = vocabulary
        self._scores = np.array([score for _, score in pieces])
        self._unknown_score = float(self._scores.min()) - _UNKNOWN_PENALTY
        self._longest = max(len(piece) for piece, _ in pieces)
        self._cached_spans = lru_cache(maxsize=2000)(self._spans)

    def pre_tokenize(self, text: Any) -> None:
        text.split(self._split)

    def _split(self, _index: int, word: Any) -> list[Any]:
        letters = word.normalized
        spans = self._cached_spans(letters) if len(letters) <= _CACHED_WORD_LENGTH else self._spans(letters)
        return [word[start:end] for start, end in spans]

    def _spans(self, word: str) -> list[tuple[int, int]]:
        """By Viterbi's algorithm. A run of unknown characters is one piece."""
        best = {0: (0.0, 0, True)}  # for each end: the score, the start of the last piece, and whether that is known
        for start in range(len(word)):
            for end in range(start + 1, min(start + self._longest, len(word)) + 1):
                number = self._vocabulary.token_to_id(word[start:end])
                if number is None and end > start + 1:
                    continue
                score = best[start][0] + (self._unknown_score if number is None else self._scores.item(number))
                if end not in best or score > best[end][0]:
                    best[end] = (score, start, number is not None)
        spans, end = [], len(word)
        while end:
            _, start, is_known = best[end]
            while not is_known and not best[start][2]:
                start = best[start][1]
            spans.append((start, end))
            end = start
        return spans[::-1]
