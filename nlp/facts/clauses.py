"""Cuts a writer's own sentences into clauses that each state one thing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nlp.sentences import own_sentences

_OWN_SUBJECT = r"(?:[Ii]|[Ii]m|[Ii]ve|[Ww]e|[Mm]y|[Oo]ur)\b"
_NAMED_SUBJECT = r"(?:the(?: \w+){1,3}|(?!it |that )\w+(?:['’]s \w+| [A-Z]\w+)?) (?:is|are|has|lives|works|moved)\b"
_ELIDED = r"(?:live|lives|living|work|works|working|drive|drives|have|has|am|study|based|love|like|use)\b"
_ASKING = (
    r"(?:what|how|where|which|who|why|any(?! ?more| longer)|(?:can|could|would|should|do|does|did|is|are|will|have|has)"
    r" (?:you|i|we|there|it|that|this|my|the))\b"
)
_JOINT = re.compile(
    rf"(?:[,;:]|\s[-–—]+|—)?\s(?:and|but|so|because|since|although|though|while|plus)\s(?=(?:now )?(?:{_OWN_SUBJECT}"
    rf"|{_NAMED_SUBJECT}|{_ELIDED}|{_ASKING}))|(?:[,;:]\s|\s[-–—]+\s|—)(?={_OWN_SUBJECT}|{_NAMED_SUBJECT}|{_ASKING}"
    r"|living\b|based\b)"
)
_TWO_PEOPLE = re.compile(r"(?:^|[,:] )(?:\w+|[Mm]y \w+(?: [A-Z]\w+)?)$")  # before "and I"
_AMENDS = re.compile(r"\b(correction|edit):", re.IGNORECASE)  # a label here, not an order to edit what follows
_ASKS = re.compile(_ASKING, re.IGNORECASE)
_SPELLED = {"'m": " am", "'ve": " have", "'re": " are", "'ll": " will", "'d": " would", "n't": " not"}
_TYPED = {
    **{"im": "I am", "ive": "I have", "can't": "cannot", "cant": "cannot", "won't": "will not", "let's": "let us"},
    **{f"{verb}nt": f"{verb} not" for verb in ("do", "does", "did", "is", "are", "have", "has", "was")},
    **{f"{word}'s": f"{word} is" for word in ("it", "he", "she", "that", "there", "what", "here")},
}
_CONTRACTED = re.compile(rf"\b(?:{'|'.join(_TYPED)})\b|(?:{'|'.join(_SPELLED)})\b", re.IGNORECASE)
_IS_OR_HAS = re.compile(r"'s(?= (?:now|been|got|an?|the|at|on|in|not|no|moved|gone|\w+ing (?:in|at|for|to))\b| \d)")
_TOKEN = re.compile(r"\w+(?:(?:[-.@+/#!$&]+|(?<=\d)[:,](?=\d))\w+)*|'s\b|[,:]")


@dataclass(frozen=True)
class Clause:
    text: str  # verbatim, unless it held a quotation
    tokens: list[str]  # with contractions written out


def _tokens(text: str) -> list[str]:
    text = _CONTRACTED.sub(lambda found: _TYPED.get(found[0].lower()) or _SPELLED[found[0].lower()], text)
    text = _IS_OR_HAS.sub(" is", text).replace("=", ":").replace(" - ", ", ").replace(";", ",").replace("—", ",")
    return _TOKEN.findall(text.lower() if text.isupper() else text)


def _pieces(sentence: str) -> list[str]:
    pieces, start = [], 0
    for joint in _JOINT.finditer(sentence):
        piece = sentence[start : joint.start()]
        if not (joint[0] == " and " and sentence[joint.end() :][:2] in ("I ", "i ") and _TWO_PEOPLE.search(piece)):
            pieces.append(piece)
            start = joint.end()
    return [*pieces, sentence[start:]]


def stated_sentences(text: str) -> Iterator[list[Clause]]:
    """The clauses of each sentence, up to where it starts to ask."""
    for sentence in own_sentences(_AMENDS.sub(r"\1,", text)):
        # A short quotation is a value, as in: the password is "red fox 9".
        own = sentence.text.replace("’", "'") if 0 < len(sentence.text) - len(sentence.own) < 25 else sentence.own
        pieces = _pieces(own)
        asking = next((place for place, piece in enumerate(pieces) if _ASKS.match(piece)), None)
        if asking is None and "?" in own[-3:]:
            asking = len(pieces) - 1
        if clauses := [Clause(piece.strip(), tokens) for piece in pieces[:asking] if (tokens := _tokens(piece))]:
            yield clauses
