"""Open requests about a bare subject: "Tell me about machine learning"."""

from routing.grammar import LONGEST
from routing.grammar.topics import read_topic
from routing.grammar.words import pattern, without_courtesies

_OPEN_REQUEST = pattern(
    r"(?:(?:what can you )?tell me(?: (?:a (?:little )?bit|a little|something|all|everything|more))? (?:about|abt)"
    r"|talk(?: to me)? about|what do (?:you|u) know about|(?:know|hear) (?:more )?about"
    r"|(?:give me )?(?:an? |some )?(?:overview|rundown|info|information) (?:of|on|about)"
    r"|(?:fill me in|brief me) on) (?P<subject>.+)"
)
_OWN = pattern(r"(?:my|our) \w|(?:me|myself|us)$")


def read_subject(message: str) -> str | None:
    if len(message) > LONGEST:
        return None
    text = without_courtesies(message.replace("’", "'"))
    found = _OPEN_REQUEST.fullmatch(text)
    if not found:
        return None
    return found["subject"] if is_own(found["subject"]) else read_topic(found["subject"], may_be_a_date=False)


def is_own(subject: str) -> bool:
    return bool(_OWN.match(subject))
