"""Splits text into plan items: "call Sam and Alex" is one, and "call Sam and pay the rent" is two."""

import re

from nlp.english import STOP_WORDS
from routing.grammar.commands.phrases import asks_for_more, is_literal, is_reference, unquoted

_MAX_ITEMS = 20
_VERBS = frozenset(
    """
    answer apply ask attend backup bake book bring buy call cancel change charge check clean clear collect confirm cook
    deploy do draft drop edit email feed fetch file fill find finish fix fold get give go hoover install invite iron
    learn mail make meditate meet message mow order organise organize pack paint pay phone pick plan post practice
    practise prep prepare print publish read record renew repair reply research return review ring run schedule see sell
    send set ship sign sort start study submit sweep take test text tidy update vacuum visit walk wash watch water
    work write
    """.split()
)
_TAKE_A_LIST = frozenset("buy get order pick pack bring fetch collect invite".split())
_QUOTATION = r"\"[^\"]+\"|“[^“”]+”|(?<!\w)'[^']+'(?!\w)"
_SEPARATOR = re.compile(r"(; (?:and )?|,? and |, )", re.IGNORECASE)
_BULLET = re.compile(r"^(?:[-*•]|\d{1,2}[.)])\s+(?:\[ \]\s+)?")
# Whatever stands before an article is a verb, so that the list above need not be complete.
_VERB_AND_OBJECT = re.compile(r"[a-z]+ (?:the|my|our|an?|some|his|her|their|up|out|off) \S")
_PAIR = re.compile(
    r"\b(?:fish and chips|mac and cheese|salt and (?:pepper|vinegar)|bed and breakfast|m[ou]m and dad|gin and tonic|"
    r"bread and butter|terms and conditions|health and safety|\w and \w)\b",
    re.IGNORECASE,
)
# These ask for items to be thought of, or for a document to be changed.
_NEEDS_GENERATION = re.compile(
    r"(?:more|less|fewer|another|other|several|a few|a couple|a list|an? (?:\w+ )?"
    r"(?:section|paragraph|summary|column))\b|"
    r"(?:\S+ ){0,2}(?:tasks|items|things|ideas|steps|suggestions|details|activities|to-?dos)"
    r"(?: (?:for|to|from|that|i)\b|$)|"
    r"(?:an? |the )?(?:new |first |second |third |last |next )?(?:task|item|to-?do|one|thing)$",
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"^(?:an? |the )?(?:new )?(?:task|item|to-?do|reminder)(?: to| called| named| for|:|(?= [\"“'])) ", re.I
)


def _first_word(text: str) -> str:
    return text.partition(" ")[0].lower()


def begins_with_a_verb(text: str) -> bool:
    word = _first_word(text)
    return " " in text and (word in _VERBS or (word not in STOP_WORDS and bool(_VERB_AND_OBJECT.match(text))))


def _starts_another(before: str, separator: str, part: str, is_in_a_list: bool) -> bool:
    """A bare "and" joins the words of one item, unless another task follows it or it ends a list."""
    if separator.startswith(";"):
        return True
    if begins_with_a_verb(part):  # though "wash and fold the sheets" is one
        is_a_lone_verb = " " not in before and (before.lower() in _VERBS or _first_word(part) not in _VERBS)
        return separator == ", " or is_in_a_list or not is_a_lone_verb
    if separator.startswith(","):
        return _first_word(before) not in _TAKE_A_LIST and not part[:1].isdigit()
    is_a_pair = _PAIR.fullmatch(f"{before.rpartition(' ')[2]} and {_first_word(part)}")
    return is_in_a_list and not (is_a_pair or begins_with_a_verb(before))


def _split(text: str) -> list[str]:
    first, *rest = _SEPARATOR.split(text)
    parts = [first]
    for separator, part in zip(rest[::2], rest[1::2], strict=True):
        if _starts_another(parts[-1], separator, part, len(parts) > 1):
            parts.append(part)
        else:
            parts[-1] += separator + part
    return parts


def items_in(text: str, *, is_last: bool = False) -> list[str]:
    """Empty unless every item is literal. If the text `is_last` in its command, it must not end in a request."""
    text = _LABEL.sub("", text.strip())
    if not re.sub(rf"{_QUOTATION}|,|\band\b|\s", "", text):
        items = [unquoted(each) or "" for each in re.findall(_QUOTATION, text)]
        return items if all(items) and len(items) <= _MAX_ITEMS else []
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    items = [_BULLET.sub("", line) for line in lines] if len(lines) > 1 else _split(_BULLET.sub("", text))
    is_plain = _is_a_task if is_last else is_literal
    are_plain = all(is_plain(item) and len(item) <= 200 and not _NEEDS_GENERATION.match(item) for item in items)
    runs_on = is_last and asks_for_more(re.sub(r"(?i)\bwrite to\b", "contact", text))
    return items if are_plain and not runs_on and len(items) <= _MAX_ITEMS else []


def _is_a_task(item: str) -> bool:
    """Unlike a name it may have a clause, as in "ask Sam if he is coming"."""
    if re.match(r"(?i)\w+ (?:me|them)\b|\w+ (?:it|that|this)$", item):
        return False
    return is_literal(item) or not (is_reference(item) or re.search(r"(?i)^$|[?!;]|\w{4}\. |\bthen\b", item))
