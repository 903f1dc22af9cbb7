"""Rebuilds headings, paragraphs and words from a PDF's printed lines. No line is left out."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

LINE_END_HYPHEN = "\ufffe"  # PDFium's mark for one. It joins the two lines.

_LARGER = 1.15  # than the body, for a heading
_MAX_HEADING_CHARS = 150
_PARAGRAPH_GAP = 1.25  # times the usual distance between lines
_MIN_FULL_CHARS = 25
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_LETTERS = r"[^\W\d_]+"
_WORD = re.compile(rf"{_LETTERS}(?:-{_LETTERS})*")
_BROKEN = re.compile(rf"\b({_LETTERS})(?:{LINE_END_HYPHEN}|[-\u2010\xad]\n\n?(?![A-Z]))(?=({_LETTERS}))")
_ITEM = re.compile(r"[^\w\s\"'“‘(]+\s|\(?\w{1,3}[.)]\s")
_LEADER = re.compile(r"(?:\. ?){5}")  # in a table of contents
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3001-\u30ff\u3400-\u9fff\uff0c]{2}")


@dataclass(frozen=True)
class Line:
    text: str
    size: float
    is_bold: bool
    top: float  # the baselines of its first and last character, which differ after a hyphen
    bottom: float


def text_of(pages: list[list[Line]]) -> str:
    styles: Counter[tuple[float, bool]] = Counter()
    for line in (line for page in pages for line in page):
        styles[line.size, line.is_bold] += len(line.text)
    if not styles:
        return ""
    ((body, is_all_bold), _), *_ = styles.most_common(1)
    larger = sorted({size for size, _ in styles if size >= _LARGER * body}, reverse=True)
    levels = {size: level for level, size in enumerate(larger, 1)}
    gaps = Counter(round(_gap(*pair), 1) for page in pages for pair in pairwise(page) if _gap(*pair) >= 0.9)
    spacing = min((gap for gap, count in gaps.items() if 5 * count >= gaps.total()), default=1.2)

    def written(lines: list[Line]) -> str:
        first, words = lines[0], " ".join(line.text for line in lines)
        is_stressed = first.is_bold and not is_all_bold and first.size >= body and len(lines) == 1
        level = levels.get(first.size) or (len(levels) + 1 if is_stressed and words[-1] not in ".,;" else 0)
        if level and len(words) <= _MAX_HEADING_CHARS and _WORD.search(words) and not _LEADER.search(words):
            return f"{'#' * min(level, 6)} {words}"
        return _unwrapped([line.text for line in lines])

    text = "\n\n".join(written(lines) for page in pages for lines in _paragraphs(page, spacing))
    return _with_whole_words(text.translate(_LIGATURES))


def _gap(above: Line, below: Line) -> float:
    return (above.bottom - below.top) / max(above.size, 1)


def _paragraphs(page: list[Line], spacing: float) -> list[list[Line]]:
    paragraphs = [page[:1]]
    for above, below in pairwise(page):
        is_alike = max(above.size, below.size) < _LARGER * min(above.size, below.size)
        is_near = -0.5 < _gap(above, below) < _PARAGRAPH_GAP * spacing
        if is_near and is_alike and (above.is_bold == below.is_bold or below.text[0].islower()):
            paragraphs[-1].append(below)
        else:
            paragraphs.append([below])
    return paragraphs


def _unwrapped(lines: list[str]) -> str:
    """Joins a line to the next where a sentence runs on. The rows of a table or an address keep their lines."""
    lengths = sorted(map(len, lines))
    full, pieces = 0.7 * lengths[len(lengths) // 2], lines[:1]
    is_prose = any(line[0].islower() for line in lines[1:]) or any(line[-1] == "," for line in lines[:-1])
    for above, below in pairwise(lines):
        may_run_on = len(above) >= full and not _ITEM.match(below) and above[-1] not in "-\u2010\xad"
        if may_run_on and _UNSPACED.fullmatch(above[-1] + below[0]):
            pieces.append(below)
        elif may_run_on and len(above) >= _MIN_FULL_CHARS and is_prose:
            pieces.append(f" {below}")
        else:
            pieces.append(f"\n{below}")
    return "".join(pieces)


def _with_whole_words(text: str) -> str:
    """A hyphen at a line's end may be the word's own. The rest of the document tells which."""
    known = set(_WORD.findall(re.sub(rf"\b{_LETTERS}[-{LINE_END_HYPHEN}]\n*(?<!-){_LETTERS}", " ", text).lower()))

    def mended(found: re.Match[str]) -> str:
        start, rest = found[1].lower(), found[2].lower()
        are_words = min(len(start), len(rest)) > 2 and {start, rest} <= known
        is_compound = f"{start}-{rest}" in known or are_words or (found[2].istitle() and len(rest) > 1)
        return found[1] + ("-" if is_compound and start + rest not in known else "")

    return _BROKEN.sub(mended, text).replace(LINE_END_HYPHEN, "-")
