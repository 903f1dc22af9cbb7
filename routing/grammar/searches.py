"""Recognises a request whose answer is a list of memories."""

import re

from memories.selectors import Filters
from routing.grammar import MAX_MESSAGE_LENGTH, Lookup
from routing.grammar.words import pattern

IS_A_SEARCH = "It is a search, so the list is the answer."
_MAX_KEYWORDS = 6
_SEARCH = re.compile(
    r"\W*(?:(?:please|(?:can|could|would|may) (?:you|i)|i(?:'d like| want| need)(?: to)?)\s+)*"
    r"(?:search|look (?:for|up|through)|pull up|bring up|dig up|(?:find|show|list|see)\b(?! (?:me |out )?(?:wh|how|if))"
    r"|(?:get|give) (?:me )?(?:my|all|every)|(?:what|which) (?:notes|memories|messages)"
    r"|what do (?:i|you) have (?:on|about)"
    r"|(?:all |my |any )*(?:notes|memories|everything|anything) (?:on|about|from|mentioning|related))",
    re.IGNORECASE,
)
_ASKING = re.compile(
    r"[?？؟]|^\W*(?:wh(?:at|en|ere|y|o|om|ose|ich)s?|how|is|are|was|were|am|do|does|did|have|has|had|can|could|would"
    r"|should|will|tell|remind|give|write|draft|explain|describe|compare|summar\w+|recap|help|i)\b",
    re.IGNORECASE,
)
_CLUSTER = pattern(
    r"\W*(?:please |can you )*(?:cluster|group|organi[sz]e) (?:all )?my (?:notes|memories)"
    r"(?: (?:on|about) (?P<subject>.+?))?(?: by (?:topic|theme|subject)s?)?\W*"
)
_SUGGEST = pattern(
    r"\W*(?:please |can you )*(?:suggest|recommend|which|what) (?:an? |any |some )?(?:patterns?|procedures?)"
    r"(?: (?:or|and) (?:patterns?|procedures?))? (?:for|to|fits?|appl(?:y|ies) to) (?P<subject>.+)"
)
_TYPE = pattern(r"\b(?:my|all|find|show|list|search|me) (pattern|procedure)s\b")


def is_search(message: str) -> bool:
    """A request for a list, or words as typed into a search box, rather than a question."""
    return bool(_SEARCH.match(message)) or (len(message.split()) <= _MAX_KEYWORDS and not _ASKING.search(message))


def list_operation(query: str, route: str) -> tuple[Lookup | None, str]:
    """The level 2 operation whose list is the whole answer to a program, even if it is empty; and the reason."""
    if len(query) <= MAX_MESSAGE_LENGTH and (found := _CLUSTER.fullmatch(query)):
        return Lookup("cluster", Filters(topic=found["subject"])), "It asks for groups."
    if len(query) <= MAX_MESSAGE_LENGTH and (found := _SUGGEST.fullmatch(query)):
        lookup = Lookup("suggest", Filters(topic=found["subject"]), is_certain=False)
        return lookup, "It asks for patterns and procedures."
    if is_search(query) and (route != "synthesize" or len(query.split()) <= 3):
        named = _TYPE.search(query)
        return Lookup("search", Filters(type=named[1].lower() if named else None, topic=query)), IS_A_SEARCH
    return None, ""
