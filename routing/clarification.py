"""Whether the user has enough on a subject that "Tell me about it" could mean their notes."""

from django.db.models import Case, Q, When
from django.db.models.functions import Left

from accounts.access import Scope
from memories.models import MemoryType
from memories.selectors import Filters, find_memories
from nlp.terms import index_terms
from routing.grammar.dialogue import tells_something

_MAX_READ = 40  # memories
_MAX_READ_LENGTH = 4000  # characters of each
_OPENING = 40  # a text is about a subject that it names within this many terms
_MIN_MENTIONS = 3  # mentions further down in one text
_MIN_MESSAGES = 4  # different things that the user said about it in chat


def has_notes_on(scope: Scope, subject: str) -> bool:
    listed, pages = (find_memories(scope, Filters(type=kind, topic=subject)) for kind in (None, MemoryType.PAGE))
    rows = (
        (listed | pages)
        .filter(~Q(type=MemoryType.MESSAGE) | Q(role="user"))
        .order_by(Case(When(type=MemoryType.MESSAGE, then=1), default=0), "-timestamp")
        .values_list("type", "workspace_id", "metadata__tags", Left("content", _MAX_READ_LENGTH))
    )
    terms, namesake = index_terms(subject), scope.find(subject)
    said = set()
    for kind, workspace_id, tags, text in rows[:_MAX_READ]:
        if kind == MemoryType.MESSAGE:
            if tells_something(text) and _is_about(text, terms):
                said.add(text)
        elif (namesake and namesake.workspace_id == workspace_id) or _is_about(f"{tags or ''} {text}", terms):
            return True
    return len(said) >= _MIN_MESSAGES


def _is_about(text: str, subject: list[str]) -> bool:
    """The terms must be adjacent, so that "washing machine" and "learning Dutch" do not match "machine learning"."""
    terms, wanted = index_terms(text), set(subject)
    places = [place for place in range(len(terms)) if set(terms[place : place + len(subject)]) == wanted]
    return bool(wanted and places) and (places[0] < _OPENING or len(places) >= _MIN_MENTIONS)
