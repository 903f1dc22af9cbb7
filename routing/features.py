"""The router classifier's hashed features of a message's wording."""

import re
import zlib
from itertools import groupby, pairwise

from nlp.english import STOP_WORDS

BUCKETS = 2**18
_TRAIT_WEIGHT = 0.22
_SPELLING_WEIGHT = 0.7
_CLAUSE_WEIGHT = 0.8
_SKELETON_WEIGHT = 0.8
_GRAMMAR = STOP_WORDS | {"u", "please"}
_SHORT = 16  # tokens
_EDGE = 500  # characters at either end of a long message
_MAX_WORDS = 30  # at either end
_FIRST_PERSON = re.compile(r"\b(?:i|im|ive|my|mine|myself|we|our|us)\b")
_SECOND_PERSON = re.compile(r"(?<!can )(?<!ould )(?<!will )\b(?:you|u)\b|\b(?:your|yours|yourself|ur)\b")
_LOOKS_BACK = re.compile(
    r"\b(?:say|said|told|mention\w*|discuss\w*|talk\w*|suggest(?:ed|ion)|recommend(?:ed|ation)|gave|showed|explained|"
    r"notes?|memor\w+|remember|recall|saved|chats?|conversations?|last time|earlier|again)\b"
)
_BRINGS_TEXT = re.compile(r"[:：]\s*(?:\S+\s+){4}|\n")
_DAY = r"(?:today|tonight|tomorrow|yesterday|tmrw?|(?:mon|tues|wednes|thurs|fri|satur|sun)day)"
# Classes of synonyms, so that a weight learned for one word applies to the others.
_KINDS = {
    "wiki": r"wiki|knowledge ?base|kb|vault",
    "page": r"pages?|articles?",
    "plan": rf"(?:my|the|{_DAY}'?s?) (?:daily |day )?(?:plan|planner|list|agenda|schedule|tasks|checklist)|to[- ]?dos?",
    "day": rf"{_DAY}s?",
    "thread": r"threads?|workstreams?",
    "session": r"focus\w*|domain|mode|session",
    "image": r"images?|pictures?|pics?|photo(?:graph)?s?|drawing|painting|illustration|portrait|selfie|logo|poster|"
    r"wallpaper|artwork|icon|banner",
    "web": r"web|online|internet|google",
    "fresh": r"latest|current(?:ly)?|right now|at the moment|news|headlines|weather|forecast|this week(?:end)?",
    "erase": r"forget(?:ting)?|delet\w+|eras\w+|wip(?:e|ed|ing)|purg\w+|remov\w+|scrub|drop|discard|get rid|clear|"
    r"expunge|unlearn|unsave|trash|scrap|ditch|destroy|strike|(?:clean|throw) (?:out|away)",
    "keep": r"remember|memori[sz]e|save|store|keep|note|record|jot|(?:hold|hang) on",
    "told": r"(?:i|we)(?:'ve| have)? (?:\w+ )?(?:said|told|mentioned|saved|shared|noted|logged|described|discussed|"
    r"wrote|written|gave you|jotted)",
    "store": r"(?:my|your) (?:\w+ )?(?:notes|memory|memories|records)",
    "item": r"entry|entries|ids?|stored|saved|on (?:file|record)",
    "count": r"how many|number of|count|total|tally",
    "gather": r"summar\w+|synthes\w+|overview|digest|distil+|condense|boil|combine|consolidate|merge|recap|timeline|"
    r"themes|patterns|together|across",
    "basis": r"based on|going (?:by|off)|judging|given|considering|from (?:all|what|everything)",
    "link": r"(?:back)?link\w*|cross[- ]?ref\w*|related|connect\w+|refer(?:s|ences?)?",
    "find": r"search|find|look (?:up|for|in|through)|locate|hunt",
    "show": r"show|open|read|display|view|(?:pull|bring) up",
    "add": r"add|append|put|insert|stick",
    "alter": r"edit|change|update|crop|resize|retouch|restyle|turn|replace|fix|adjust|rename",
    "draw": r"draw|paint|sketch|generate|illustrate|render",
    "tick": r"(?:tick|cross|check)(?: \w+){0,2} (?:off|out)|done|finished",
    "how": r"how (?:do|can|should|would) (?:i|you|we)|how to",
}
_OF_TOOLS = {"wiki", "page", "plan", "thread", "session", "image", "web", "fresh"}
_KIND = re.compile("|".join(rf"\b(?P<{kind}>{words})\b" for kind, words in _KINDS.items()))
_COURTESY = r"hey|hi|ok|okay|so|um|uh|and|then|also|now|just|please|pls|kindly|(?:can|could|would|will) (?:you|u)"
_OPENER = re.compile(rf"(?:^|[.,;:?!] |\b(?:and|then|so) )\W*(?:(?:{_COURTESY})\b\W*)*+(\w+)")
_TOKEN = re.compile(r"\w+|[?#:\n]")
_CLAUSE_BREAK = re.compile(r"(?<=[.,;:?!])\s+(?:(?:so|but|and|then|anyway)\b)?")


def wording(message: str) -> dict[int, float]:
    """The weight of each bucket that the message's phrases, spelling and traits are hashed to."""
    text = (message if len(message) <= 2 * _EDGE else f"{message[:_EDGE]} {message[-_EDGE:]}").replace("’", "'")
    marked = _KIND.sub(lambda found: f" K{found.lastgroup} ", text.lower())
    tokens = _tokens(text)
    weights = _normalized(_phrases(tokens), 1) | _normalized(_spelling(tokens), _SPELLING_WEIGHT)
    weights |= _normalized(_skeleton(marked), _SKELETON_WEIGHT)
    if len(tokens) > _SHORT:
        for feature, weight in _normalized(_phrases(_last_clause(text)), _CLAUSE_WEIGHT).items():
            weights[feature] = max(weights.get(feature, 0), weight)
    weights |= dict.fromkeys(_traits(text.lower(), marked), _TRAIT_WEIGHT)
    return {zlib.crc32(feature.encode()) % BUCKETS: weight for feature, weight in weights.items()}


def names_a_tool(message: str) -> bool:
    """Whether the message mentions something that a built-in tool keeps, makes or finds."""
    return not _OF_TOOLS.isdisjoint(_kinds_in(message))


def names_the_web(message: str) -> bool:
    return "web" in _kinds_in(message)


def _kinds_in(message: str) -> set[str | None]:
    text = f"{message[:_EDGE]} {message[_EDGE:][-_EDGE:]}".replace("’", "'").lower()
    return {found.lastgroup for found in _KIND.finditer(text)}


def _tokens(text: str) -> list[str]:
    tokens = _TOKEN.findall(text)
    return tokens if len(tokens) <= 2 * _MAX_WORDS else tokens[:_MAX_WORDS] + tokens[-_MAX_WORDS:]


def _skeleton(marked: str) -> set[str]:
    """N-grams of the structure without the topic: "wipe what I said about Ana" is "Kerase what Ktold about _"."""
    parts = (each if each in _GRAMMAR or each[0] == "K" or not each.isalnum() else "_" for each in _tokens(marked))
    frame = ["^", *(part for part, _ in groupby(parts)), "$"]
    return {"%" + " ".join(frame[n : n + size]) for size in (2, 3) for n in range(len(frame) - size + 1)}


def _last_clause(text: str) -> list[str]:
    """A long message usually ends with its request."""
    tokens: list[str] = []
    for clause in reversed(_CLAUSE_BREAK.split(text)):
        tokens = _TOKEN.findall(clause) + tokens
        if len(tokens) > 4:
            break
    return tokens[:_MAX_WORDS]


def _normalized(features: set[str], length: float) -> dict[str, float]:
    return dict.fromkeys(sorted(features), length / max(len(features), 1) ** 0.5)


def _traits(text: str, marked: str) -> list[str]:
    """Combinations that a linear model cannot form: "you" asks about the assistant, unless the message looks back."""
    me, you, looks_back = (bool(cue.search(text)) for cue in (_FIRST_PERSON, _SECOND_PERSON, _LOOKS_BACK))
    kinds = sorted(set(re.findall(r"K(\w+)", marked)))
    openers = _OPENER.findall(text)
    return [
        f"~persons {me} {you} {looks_back}",
        f"~length {min(len(text.split()) // 15, 3)} {looks_back}",
        f"~pasted {bool(_BRINGS_TEXT.search(text))}",
        *(f"~opens {word}" for word in openers[:1]),
        *(f"~then {_kind_of(word)} {kind}" for word in openers[1:][-2:] for kind in kinds if kind in _OF_TOOLS),
        *(f"~first {_kind_of(word)} {kind}" for word in openers[:1] for kind in kinds),
        *(f"~mine {me} {kind}" for kind in kinds),
        *(f"~kinds {one} {other}" for n, one in enumerate(kinds) for other in kinds[n:]),
    ]


def _kind_of(word: str) -> str:
    found = _KIND.fullmatch(word)
    return str(found.lastgroup) if found else word


def _phrases(tokens: list[str]) -> set[str]:
    """Unigrams and bigrams, as written and with names masked."""
    plain = ["^", *(token.lower() for token in tokens), "$"]
    shapes = [
        "^",
        *("N" if n and token.istitle() and token != "I" else token.lower() for n, token in enumerate(tokens)),
        "$",
    ]
    return {
        *plain,
        *shapes,
        *map(" ".join, pairwise(plain)),
        *map(" ".join, pairwise(shapes)),
        " ".join(shapes[:4]),
    }


def _spelling(tokens: list[str]) -> set[str]:
    """Character 4-grams, which survive typos and inflection."""
    words = {f"<{token.lower()[:20]}>" for token in tokens if len(token) > 3}
    return {f"={word[n : n + 4]}" for word in words for n in range(len(word) - 3)}
