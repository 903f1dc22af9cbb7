"""The router classifier's hashed features of a message's wording."""

import re

from nlp.wording import clipped, hashed, named_features
from routing.grammar.names import replace_names

_TRAIT_WEIGHT = 0.22
_FIRST_PERSON = re.compile(r"\b(?:i|im|ive|my|mine|myself|we|our|us)\b")
_SECOND_PERSON = re.compile(r"(?<!can )(?<!ould )(?<!will )\b(?:you|u)\b|\b(?:your|yours|yourself|ur)\b")
_LOOKS_BACK = re.compile(
    r"\b(?:say|said|told|mention\w*|discuss\w*|talk\w*|suggest(?:ed|ion)|recommend(?:ed|ation)|gave|showed|explained|"
    r"notes?|memor\w+|remember|recall|saved|chats?|conversations?|last time|earlier|again)\b"
)
_OPENS_A_QUESTION = re.compile(r"\W*(?:wh(?:at|en|ere|y|o|ose|ich)|how|is|was|does|did|has|would|in wh\w+)\b")
_ASKS = re.compile(r"[?？؟]|\b(?:wh(?:at|en|ere|y|o|ich)s?|how|(?:do|did|can|should|have|am) (?:i|we|you))\b")
_HAS_A_COPULA = re.compile(r"\w (?:is|are|was|were|am) \w|\b(?:i'?m|it's|\w+'re)\b")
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


def wording(message: str) -> dict[int, float]:
    """The weight of each bucket that the message's phrases, spelling and traits are hashed to."""
    text = clipped(message)
    unnamed = replace_names(text, lambda name: "\0").lower()
    marked = _KIND.sub(lambda found: f" K{found.lastgroup} ", unnamed).replace("\0", " Kname ")
    return hashed(named_features(text, marked) | dict.fromkeys(_traits(text.lower(), marked), _TRAIT_WEIGHT))


def names_a_tool(message: str) -> bool:
    """Whether the message mentions something that a built-in tool keeps, makes or finds."""
    return not _OF_TOOLS.isdisjoint(_kinds_in(message))


def names_the_web(message: str) -> bool:
    return "web" in _kinds_in(message)


def _kinds_in(message: str) -> set[str | None]:
    return {found.lastgroup for found in _KIND.finditer(clipped(message).lower())}


def _traits(text: str, marked: str) -> list[str]:
    """Combinations that a linear model cannot form: "you" asks about the assistant, unless the message looks back."""
    me, you, looks_back = (bool(cue.search(text)) for cue in (_FIRST_PERSON, _SECOND_PERSON, _LOOKS_BACK))
    kinds = sorted(set(re.findall(r"K(\w+)", marked)))
    openers = _OPENER.findall(text)
    return [
        f"~persons {me} {you} {looks_back}",
        f"~length {min(len(text.split()) // 15, 3)} {looks_back}",
        f"~asks {bool(_ASKS.search(text))} {bool(_HAS_A_COPULA.search(text))}",
        f"~about {'name' in kinds} {bool(_OPENS_A_QUESTION.match(text))} {me}",
        *(["~about someone"] if "name" in kinds and _OPENS_A_QUESTION.match(text) else []),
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
