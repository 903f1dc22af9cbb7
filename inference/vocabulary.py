"""Which words an encoder knows. It embeds any string, so a vector cannot tell a word from a slip of the keyboard."""

from functools import cache
from typing import Any

from inference.downloads import model_folder
from inference.encoder import encoder_name
from inference.tokenizer import load_tokenizer

_MIN_PIECE_LENGTH = 3.5  # characters, on average; an unknown word falls into smaller pieces


@cache
def _tokenizer(encoder: str) -> Any:
    path = next(model_folder(encoder).rglob("tokenizer.json"), None)
    return load_tokenizer(path) if path else None


def is_known_word(word: str) -> bool:
    """In doubt, as for a script with no spaces, it is."""
    if not word.isascii() or (tokenizer := _tokenizer(encoder_name())) is None:
        return True
    pieces = len(tokenizer.encode(word, add_special_tokens=False).ids)
    return word.isalpha() and (pieces == 1 or len(word) >= _MIN_PIECE_LENGTH * pieces)
