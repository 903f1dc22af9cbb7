"""What a message does in a conversation, read from its wording alone."""

import re
from typing import Literal

from routing.grammar.words import pattern

_SHORT = 160  # characters; no longer message is a bare reply
_READ = 4000  # characters read at each end of a long message


def _plain(message: str) -> str:
    """Lower-case words, without punctuation or apostrophes."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"['’]", "", message.lower())))


def _run_of(phrases: str) -> re.Pattern[str]:
    return pattern(rf"(?:(?:{phrases})(?: |$))+")


_YES = r"yes|yeah|yep|yup|y|sure|ok|okay|confirm(?:ed)?|go ahead|do it|please do|(?:forget|delete) them"
_IS_YES = _run_of(rf"{_YES}|please|thanks|(?<=[a-z] )(?:forget|delete) it")
_NO = r"no|nope|nah|n|cancel|stop|dont|never ?mind|keep (?:it|them)"
_IS_NO = _run_of(rf"{_NO}|please|thanks")
_IS_SMALL_TALK = _run_of(rf"{_YES}|{_NO}|hi|hello|hey|thanks|thank you|bye|cool|great|good (?:morning|night)")
_ASKS = pattern(r"\?$|^(?:what|when|where|why|who|which|how|tell|remind|show|list|explain|summari[sz]e|i forgot)\b")
_FOLLOWS = pattern(r"^(?:and|what about|how about)\b|^why$|\b(?:he|she|they|her|his|their|them|it)\b")
_THIS_CHAT = pattern(r"\b(?:this (?:chat|conversation)|conversation so far|(?:i|you) just (?:say|said))\b")


def is_yes(message: str) -> bool:
    if len(message) > _SHORT or "?" in message:
        return False
    return bool(_IS_YES.fullmatch(text := _plain(message)) and re.search(rf"\b(?:{_YES})\b", text))


def is_no(message: str) -> bool:
    return len(message) <= _SHORT and bool(
        _IS_NO.fullmatch(text := _plain(message)) and re.search(rf"\b(?:{_NO})\b", text)
    )


def is_small_talk(message: str) -> bool:
    return len(message) <= _SHORT and (not (text := _plain(message)) or bool(_IS_SMALL_TALK.fullmatch(text)))


def tells_something(message: str) -> bool:
    sentences = re.split(r"(?<=[.?!])\s+", message[:_READ])
    return any(len(each.split()) > 2 and not _ASKS.search(each) and not is_small_talk(each) for each in sentences)


def is_follow_up(message: str) -> bool:
    return len(message) <= _SHORT and bool(_FOLLOWS.search(_plain(message)))


def is_about_this_chat(message: str) -> bool:
    return len(message) <= _SHORT and bool(_THIS_CHAT.search(_plain(message)))


def chosen_side(message: str) -> Literal["notes", "general"] | None:
    words = set(_plain(message[:_SHORT]).split())
    if len(words) > 5 or ("notes" in words) == ("general" in words):
        return None
    return "notes" if "notes" in words else "general"
