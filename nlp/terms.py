"""Text to index terms, in any script."""

import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import regex
import Stemmer

from nlp.english import IRREGULAR, STOP_WORDS

MAX_TERM_CHARS = 64

_UNSPACED = r"\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}\p{{Variation_Selector}}]]"
_WORD = regex.compile(
    rf"(?P<unspaced>[[{_UNSPACED}]&&[\p{{L}}\p{{M}}\p{{N}}]]+)"
    rf"|[a-z](?:\+\+|\#)(?!{_LETTER})|{_LETTER}+(?:(?:_+|(?<=\d)[.,](?=\d)){_LETTER}+)*|\p{{Emoji_Presentation}}",
    regex.VERSION1,
)
# Marks that people leave out when they type. In other scripts a mark is a vowel, and stays.
_OPTIONAL_MARKS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}])\p{Mn}+|[\p{Cf}\u0640]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})
_CONTRACTION = regex.compile(r"\b(?:won|can|shan)'t\b|n't\b")
_HAN = regex.compile(r"[\p{Han}\p{Hangul}]")
_STEMMERS = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi", "LATIN": "english"}
_stemmers = {script: Stemmer.Stemmer(language) for script, language in _STEMMERS.items()}
_stemming = threading.Lock()  # a Stemmer has state


def fold(text: str) -> str:
    """Without case, accents or width, so that "Café Müller" is "cafe muller"."""
    if text.isascii():
        return text.lower()
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    stemmer = _stemmers.get(unicodedata.name(word[0], "").partition(" ")[0])
    if stemmer is None or not word.isalpha():
        return word
    with _stemming:
        return stemmer.stemWord(IRREGULAR.get(word, word)) or word  # the Greek one can strip a word whole


def words(text: str) -> list[str]:
    """Folded words, stop words included, with "n't" spelled out."""
    return [found[0] for found in _words(text)]


def _words(text: str) -> Iterator[regex.Match[str]]:
    return _WORD.finditer(_CONTRACTION.sub(" not", fold(text)))


def _terms(text: str, *, single_characters: bool) -> Iterator[str]:
    for found in _words(text):
        word = found[0]
        if found["unspaced"]:
            # Without spaces there are no words to find, so overlapping pairs of characters stand in for them.
            yield from (word[index : index + 2] for index in range(max(len(word) - 1, 1)))
            if single_characters and len(word) > 1:
                yield from _HAN.findall(word)
            continue
        if "_" in word:  # an identifier is found as a whole, and by its parts
            yield word[:MAX_TERM_CHARS]
        for part in regex.sub(r",(?=\d{3}(?!\d))", "", word).split("_") if "," in word else word.split("_"):
            if part and part not in STOP_WORDS:
                yield stem(part[:MAX_TERM_CHARS])


def index_terms(text: str) -> list[str]:
    """Every term under which a text can be found, with repeats."""
    return list(_terms(text, single_characters=True))


def query_terms(text: str) -> list[str]:
    """The distinct terms that a text holding all of these words is sure to have."""
    return list(dict.fromkeys(_terms(text, single_characters=False)))


def speaker_term(term: str) -> str:
    return f"@{term}"


def tag_term(term: str) -> str:
    return f"#{term}"
