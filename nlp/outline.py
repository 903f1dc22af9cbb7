"""Finds the sections of a document, whether it marks its headings up or only sets them apart."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from nlp.english import NUMBERS
from nlp.layout import Span, code_blocks
from nlp.terms import query_terms

LABELS = "section|chapter|clause|article|part|appendix|annex|schedule|step|item|rule|paragraph|lesson|unit|point"
_ORDINALS = """
    first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth
    sixteenth seventeenth eighteenth nineteenth twentieth
    """.split()
_ROMAN = {
    "x" * (number // 10) + ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"][number % 10]: number
    for number in range(1, 40)
}
_SPELLED = NUMBERS | _ROMAN | {word: place for place, word in enumerate(_ORDINALS, 1)}
_DIGITS = r"\d{1,3}(?:\.\d{1,3}){0,3}"
_NUMBER = rf"(?P<number>{_DIGITS}|(?:{'|'.join(_SPELLED)}|[a-h])(?![\w'’]))(?!\d)"
_NUMBERED = re.compile(
    rf"(?:(?P<label>{LABELS}|§)[ \t]*(?<![a-z]){_NUMBER}[.:)]?|(?P<bare>{_DIGITS}|(?-i:[IVX]+(?=\.)))(?:[.:)]|(?= )))"
    r"(?:\s+|$)(?:[-–—:]\s*)?",
    re.IGNORECASE,
)
_ASKED = re.compile(
    rf"(?:\b(?P<label>{LABELS})s?|\b(?:sec|sect|secton|sectoin|ch|chap|art|para)\b\.?|§)[ #]*(?:no\.? |number )?"
    rf"(?:(?<![a-z])|(?=\d)){_NUMBER}",
    re.IGNORECASE,
)
_ASKED_BY_PLACE = re.compile(
    rf"\b(?P<number>{'|'.join(_ORDINALS)}|last|final|\d+(?=st|nd|rd|th))\w* (?P<label>{LABELS})\b", re.IGNORECASE
)
_MORE_NUMBERS = re.compile(rf"(?:(?:,|,? and|,? &) ?{_DIGITS}\b)+")
_LETTERED = ("appendix", "annex", "schedule")
# A line, or in text that has lost its line breaks, a sentence that opens as "Section 4:" does.
_LINE = re.compile(rf"(?:^|(?<=[.!?] )(?=(?:{LABELS.title()}) \d+[.:] ))(?=(?P<line>[^\n]{{1,200}}))", re.MULTILINE)
_UNDERLINE = re.compile(r"\n(?:(=)|-){3,}[ \t\r]*(?:\n|$)")
_MARKED = re.compile(r"(#{1,6})[ \t]+")
_MAX_TITLE = 80  # characters
_MAX_HEADINGS, _MAX_PLACES = 5000, 5
LAST = (-1,)


class Style(IntEnum):
    """From the surest sign of a heading to the weakest."""

    MARKED = 0
    LABELLED = 1  # "Chapter 4"
    NUMBERED = 2  # "4. Rent", on a line of its own
    SET_APART = 3  # "RENT"
    PARAGRAPH = 4  # "4. The tenant shall..."


@dataclass(frozen=True)
class Heading:
    start: int
    style: Style
    depth: int  # within its style
    title: str
    label: str = ""
    number: tuple[int, ...] = ()


@dataclass(frozen=True)
class Place:
    """A section as a request names it: "clause 4.2", "the last chapter"."""

    label: str
    number: tuple[int, ...]
    written: str  # the number


def _number(written: str) -> tuple[int, ...]:
    word = written.lower()
    if word[0].isdigit():
        return tuple(map(int, word.split(".")))
    return LAST if word in ("last", "final") else (_SPELLED[word] if word in _SPELLED else ord(word) - ord("a") + 1,)


def places_in(message: str) -> list[Place]:
    """Such as "section 3", "sections 3 and 4", or "the first chapter and the last chapter"."""
    places = []
    for found in [*_ASKED_BY_PLACE.finditer(message)] or _ASKED.finditer(message):
        label, more = (found["label"] or "section").lower(), _MORE_NUMBERS.match(message, found.end())
        is_a_word = found["number"].lower() in ("a", "i") and message[found.end() :].strip(
            " ?.!"
        )  # "the part I marked"
        if label in _LETTERED or not is_a_word:
            numbers = [found["number"], *re.findall(_DIGITS, more[0] if more else "")]
            places += [Place(label, _number(number), number) for number in numbers]
    return places[:_MAX_PLACES]


def _heading(text: str, start: int, line: str) -> Heading | None:
    marked, underlined = _MARKED.match(line), _UNDERLINE.match(text, start + len(line))
    words = line[marked.end() if marked else 0 :].strip().strip("*_# ")
    numbered = _NUMBERED.match(words)
    title = words[numbered.end() :].lstrip("*_ ") if numbered else words
    label = (numbered["label"] or "").lower() if numbered else ""
    number = _number(numbered["number"] or numbered["bare"]) if numbered else ()
    is_short = len(title) <= _MAX_TITLE and not title.endswith((".", ",", ";", "!"))
    if marked or (underlined and is_short):
        depth = len(marked[1]) if marked else 1 if underlined and underlined[1] else 2
        return Heading(start, Style.MARKED, depth, title, label, number)
    if title[:1].islower():  # a sentence that was wrapped
        return None
    if numbered:
        style = Style.LABELLED if label else Style.NUMBERED if is_short else Style.PARAGRAPH
        title = title if is_short else re.split(r"[.:]", title)[0]
        return Heading(start, style, len(number), title if len(title) <= _MAX_TITLE else "", label, number)
    before = text[max(start - 4, 0) : start].replace("\r", "")
    is_apart = title.isupper() or not start or before.endswith("\n\n") or (before.endswith(".\n") and title.istitle())
    is_title = is_short and len(title.split()) <= 8 and title[:1].isalpha()
    return Heading(start, Style.SET_APART, 1 if title.isupper() else 2, title) if is_apart and is_title else None


def _prose(text: str) -> Iterator[Span]:
    start = 0
    for block in code_blocks(text):
        yield start, block.outer[0]
        start = block.outer[1]
    yield start, len(text)


def headings(text: str) -> list[Heading]:
    lines = (found for start, end in _prose(text) for found in _LINE.finditer(text, start, end))
    return [each for line in lines if (each := _heading(text, line.start(), line["line"]))][:_MAX_HEADINGS]


def _end(outline: Sequence[Heading], place: int, length: int) -> int:
    """Where the next heading of at least its rank starts. A numbered list inside a section does not end it."""
    own, listed = outline[place], 0
    is_bare = own.style in (Style.NUMBERED, Style.PARAGRAPH)
    for other in outline[place + 1 :]:
        if other.style == Style.MARKED:
            ends = own.style != Style.MARKED or other.depth <= own.depth
        elif own.style == Style.SET_APART:
            ends = other.style == Style.LABELLED or (other.style == own.style and other.depth <= own.depth)
        elif own.style == Style.MARKED or not other.number or other.number[: own.depth + 1][:-1] == own.number:
            ends = False
        elif is_bare and other.style != Style.LABELLED:
            is_next = other.style == own.style and other.number == (own.number[0] + 1,)
            is_item = other.number == (listed + 1,) and not is_next
            listed = listed + 1 if is_item else int(other.number == (1,))
            ends = (
                not is_item and other.number > own.number and (other.depth > 1 or other.number[0] <= own.number[0] + 2)
            )
        elif other.style == Style.LABELLED:
            is_outer = any(each.label == other.label for each in outline[:place] if each.style == Style.LABELLED)
            is_inner = own.label in ("chapter", "part", "article") and other.label in ("section", "clause", "step")
            ends = other.label == own.label or (not is_inner and (is_outer or other.number != (1,) or is_bare))
            ends = ends or other.label in _LETTERED
        else:
            ends = False
        if ends:
            return other.start
    return length


def _fullest(text: str, outline: Sequence[Heading], places: Sequence[int]) -> Span | None:
    """A table of contents repeats the headings, with nothing under them."""
    spans = [(outline[place].start, _end(outline, place, len(text))) for place in places[:20]]
    return max(spans, key=lambda span: len(text[slice(*span)].strip().partition("\n")[2]), default=None)


def numbered_section(text: str, wanted: Place) -> Span | None:
    """Where the headings have no numbers, they are counted."""
    outline = headings(text)
    numbered = [place for place, each in enumerate(outline) if each.number]
    labelled = [place for place in numbered if outline[place].label == wanted.label != ""]
    titled = [place for place in numbered if outline[place].style <= Style.NUMBERED]
    unnumbered = _main_headings(outline)
    is_marked = bool(unnumbered) and outline[unnumbered[0]].style == Style.MARKED
    has_only_lists = not titled and sum(outline[place].number == (1,) for place in numbered) > 1
    is_counted = has_only_lists or (is_marked and all(outline[place].style > Style.LABELLED for place in numbered))
    for places in (labelled, titled, numbered) if not is_counted or wanted.label not in ("section", "chapter") else ():
        last = max((outline[place].number[:1] for place in places), default=())
        same = [
            place for place in places if outline[place].number == (last if wanted.number == LAST else wanted.number)
        ]
        if same:
            surest = min(outline[place].style for place in same)
            return _fullest(text, outline, [place for place in same if outline[place].style == surest])
    if (is_counted or not titled) and len(wanted.number) == 1 and 0 != wanted.number[0] <= len(unnumbered) > 0:
        return _fullest(text, outline, [unnumbered[-1 if wanted.number == LAST else wanted.number[0] - 1]])
    return None


def _main_headings(outline: Sequence[Heading]) -> list[int]:
    """Those of the highest rank that has several, since the only one of its rank is the title."""
    ranks = [(each.style, each.depth) for each in outline]
    main = next((rank for rank in sorted(set(ranks)) if ranks.count(rank) > 1), None)
    return [place for place, rank in enumerate(ranks) if rank == main]


def titled_section(text: str, terms: Collection[str]) -> Span | None:
    """The section whose heading has most of the terms. It must have them all, or they must be half of it."""
    outline, wanted = headings(text), set(terms)
    scores = {}
    for place, heading in enumerate(outline):
        own = set(query_terms(heading.title))
        is_title = heading.start == 0 and not heading.number
        if (shared := len(own & wanted)) and (2 * shared >= len(own) or shared == len(wanted)) and not is_title:
            scores[place] = shared, shared / len(own), -heading.style
    best = max(scores.values(), default=None)
    return _fullest(text, outline, [place for place, score in scores.items() if score == best])
