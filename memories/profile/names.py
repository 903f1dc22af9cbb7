"""Tells a person's name from another word, for text typed with no capitals. It learns from `name_examples/`."""

from functools import lru_cache
from pathlib import Path

from inference.classifier import Task, register
from inference.encoder import encoder_name, load_encoder

NAMES = register(Task("names", Path(__file__).with_name("name_examples"), Path(__file__).with_name("names.npz")))


@lru_cache(maxsize=20_000)
def _probability(word: str, encoder: str) -> float:
    return NAMES.classify(word, encoder, load_encoder(encoder).encode_query(word).values)["person"]


def name_probability(word: str) -> float:
    return _probability(word.lower(), encoder_name())
