"""Orders to remember: "Remember that my locker word is plumtree".

A message that also asks for something is not an order: it needs an answer, and chat stores it anyway.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

from accounts.access import Scope
from routing.grammar.clauses import clauses, has_question_mark, is_full_clause, is_request, plain_apostrophes, sentences
from routing.grammar.conditions import split_workspace
from routing.grammar.dialogue import is_small_talk
from routing.grammar.words import ORDER_OPENING, pattern

_WINDOW = 300  # characters at either end of a message in which the order must stand

_STORE = r"(?:(?:my|your|the) )?(?:long[- ]term )?(?:memory|memories|notes|records)"
_WORKSPACE = r'(?:(?:my|the|our) )?(?:(?:"[^"]+"|[\w./@+-]+(?: [\w-]+)??) workspace|workspace (?:"[^"]+"|[\w./@+-]*\w))'
_PLACE = rf"(?:in|into|to|under) (?:{_WORKSPACE}|{_STORE})"
_ASIDES = (
    rf"(?:,? (?:{_PLACE}|for (?:me|later|next time|(?:the )?future(?: reference)?)|from now on|going forward|"
    r"about me|as a (?:note|memory)|please|pls|too|as well|somewhere|forever)\b\"?)*+"
)
_THIS = (
    r"(?:all (?:of )?)?(?:(?:this|that|these|the following|the above)"
    r"(?: (?:facts?|notes?|info|information|details?|text|answer|recipe|list|link|quote|idea|one))?|it|"
    r"what (?:i|you) just (?:said|told (?:you|me)|wrote)|your (?:last )?(?:answer|reply))"
)
_REMEMBER_VERBS = r"remember|remeber|rember|memori[sz]e|(?:don'?t|do not|never) (?:ever )?forget|(?:keep|bear) in mind"
_NOTE_VERBS = r"(?:make|take|keep) (?:a )?(?:quick |mental )?note(?: of)?|(?:note|jot) down"
_SAVE_VERBS = (
    rf"save|store|record|log|write down|(?:add|put|commit|keep)(?= {_PLACE})|"
    r"(?:add|save|create|store) (?:an? )?(?:new )?(?:note|memory)"
)
_WITH_OBJECT = (
    rf"(?:{_REMEMBER_VERBS}|{_NOTE_VERBS}|save|store|record|log|note|write down|hold on ?to) {_THIS}|"
    rf"(?:write|jot|note|take) {_THIS} down|(?:keep|bear) {_THIS} in mind|(?:add|put|commit|keep) {_THIS}(?= {_PLACE})"
)
_LABEL = r"(?:quick |new )?note(?: to (?:my)?self)?|memo|for (?:future reference|the record|your records)"
_CLOSING = r"(?:[,.!]? (?:please|pls|thanks|thank you|ok|okay|will you|would you))*+"

_REFERS_BACK = pattern(rf"{ORDER_OPENING}(?:{_WITH_OBJECT}){_ASIDES}(?P<tag>{_CLOSING})[.!?: ]*")
_ORDER_THEN_SEPARATOR = pattern(
    r"(?!(?:store|record|log) ?[:\n])"  # these are headings of pasted text
    rf"{ORDER_OPENING}(?:(?P<object>{_WITH_OBJECT})|(?P<filing>{_NOTE_VERBS}|{_SAVE_VERBS})|"
    rf"{_REMEMBER_VERBS}(?: that)?|{_LABEL})"
    rf"{_ASIDES}(?: ?:(?!:)|\??[ \r]*\n| [-–—]+ |—|(?(object)[.,?] |(?!)))\s*"
)
_ORDER_THEN_FACT = pattern(
    rf"{ORDER_OPENING}(?:(?P<noting>{_NOTE_VERBS}|note to (?:my)?self)|(?P<minding>{_REMEMBER_VERBS}|"
    rf"for future reference|(?:just )?so you remember)|(?P<filing>{_SAVE_VERBS})|note){_ASIDES},? "
    rf"(?P<that>that |saying (?:that )?|the fact that )?"
)
_ADD_TO_PLACE = pattern(
    rf"{ORDER_OPENING}(?:add|save|store|put|commit) (?P<fact>.+?) (?P<place>{_PLACE}){_CLOSING}[.!? ]*"
)
_AFTERWARDS = pattern(r"[,.;!\n]\s|\n|\s[-–—]+\s|—| (?=(?:so|please|pls) )")
_ENDING = pattern(r"(?:, (?:please|pls|thanks|thank you|ok\?|okay\?)|\. thanks| please)[.!? ]*$")
_LAST_PLACE = pattern(rf",? (?:in|to) {_WORKSPACE}[.! ]*$")

_REMINISCES = pattern(
    r"(?:when(?! (?:you|i)\b.*,)|how|what|where|who|why|if|whether|me|us|(?:the|that) (?:time|day|"
    r"night)(?= (?:i|we|you|when))|time(?= (?:i|we|you|when|the|my)\b)|"
    r"(?:i|we|you)(?:'ve| have| had| were| was)? (?:told|said|mentioned|asked|talked|talking|discussed|telling))\b"
).match
_STANDING = pattern(r"to (?=always|never|call me|buy|pay|book|renew|pick up|.*\b(?:from now on|in (?:the )?future)\b)")
_OPENS_A_CLAUSE = re.compile(r"(?i:my|our|the|an?|his|her|their|every|all|on|in|at|if|when) \S+ \S|[A-Z\d]\S* \S+ \S")
_PERSONAL = re.compile(r"(?i:\b(?:i|my|our)\b)|^[A-Z][a-z]{2,}")
_NAMED_VALUE = pattern(r"(?:my|our|this|the|\w+'s) [^:\n]{1,60}(?::|\bas)\s+\S").match
_IS_INSTRUCTION = pattern(r"(?:you(?:'re| are| must| should| can| have to| need to)|(?:it'?s|this is) for)\b").match
_DESCRIBES = pattern(r"(?:who|which) (?!.*\b(?:should|do|can) i\b)").match  # "my sister, who is a vet"
_TO_BE_WRITTEN = pattern(r"(?:on|about|for|from|explaining|the (?:main|key)|all|some|a few|cards?)\b").match
_HAS_REMEMBER_VERB = pattern(rf"{_REMEMBER_VERBS}|in mind").search
_ENDS_IN_A_VERB = pattern(r"\b(?:like|love|need|have|want)s? to \w+(?: \w+)?$").search  # "I like to cook and write"
_PRAISE = pattern(
    r"(?:that|this|it)(?:'?s| is| was| looks| sounds| works)(?: \w+){0,3}|i (?:like|love) (?:it|that|this)"
)
_POINTS_ELSEWHERE = pattern(r"\b(?:this|that|it|these|those|them|summary|something|anything|things|stuff|more)\b")


@dataclass(frozen=True)
class Fact:
    text: str = ""  # empty when the order points at what was just said
    workspace: str | None = None


def read_fact(message: str, scope: Scope) -> Fact | None:
    message = message.strip()
    opening = plain_apostrophes(message[:_WINDOW])
    if len(message) <= _WINDOW and _refers_back(opening):
        return Fact("", _workspace(opening, scope))
    if found := _ORDER_THEN_SEPARATOR.match(opening):
        text = message[found.end() :].strip()
        # After "save this:" anything may follow. After "Note:" or "Remember:", a task often does.
        is_filed = found["filing"] or (found["object"] and (len(text) > _WINDOW or not _HAS_REMEMBER_VERB(found[0])))
        is_plain = is_filed or not _has_later_request(text, is_polite=bool(found["polite"]))
        return Fact(text, _workspace(found[0], scope)) if text and is_plain else None
    return (
        _order_then_fact(message, opening, scope) or _add_to_place(message, scope) or _fact_then_order(message, scope)
    )


def _refers_back(text: str) -> bool:
    found = _REFERS_BACK.fullmatch(text)
    return bool(found and ("?" not in text or found["polite"] or found["tag"]))  # "Remember that?" only asks


def _workspace(order: str, scope: Scope) -> str | None:
    return split_workspace(order, scope)[1]


def _has_later_request(text: str, *, is_polite: bool = False) -> bool:
    parts = sentences(text)
    questions = parts[1:] if is_polite else parts  # "Can you remember that I'm vegan?"
    steps = pairwise(clause for sentence in parts for clause in clauses(sentence))
    later = [clause for before, clause in steps if not _ENDS_IN_A_VERB(before)]
    return any(map(has_question_mark, questions)) or any(is_request(each) and not _DESCRIBES(each) for each in later)


def _order_then_fact(message: str, opening: str, scope: Scope) -> Fact | None:
    """Parses "Remember that I'm vegan", where no punctuation separates the order from the fact."""
    found = _ORDER_THEN_FACT.match(opening)
    if not found:
        return None
    text, workspace = _cut_end(message[found.end() :].strip(), _ENDING)[0], _workspace(found[0], scope)
    if _has_later_request(text, is_polite=bool(found["polite"])):
        return None
    text = text.rstrip("? ")
    rest, place = _cut_end(text, _LAST_PLACE)
    if workspace is None and (named := _workspace(place, scope)) and scope.find(named):
        text, workspace = rest, named
    start = plain_apostrophes(text[:_WINDOW])
    if found["minding"] and (standing := _STANDING.match(start)):
        return Fact(text[standing.end() :], workspace)
    return Fact(text, workspace) if start and _is_a_fact(start, found) else None


def _cut_end(text: str, ending: re.Pattern[str]) -> tuple[str, str]:
    found = ending.search(text, max(0, len(text) - _WINDOW))
    return (text[: found.start()], found[0]) if found else (text, "")


def _is_a_fact(text: str, order: re.Match[str]) -> bool:
    if _REMINISCES(text) or _IS_INSTRUCTION(text):
        return False
    if order["noting"]:  # but "make a note on photosynthesis" asks for one to be written
        return not _TO_BE_WRITTEN(text) or bool(order["that"])
    if not (order["minding"] or order["filing"]):  # "Note that x must be positive" is not a personal fact
        return bool(order["that"] and _PERSONAL.search(text)) and is_full_clause(text)
    if order["filing"] and order["that"]:  # in "save that file", "that" is not a conjunction
        return bool(_OPENS_A_CLAUSE.match(text) or re.match(r"(?i)(?:i|we)\b", text)) and is_full_clause(text)
    if order["that"]:
        return is_full_clause(text) or bool(_OPENS_A_CLAUSE.match(text) and not re.search(r"(?i) (?:i|we|you) ", text))
    if order["filing"]:
        return bool(re.match(r"(?i)my [^:\n]{1,60}:\s+\S", text))
    return not text.lower().startswith(("to ", "about ")) and (is_full_clause(text) or bool(_NAMED_VALUE(text)))


def _add_to_place(message: str, scope: Scope) -> Fact | None:
    """Parses "Add oat milk to my notes"."""
    found = _ADD_TO_PLACE.fullmatch(plain_apostrophes(message)) if len(message) <= _WINDOW else None
    if not found:
        return None
    text = re.sub(r"(?i)^(?:the fact )?that ", "", message[slice(*found.span("fact"))])
    is_ours = re.search(r"(?i)\b(?:my|your|workspace)\b", found["place"])  # a program also stores things in memory
    if is_full_clause(text) or text[0] in "\"“'" or (is_ours and not _POINTS_ELSEWHERE.search(text)):
        return Fact(text.strip('"“”'), _workspace(found["place"], scope))
    return None


def _fact_then_order(message: str, scope: Scope) -> Fact | None:
    """Parses "I'm left-handed, please remember that"."""
    for gap in _AFTERWARDS.finditer(message, max(0, len(message) - _WINDOW)):
        order = plain_apostrophes(message[gap.end() :].strip())
        if not _refers_back(order):
            continue
        text = message[: gap.start()].strip()
        if is_small_talk(text) or _PRAISE.fullmatch(plain_apostrophes(text)):
            return Fact("", _workspace(order, scope))
        is_statement = is_full_clause(text) or ":" in text[:_WINDOW] or "\n" in text
        asks = is_request(plain_apostrophes(text[:_WINDOW])) or _has_later_request(text)
        if not is_statement or asks or text.count('"') % 2:
            return None
        return Fact(text, _workspace(order, scope))
    return None
