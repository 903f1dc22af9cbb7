"""Reads operations, and their arguments, from plain questions about the store.

The grammar is strict: every word must be accounted for, and when in doubt it reads nothing. "How many pets does Sam
have?" has "how many" but counts nothing that the store holds, so it goes on to retrieval.
"""

from datetime import datetime

from accounts.access import Scope
from routing.grammar.conditions import split_workspace
from routing.grammar.lookup import Lookup, read_claim, read_ids
from routing.grammar.questions import read_question
from routing.grammar.words import without_courtesies

__all__ = ["LONGEST", "Lookup", "read_lookup", "split_workspace"]

LONGEST = 400  # characters; nothing longer is a plain question about the store
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")


def read_lookup(message: str, scope: Scope, now: datetime) -> Lookup | None:
    if len(message) > LONGEST:
        return None
    text = without_courtesies(message.translate(_PLAIN_QUOTES))
    return read_ids(text) or read_question(text, scope, now) or read_claim(text)
