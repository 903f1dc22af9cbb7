"""Reads level 1's operations, and their arguments, from plain questions.

The grammar is strict: every word must be accounted for. "How many pets does Sam have?" has "how many" but counts
nothing that the store holds, so it is not read at all, and goes on to retrieval.
"""

import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from accounts.access import Scope
from memories.ids import MENTION
from memories.selectors import Filters
from memories.text.dates import EARLIEST, LATEST, find_period, without

LONGEST = 400  # characters; nothing longer is a plain question about the store


@dataclass(frozen=True)
class Lookup:
    operation: str  # get, count, exists, check, list; or, with ids: neighbors, summarize, explain
    filters: Filters = Filters()
    workspace: str | None = None
    conversations: bool = False  # count those, not memories
    ids: tuple[str, ...] = ()
    claim: str = ""
    is_certain: bool = True  # otherwise it may be about something else, and stands only if it finds something


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_TYPES = {
    "note": "note",
    "pattern": "pattern",
    "procedure": "procedure",
    "message": "message",
    "summar": "summary",
    "page": "page",
}
_PLAIN_NOUNS = r"memor(?:y|ies)|notes?|patterns?|procedures?|messages?|summar(?:y|ies)|conversations?|chats?"
# These name things in people's lives too, and need another word that points at the store.
_VAGUE_NOUNS = r"pages?|entry|entries|items?|things?|records?|facts?|mentions?|references?|info|information|stuff"
_NOUN = rf"(?:(?P<plain>{_PLAIN_NOUNS})|(?P<vague>{_VAGUE_NOUNS}))\b"
_KEEPING = (
    r"saved?|stored?|storing|recorded|remember(?:ed|ing)?|logged|on file|on record|noted|jot(?:ted)?|"
    r"(?:write|wrote|written) down|in (?:my |your |the )?(?:memory|memories|notes|store|database|wiki|history|recollect)"
)
_FILLER = (
    rf"{_KEEPING}|do|does|did|have|has|had|is|are|was|were|there|i|we|you|i've|ive|you've|we've|u|got|currently|"
    r"already|ever|still|now|right now|so far|in total|total|altogether|in all|overall|exactly|roughly|exists?|"
    r"anywhere|somewhere|here|in here|at all|yet|before|been|for me|of mine|down|add(?:ed)?|created?|made|make|"
    r"wrote|write|written|kept|keep|hold|holding|that|which|all|please|again|by any chance|or not|taken?|took"
)
_ABOUT = (
    r"about|regarding|concerning|re:?|(?:related|relating|relate|relates|refer|refers|referring) to|"
    r"mention(?:s|ing)?|contain(?:s|ing)?(?: the (?:word|phrase|term))?|(?:talk|talks|talking) about|"
    r"discuss(?:es|ing)?|reference|referencing|involve|involving|cover|covering|tagged(?: with| as)?|"
    r"with the (?:word|phrase|term|tag)|on the (?:topic|subject) of|(?:deal|dealing|to do) with|include the word"
)
_REST = _pattern(
    rf"(?P<filler>(?:\s*,?\s*\b(?:{_FILLER})\b(?!'))*)"
    rf"(?:\s*,?\s*\b(?:(?P<about>{_ABOUT})|(?P<loosely>on|for|of|in|under))\s+(?P<topic>.+))?\s*"
)
_TRAILING = _pattern(
    rf"[\s,]+(?:(?:do|did|have|has|are|is|were) (?:i|we|you|there|saved|stored)\b(?:\s+(?:{_FILLER})\b)*|{_KEEPING}|"
    r"so far|in total|altogether|anywhere|somewhere|at all|yet|before|already|please|to you|with you|or not|exists?|"
    r"right now|by any chance|previously|at any point|in here|in the past)$"
)
_OWN = _pattern(rf"\b(?:i|ive|my|mine|we|our|you|u|{_KEEPING})\b")
_OF_THE_STORE = _pattern(rf"\b(?:{_KEEPING}|wiki)\b")
_POLITE = _pattern(
    r"(?:(?:hey|hi|ok|okay|so|and|um|recollect|please|pls|just|quick(?:ly| question| check)?|out of curiosity|"
    r"(?:can|could|would|will) (?:you|u)|(?:may|can|could) i|i(?:'d| would)? (?:like|want|need) to(?: know)?|"
    r"i wonder|tell me(?= how| if| wh| the)|let me know|remind me(?= how| if| wh)|do you know(?= how| if| wh)|"
    r"roughly|about(?= how)|exactly|in total)\b[\s,:-]*)*"
)
_DETERMINERS = r"(?:(?:of|all|my|the|our|your|any|a|an|total|saved|stored|wiki|chat|different|separate)\s+)*"
_COUNTED = rf"(?P<determiners>{_DETERMINERS})(?P<modifier>(?:[^\s,]+\s+){{0,3}}?){_NOUN}(?P<rest>.*)"
_SAYING = (
    r"(?:mention(?:ed)?|(?:talk(?:ed)?|spoken?|writ(?:e|ten)|ask(?:ed)?|chat(?:ted)?)(?: (?:to|with) you| you)? about|"
    r"discuss(?:ed)?|(?:bring|brought) up|(?:tell|told) you about)"
)
_FORMS = [
    ("count", rf"(?:how many|count(?: up| of| how many)?|(?:(?:what'?s|what is|give me|show me|get) )?(?:the |a )?"
              rf"(?:total )?(?:number|count|total|tally) of|total) {_COUNTED}"),
    ("count", rf"(?:what'?s |what is )?(?P<determiners>(?:my |the )?)(?P<modifier>){_NOUN} count(?P<rest>.*)"),
    ("count", rf"how (?:many times|often) (?:did|have|do) (?:i|we) {_SAYING} (?P<said>.+)"),
    ("exists", rf"(?:(?:did|have|had) (?:i|we)|(?:check |see )?(?:if|whether) (?:i|we)(?:'ve| have)?)(?: ever| already)? "
               rf"{_SAYING} (?:anything about )?(?P<said>.+)"),
    ("exists", rf"(?:(?P<determiners>(?:(?:do|did|have|has) (?:i|we|you|u)|(?:is|are) there|"
               rf"(?:check |see )?(?:if|whether) (?:i|we|you|there)(?:'s|'ve| is| are)?|got|(?=any))"
               rf"(?: ?(?:{_FILLER}|say|said|note|record|tell you|told you|happen to)\b)* ?"
               rf"(?:(?:any|a|an|some)\s+)?{_DETERMINERS})"
               rf"(?:(?P<anything>anything|something)|(?P<modifier>(?:[^\s,]+\s+){{0,2}}?){_NOUN})(?P<rest>.*))"),
    ("list", rf"(?:show|list|see|get|give|display|what|which|what are|(?=all|my))(?: me)? ?"
             rf"(?P<determiners>{_DETERMINERS}(?:latest |newest |recent |most recent )?)(?P<modifier>){_NOUN}(?P<rest>.*)"),
]  # fmt: skip
_COMPILED = [(operation, _pattern(source)) for operation, source in _FORMS]
_CHECK = _pattern(
    r"(?:(?P<own>did i (?:really |ever )?(?:say|tell you|mention|note|write) that|"
    r"(?:check|verify)(?: this| that)?(?: claim)? against my (?:notes|memory|memories):?|"
    r"(?:do|does) my (?:notes|memory|memories) (?:say|confirm) that)|"
    r"is it (?:true|right|correct) that|(?:fact[ -]?check|check|verify|confirm)(?: that|:| the claim:?)) (?P<claim>.+)"
)
_WORKSPACE = _pattern(
    r"\b(?:in|from|under|within|inside|to) (?:(?:my|the|our) )?"
    r"(?:workspace (?:called |named )?(?P<after>\"[^\"]+\"|[\w./@+-]*\w)|(?P<before>\"[^\"]+\"|[\w./@+-]+) workspace)\b\"?"
)
_NOT_A_TOPIC = _pattern(r"(?:what|when|where|why|how|who|which|whether|if|that|it|this|me|i)\b")
_NOT_A_MODIFIER = _pattern(
    r"\b(?:i|you|we|do|does|did|is|are|was|have|has|to|in|on|for|of|about|many|much|more|not|no|old|new)\b"
)

_WITH_IDS = {
    "explain": _pattern(r"\b(?:contradict\w*|conflict\w*|disagree\w*|inconsisten\w*|reconcile|differ\w*|compare)\b"),
    "summarize": _pattern(r"\b(?:summar\w+|sum up|recap|tl;?dr)\b"),
    "neighbors": _pattern(r"\b(?:related|similar|neighbou?rs?|like|connected|near)\b(?= to| of|\s*$| memor| note)"),
}
_GETTING = _pattern(
    rf"(?:\W|\b(?:{_FILLER}|{_PLAIN_NOUNS}|get|show|open|read|fetch|display|print|pull|bring|look|up|see|view|give|"
    r"retrieve|load|find|me|what|whats|s|the|my|in|of|at|under|id|entry|item|number|say|says|said|full|text|contents?|"
    r"back|out|about|with|for|a|let|details|when|go|to)\b)*"
)


def split_workspace(text: str, scope: Scope) -> tuple[str, str | None]:
    """The text without its mention of a workspace ("in my coding workspace"), and that workspace."""
    for name in sorted(scope.names.values(), key=len, reverse=True):
        if " " in name and name.lower() in text.lower():
            text = re.sub(
                rf"(?i)(?<!\"){re.escape(name)}(?= workspace)|(?<=workspace ){re.escape(name)}", r'"\g<0>"', text
            )
    found = _WORKSPACE.search(text)
    name = (found["after"] or found["before"]).strip('"') if found else ""
    if found is None or name.lower() in ("my", "the", "this", "a", "our", "any", "each", "every", "which"):
        return text, None
    return f"{text[: found.start()]} {text[found.end() :]}", name


def read_lookup(message: str, scope: Scope, now: datetime) -> Lookup | None:
    if len(message) > LONGEST:
        return None
    text = " ".join(message.translate(str.maketrans("’“”", '\'""')).split()).rstrip("?!. ")
    text = _POLITE.sub("", text, count=1)
    if ids := tuple(dict.fromkeys(MENTION.findall(text))):
        rest = MENTION.sub(" ", text)
        operation = next((name for name, cue in _WITH_IDS.items() if cue.search(rest)), None)
        if operation or (len(ids) == 1 and _GETTING.fullmatch(rest)):
            # "#python" is more likely a tag than an id, and "#412" beside other words a ticket.
            is_certain = all(re.match(r"(?i)mem_", each) or (not operation and re.search(r"\d", each)) for each in ids)
            return Lookup(operation or "get", ids=ids, is_certain=is_certain)
    if found := _CHECK.fullmatch(text):
        return Lookup("check", claim=found["claim"], is_certain=bool(found["own"]))

    text, workspace = split_workspace(text, scope)
    text, filters = _split_period(text, now)
    text = _POLITE.sub("", " ".join(text.split()).strip(", "), count=1)
    for operation, form in _COMPILED:
        if (found := form.fullmatch(text)) and (
            lookup := _arguments(Lookup(operation, filters, workspace), found, scope)
        ):
            return lookup
    return None


def _split_period(text: str, now: datetime) -> tuple[str, Filters]:
    period = find_period(text, now)
    before = text[: period.span[0]] if period else ""
    # In "notes about March 2020", and inside quotes, the date is the topic.
    if period is None or before.count('"') % 2 or re.search(rf"(?i)\b(?:{_ABOUT})\s+(?:the )?$", before):
        return text, Filters()
    start = period.start if period.start > EARLIEST else None
    end = period.end - timedelta(microseconds=1) if period.end < LATEST else None
    return without(text, period), Filters(date_from=start, date_to=end)


def _trimmed(topic: str) -> str:
    while found := _TRAILING.search(topic):
        topic = topic[: found.start()]
    return topic.strip(" ,\"'")


def _arguments(lookup: Lookup, found: re.Match[str], scope: Scope) -> Lookup | None:
    parts = {name: value or "" for name, value in found.groupdict().items()}
    if said := _trimmed(parts.get("said", "")):
        return None if _NOT_A_TOPIC.match(said) else _with_topic(lookup, said, scope)
    rest = _REST.fullmatch(parts.get("rest", ""))
    if rest is None or _NOT_A_MODIFIER.search(parts.get("modifier", "")) or parts.get("said"):
        return None
    topic, noun = _trimmed(rest["topic"] or ""), (parts["plain"] or parts["vague"]).lower()
    framing = f"{parts['determiners']} {rest['filler']} {(rest['topic'] or '').replace(topic, '', 1)}"
    names_the_store = bool(_OF_THE_STORE.search(framing) or lookup.workspace)
    if parts["plain"]:
        # "How many notes are on a piano?" is about neither the user nor the store.
        is_ours = names_the_store or rest["about"] or _OWN.search(framing) or not topic or noun == "memories"
        is_ours = is_ours or (parts["determiners"].lower().startswith(("any", "are there any")) and noun == "notes")
    elif parts.get("anything"):  # but "Do I have anything on Friday?" and "anything for a cold" are about life
        is_ours = names_the_store or rest["about"] or (rest["loosely"] == "on" and topic)
    else:
        is_ours = names_the_store or rest["about"] or noun.startswith(("entr", "mention", "info"))
        is_ours = is_ours or (noun == "record" and rest["loosely"] == "of")
    if not is_ours or _NOT_A_TOPIC.match(topic) or (lookup.operation == "list" and topic and rest["loosely"] != "in"):
        return None

    kind = next((kind for stem, kind in _TYPES.items() if noun.startswith(stem)), None)
    lookup = replace(
        lookup, filters=replace(lookup.filters, type=kind), conversations=noun.startswith(("conv", "chat"))
    )
    if rest["loosely"] in ("in", "under"):
        lookup = _with_topic(lookup, f"in {topic}", scope)
    else:
        lookup = _with_topic(lookup, topic, scope)
    if modifier := re.sub(r"(?i)-related\b", "", parts.get("modifier", "")).strip():
        lookup = replace(
            lookup, filters=replace(lookup.filters, topic=f"{modifier} {lookup.filters.topic or ''}".strip())
        )
    if lookup.operation == "list" and (lookup.filters.topic or lookup.conversations):
        return None
    return lookup


def _with_topic(lookup: Lookup, topic: str, scope: Scope) -> Lookup:
    """In "Python in coding" and "in coding about Python", coding is a workspace if the user has one of that name."""
    for name in scope.names.values() if lookup.workspace is None else ():
        mention = rf"(?i)(?:^|\s)in (?:my |the )?{re.escape(name)}(?:$|\s+(?:(?:{_FILLER})\s+)*(?:{_ABOUT}|on)\s)"
        if re.search(mention, topic):
            lookup, topic = replace(lookup, workspace=name), re.sub(mention, " ", topic)
            break
    topic = _trimmed(re.sub(r"(?i)^in ", "", topic))
    return replace(lookup, filters=replace(lookup.filters, topic=topic or None))
