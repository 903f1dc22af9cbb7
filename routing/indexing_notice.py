"""What an answer says while some memories can be found only by keyword, as in the minutes after an import."""

from routing.types import NOTHING

NOTICE = "Older memories are still being indexed, so this may miss something."


def qualified(text: str) -> str:
    """A finished answer, which must not claim that everything was searched."""
    return f"{text.replace(NOTHING, 'I have found nothing on that so far.')}\n\n{NOTICE}"
