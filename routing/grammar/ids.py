"""Messages that name memories by id: "Show #4k2", "Summarize mem_4k2 and mem_4k3"."""

from memories.ids import MENTION
from routing.grammar.lookup import Lookup
from routing.grammar.words import FILLER, STORED_NOUNS, pattern

_CUES = {
    "explain": r"contradict\w*|conflict\w*|disagree\w*|inconsisten\w*|reconcile|differ\w*|compare",
    "summarize": r"summar\w+|sum up|recap|tl;?dr",
    "neighbors": r"related|similar|neighbou?rs?|connected|(?:memories|notes|more|anything) like",
}
_FRAME = (
    rf"{FILLER}|{STORED_NOUNS}|show|open|read|fetch|display|print|pull|bring|look|up|see|view|give|gimme|expand|"
    r"retrieve|load|find|me|what|whats|s|the|my|in|of|at|under|id|entry|item|record|number|say|says|said|full|raw|"
    r"text|contents?|metadata|tags|on|back|out|about|with|for|a|let|details|when|go|to|as|one|need|it|contain|"
    r"and|between|why|how|explain|each|other|workspace|type|source|check|exactly|last|updated"
)
_FILLING = pattern(rf"\b(?:{_FRAME})\b|\W")
_SPELLED_OUT = pattern(r"\bmemory with (?:the )?id (?!mem_)(?=[0-9a-z]+$)")
# "#python" is more likely a tag, "#ff0000" a colour and "mem_limit" a setting.
SURELY_AN_ID = pattern(r"mem_(?:\w{1,3}|\w*\d\w*)|#(?![0-9a-f]{6}$)\w*\d\w*")


def read_ids(text: str) -> Lookup | None:
    text = _SPELLED_OUT.sub("mem_", text)
    ids = tuple(dict.fromkeys(MENTION.findall(text)))
    if not ids:
        return None
    rest = MENTION.sub(" ", text)
    is_certain = all(map(SURELY_AN_ID.fullmatch, ids))
    is_prefixed = not any(each.startswith("#") for each in ids)
    for operation, cue in _CUES.items():
        uncued, cues = pattern(rf"\b(?:{cue})\b").subn(" ", rest)
        # Among other words, "#412" may well be a ticket.
        if cues and (is_prefixed or not _FILLING.sub("", uncued)):
            return Lookup(operation, ids=ids, is_certain=is_certain and is_prefixed)
    if len(ids) == 1 and not _FILLING.sub("", rest):
        return Lookup("get", ids=ids, is_certain=is_certain)
    return None
