"""Open requests about a bare subject: "Tell me about machine learning"."""

from routing.grammar import MAX_MESSAGE_LENGTH
from routing.grammar.dialogue import is_follow_up
from routing.grammar.topics import read_topic
from routing.grammar.words import pattern, without_courtesies

_OPEN_REQUEST = pattern(
    r"(?:(?:what can you )?tell me(?: (?:a (?:little )?bit|a little|something|all|everything))? (?:about|abt)"
    r"|talk(?: to me)? about|what do (?:you|u) know about|(?:know|hear) about"
    r"|(?:give me )?(?:an? |some )?(?:overview|rundown|info|information) (?:of|on|about)"
    r"|(?:fill me in|brief me) on) (?P<subject>.+)"
)
_OWN = pattern(r"(?:my|our) \w")
_MAY_BE_OWN = pattern(r"\b(?:my|our|notes|memories)\b|\w's\b")


def read_subject(message: str) -> str | None:
    if len(message) > MAX_MESSAGE_LENGTH:
        return None
    text = without_courtesies(message.replace("’", "'"))
    found = _OPEN_REQUEST.fullmatch(text)
    if not found or is_follow_up(text):
        return None
    subject = read_topic(found["subject"], may_be_a_date=False)
    # In "the trip with my sister" or "the meeting notes", only the classifier can tell whose the subject is.
    return subject if subject and (is_own(subject) or not _MAY_BE_OWN.search(subject)) else None


def is_own(subject: str) -> bool:
    return bool(_OWN.match(subject))
