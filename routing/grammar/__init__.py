"""Pattern-based parsers for plain lookups, orders and commands.

The grammar is strict: a pattern must account for every word, and in doubt nothing matches. "How many pets does Sam
have?" has "how many" but counts nothing in the store, so it goes on to retrieval.
"""

from datetime import datetime

from accounts.access import Scope
from routing.grammar.conditions import split_workspace
from routing.grammar.lookup import Lookup, read_claim, read_ids
from routing.grammar.questions import read_question
from routing.grammar.words import without_courtesies

__all__ = ["MAX_MESSAGE_LENGTH", "Lookup", "read_lookup", "split_workspace"]

MAX_MESSAGE_LENGTH = 400  # characters; a longer message is not parsed
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")


def read_lookup(message: str, scope: Scope, now: datetime) -> Lookup | None:
    if len(message) > MAX_MESSAGE_LENGTH:
        return None
    text = without_courtesies(message.translate(_PLAIN_QUOTES))
    return read_ids(text) or read_question(text, scope, now) or read_claim(text)
