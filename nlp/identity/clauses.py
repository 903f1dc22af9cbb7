"""Brings the many ways of typing a clause to one, so that a rule can be written once."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nlp.identity.vocabulary import any_of

_ADVERB = any_of("""
    also actually currently still really just now recently finally originally basically honestly generally usually
    normally mostly mainly strongly much definitely already officially unfortunately sadly severely seriously deathly
    highly very mildly slightly extremely super totally completely fully strictly happily newly kinda sorta personally
    both since simply absolutely quite pretty badly dangerously a_bit
""")
_MARKS = str.maketrans("’*_", "'  ")
_SPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in [
        (r"\bi'?m\b", "i am"),
        (r"\bi'?ve\b", "i have"),
        (r"\bi'd\b|\bid(?= (?:rather|prefer|like))", "i would"),
        (r"\bwe're\b", "we are"),
        (r"\b(we)'?ve\b", r"\1 have"),
        (r"\bcan'?t\b|\bcan not\b", "cannot"),
        (r"\b(do|does|is|are|have)n'?t\b", r"\1 not"),
        (r"\b(it|name|what|who|where|when|that|she|he|birthday)'s\b|\b(it|what|who|where|when)s\b", r"\1\2 is"),
        (r"\b(my|the) names(?= \w)(?! are)", r"\1 name is"),
        (r"\b(my \w+)'s(?= (?:an?|called|named|allergic)\b| \d\d?\b(?!\w))", r"\1 is"),
        (r"\bhave got\b", "have"),
        (r"\b(?:y/o|y\.o\.|yrs? old)|(?<=\d)yo\b|(?<=\d )yo\b", " years old"),
        (r"[- ]{1,2}years?[- ]old", " years old"),
        (rf"\b(i|we|am|are|is|have|was|been|would)(?: {_ADVERB}){{1,3}}", r"\1"),
        (r" ?& ?| \+ ", " and "),
    ]
]
_BREAK = re.compile(
    r"[,;:()!—–]|\.{2,}| -{1,2} |\b(?:and|but|so|because|since|as|cause|cos|coz|bc|though|although|given|considering"
    r"|btw|fyi|plus|seeing)\b"
    # People run clauses together: "need a recipe im allergic to nuts".
    r"| (?=i (?:am|have|live|work|cannot|do not|prefer)\b|my name is)",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"(?:[^\w\ufffc]|"
    + any_of(r"""
        hi hey hello hiya yo there oh ok okay well yeah yes yep no(?=_i) nope um uh lol also actually anyway sorry
        please
        pls plz kindly just now ps p\.s tbh honestly unfortunately sadly apparently personally currently recently again
        that
        by_the_way for_(?:context|reference|the_record|what_it_is_worth|your_information) heads_up turns_out these_days
        (?:do_not_forget|remember|note|know|keep_in_mind|bear_in_mind)(?=_(?:that|i|my|we)\b)
        (?:so_)?you_(?:should_)?know
        i_(?:should|forgot_to)_(?:mention|say|add) i_(?:told_you|said|mentioned) (?:did|have)_i_(?:mention|tell_you)
        (?:my|the)_(?:doctor|gp|doc)_(?:says|said|told_me) (?:it_)?looks_like guess_what i_(?:was|have_been)_told
        i_found_out
        last_(?:week|month|year) in_case_it_(?:matters|helps) good_(?:morning|evening|afternoon) thanks
    """)
    + "){0,12}",
    re.IGNORECASE,
)
# What follows these in a sentence is supposed, doubted or reported.
_UNASSERTED = re.compile(
    r"\b(?:if(?! (?:it|that) (?:matters|helps)| you| possible| i (?:ask|eat|drink|touch))|whether"
    r"|unless(?! i (?:say|ask|tell))|i wish|i dreame?[dt]|as though|as an example"
    r"|(?<!\bi )(?<!doctor )(?<!gp )(?<!was )(?<!been )(?:said|says|saying|claims|thinks|told \w+|wrote))\b"
    r"(?! that is| i (?:should|need))",
    re.IGNORECASE,
)
# A word after which "I am ..." is no statement: "you think I am", "when I am".
_SUBORDINATES = re.compile(
    r"\b(?:think|thought|believes?|assumed?s?|sure|like|when|whenever|until|once|before|after|why|how|maybe|perhaps"
    r"|hope|feels?|say|worried|afraid|mean|means|case|or|write|explaining|stating|announcing|with|tell \w+|do|does"
    r"|did|would|should|can|could|will|shall|may|might|must|where|what)(?: that)?$",
    re.IGNORECASE,
)
_CHANGE = re.compile(r"\b(?:any ?more|no longer|any longer)\b", re.IGNORECASE)
_DENIAL = re.compile(r"^(i|we)( am| are)?(?: do not| not| no longer)\b", re.IGNORECASE)
_LONGEST = 200


@dataclass(frozen=True)
class Clause:
    text: str  # from its first word that matters to the end of the sentence
    opens: bool  # is the first of its sentence
    joined_by: str


def plain(sentence: str) -> str:
    """Contractions written out and idle adverbs dropped. Capitals stay, since they mark names."""
    sentence = " ".join(sentence.translate(_MARKS).split())
    if sentence.isupper():
        sentence = sentence.lower()
    for pattern, spelling in _SPELLINGS:
        sentence = pattern.sub(spelling, sentence)
    return " ".join(sentence.split())


def asserted(sentence: str) -> str:
    return _UNASSERTED.split(sentence, maxsplit=1)[0]


def clauses(sentence: str) -> Iterator[Clause]:
    seen: set[int] = set()
    for place, joined_by in [(0, ""), *((found.end(), found[0].lower()) for found in _BREAK.finditer(sentence))]:
        if joined_by == " " and _SUBORDINATES.search(sentence[max(0, place - 25) : place - 1]):
            continue
        filler = _FILLER.match(sentence, place)
        start = filler.end() if filler else place
        text = sentence[start : start + _LONGEST]
        if start in seen or not text or (_BREAK.match(text) and text[:3].lower() != "as "):
            continue
        # "I don't live in Leeds any more" is about home as much as "I live in Leeds" is.
        if _CHANGE.search(text):
            text = _DENIAL.sub(r"\1\2", text)
        yield Clause(text, opens=not seen, joined_by=joined_by)
        seen.add(start)
