"""Acknowledges an order to a running list. No tool is called: the lists are read from the stored messages."""

from chat.types import TurnContext
from kos.work.tools import quoted
from memories.profile.lists import changes_by
from routing import formatting


def acknowledgement(chat: TurnContext) -> str:
    """Empty if the message changed no list. It repeats only the message, so it has no sources."""
    question = chat.turn.question if chat.turn and not chat.request.needs_model else None
    changes = changes_by(chat.audience.scope, question) if question else []
    sentences = []
    for name in dict.fromkeys(each.name for each in changes):
        own = [each.added for each in changes if each.name == name]
        if crossed := own.count(""):
            sentences.append(f"Crossed {formatting.counted(crossed, 'item')} off your {name} list.")
        if added := ", ".join(map(quoted, filter(None, own))):
            sentences.append(f"Added to your {name} list: {added}.")
    return " ".join(sentences)
