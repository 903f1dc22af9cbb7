"""The `Lookup` type, and two simple lookups: by id ("Show #4k2") and of a claim ("Did I say that Sam has pets?")."""

from dataclasses import dataclass, field

from memories.ids import MENTION
from memories.selectors import Filters
from routing.grammar.words import FILLER, STORED_NOUNS, pattern


@dataclass(frozen=True)
class Lookup:
    """A parsed question about the store."""

    operation: str  # count, exists, list, search, check; or, with ids: get, neighbors, summarize, explain
    filters: Filters = field(default_factory=Filters)
    workspace: str | None = None
    conversations: bool = False  # count conversations instead of memories
    ids: tuple[str, ...] = ()
    claim: str = ""
    is_certain: bool = True  # if False, it may be about something else, and is used only if it finds something

    @property
    def is_dated(self) -> bool:
        return bool(self.filters.date_from or self.filters.date_to)


_OPERATION_CUES = {
    "explain": r"contradict\w*|conflict\w*|disagree\w*|inconsisten\w*|reconcile|differ\w*|compare",
    "summarize": r"summar\w+|sum up|recap|tl;?dr",
    "neighbors": r"related|similar|neighbou?rs?|connected|(?:memories|notes|more|anything) like",
}
_ID_FILLER_WORDS = (
    rf"{FILLER}|{STORED_NOUNS}|show|open|read|fetch|display|print|pull|bring|look|up|see|view|give|gimme|expand|"
    r"retrieve|load|find|me|what|whats|s|the|my|in|of|at|under|id|entry|item|record|number|say|says|said|full|raw|"
    r"text|contents?|metadata|tags|on|back|out|about|with|for|a|let|details|when|go|to|as|one|need|it|contain|"
    r"and|between|why|how|explain|each|other|workspace|type|source|check|exactly|last|updated"
)
_ID_FILLER = pattern(rf"\b(?:{_ID_FILLER_WORDS})\b|\W")
_SPELLED_OUT = pattern(r"\bmemory with (?:the )?id (?!mem_)(?=[0-9a-z]+$)")
# "#python" is more likely a tag, "#ff0000" a colour and "mem_limit" a setting.
CERTAIN_ID = pattern(r"mem_(?:\w{1,3}|\w*\d\w*)|#(?![0-9a-f]{6}$)\w*\d\w*")


def read_ids(text: str) -> Lookup | None:
    text = _SPELLED_OUT.sub("mem_", text)
    ids = tuple(dict.fromkeys(MENTION.findall(text)))
    if not ids:
        return None
    rest = MENTION.sub(" ", text)
    is_certain = all(map(CERTAIN_ID.fullmatch, ids))
    is_prefixed = not any(each.startswith("#") for each in ids)
    for operation, cue in _OPERATION_CUES.items():
        uncued, cues = pattern(rf"\b(?:{cue})\b").subn(" ", rest)
        # Among other words, "#412" may well be a ticket.
        if cues and (is_prefixed or not _ID_FILLER.sub("", uncued)):
            return Lookup(operation, ids=ids, is_certain=is_certain and is_prefixed)
    if len(ids) == 1 and not _ID_FILLER.sub("", rest):
        return Lookup("get", ids=ids, is_certain=is_certain)
    return None


_CHECK_MEMORY = (
    r"did i (?:really |ever )?(?:say|tell you|mention|note|write) that|"
    r"(?:check|verify)(?: this| that)?(?: claim)? against my (?:notes|memory|memories):?|"
    r"(?:do|does) my (?:notes|memory|memories) (?:say|confirm) that"
)
_CHECK_ANYTHING = r"is it (?:true|right|correct) that|(?:fact[ -]?check|check|verify|confirm)(?: that|:| the claim:?)"
_CHECK = pattern(rf"(?:(?P<own>{_CHECK_MEMORY})|{_CHECK_ANYTHING}) (?P<claim>\S+ .+)")


def read_claim(text: str) -> Lookup | None:
    found = _CHECK.fullmatch(text)
    return Lookup("check", claim=found["claim"], is_certain=bool(found["own"])) if found else None
