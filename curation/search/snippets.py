"""Shows where a text holds what was searched for."""

import re
from itertools import islice

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from nlp.english import STOP_WORDS
from nlp.terms import query_terms

_BEFORE, _LENGTH = 30, 180  # characters; a phone shows about 70
_MIN_STEM, _MAX_MATCHES = 3, 100


class Highlighter:
    def __init__(self, searched: str) -> None:
        parts = searched.split()
        telling = [part for part in parts if part.lower() not in STOP_WORDS] or parts
        # A stem marks other forms of its word. The stemmer turns a final "y" into "i".
        stems = [term.removesuffix("i") for term in query_terms(searched) if len(term) >= _MIN_STEM]
        typed = map(re.escape, sorted(telling, key=len, reverse=True))
        self._pattern = re.compile("|".join([*typed, *(rf"\b{re.escape(stem)}\w{{0,4}}\b" for stem in stems)]), re.I)

    def place(self, text: str) -> int:
        """Where most of the different words are close together. 0 if the text has none."""
        found = [(match.start(), match[0].lower()) for match in islice(self._pattern.finditer(text), _MAX_MATCHES)]

        def words_from(start: int) -> int:
            return len({word for at, word in found if start <= at < start + _LENGTH - _BEFORE})

        return max((at for at, _ in found), key=words_from, default=0)

    def marked(self, text: str) -> SafeString:
        html, end = SafeString(), 0
        for match in self._pattern.finditer(text):
            html += format_html("{}<mark>{}</mark>", text[end : match.start()], match[0])
            end = match.end()
        return html + escape(text[end:])

    def span(self, text: str) -> tuple[int, int]:
        """A snippet's worth of the text, from shortly before the match."""
        place, start = self.place(text), 0
        if place > 2 * _BEFORE:
            space = text.find(" ", place - _BEFORE, place)
            start = space + 1 if space >= 0 else place - _BEFORE
        return start, min(start + _LENGTH, len(text))

    def snippet(self, text: str) -> SafeString:
        start, end = self.span(text)
        return self.marked(f"{'…' * (start > 0)}{' '.join(text[start:end].split())}{'…' * (end < len(text))}")
