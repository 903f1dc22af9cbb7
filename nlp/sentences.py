"""Picks out the sentences in which writers speak for themselves, and leaves what they quote, paste or make up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from string import ascii_lowercase, ascii_uppercase

# What follows these in a longer text is a document rather than an introduction.
READ_CHARACTERS = 12_000
READ_SENTENCES = 150

_BLOCK = re.compile(r"(```|~~~|\"\"\").*?(?:\1|\Z)|^[ ]{0,3}>[^\n]*", re.DOTALL | re.MULTILINE)
_QUOTE = re.compile(
    r"""(?<!\d)"[^"]{0,2000}"|“[^“”]{0,2000}”|«[^«»]{0,2000}»|`[^`\n]{0,300}`"""
    r"""|(?<![\w'’])['‘](?=\w)(?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,300}['’](?!\w)"""
)
_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)  # unlike lower(), keeps every offset
HIDDEN = "\ufffc"
_END = re.compile(
    r"\n|[。！？]|[!?…][)\]]?(?=\s)|(?=\.)(?<!\b[A-Z])(?<!\b[DdMm]r)(?<!\b[MmSs][st])(?<!\b[Mm]rs)(?<!\bProf)(?<!\be\.g)"
    r"(?<!\bi\.e)(?<!\bPh\.D)\.[)\]]?(?=\s)|\Z"
)
# A run-on sentence is cut between clauses, so that one anchor cannot fill the budget.
_PIECE = re.compile(r".{1,400}\Z|.{100,400}(?:[,;]|\s(?=and |but |so ))|.{1,400}\s|.{1,400}", re.DOTALL)

_REWORD = r"(?:translate|proof-?read|rewrite|re-?word|rephrase|paraphrase|punctuate|repeat|reply to|respond to)"
# These are as often asked of a recipe or a plan as of the words that follow.
_ADAPT = (
    r"(?:summari[sz]e|correct|fix|edit|polish|improve|shorten|check|review|critique|classify|extract|analy[sz]e"
    r"|continue|complete|convert)"
)
_DOCUMENT = (
    r"(?:text|e-?mail|message|letter|bio|essay|paragraph|sentences?|post|draft|review|transcript|passage|story|poem"
    r"|script|dialogue|cv|resume|profile|tweet|excerpt|lyrics|line|intro|speech|statement|grammar|example|quote|ticket)"
)
_ORDER = r"(?:^|[,;] |\b(?:please|pls|you|me|and) )"
_EDIT = rf"(?:{_REWORD}|{_ADAPT})"
# From here on the words are someone else's, a character's, or material to work on.
_HANDS_OVER = re.compile(
    rf"{_ORDER}(?:{_EDIT}|(?:make|turn|put) this)\b[^:]{{0,100}}:(?!\S)|^{_EDIT} [\w ]{{0,30}}{_DOCUMENT} [-–—] "
    rf"|{_ORDER}{_REWORD}(?: (?:this|these|the following)\b|(?: (?:in)?to \w+)?\W*$)"
    rf"|{_ORDER}(?:{_EDIT}|make|turn|put) (?:the following|(?:this|these) (?:\w+ )?{_DOCUMENT}\b"
    rf"|(?:the|my) (?:\w+ ){{0,2}}{_DOCUMENT} below)"
    rf"|\b(?:{_DOCUMENT}|wrote|writes|said|says|texted|reads|sent(?: me)?|asked|following"
    r"|in (?:french|spanish|german))\b[^:,]{0,40}:(?!\S)"
    rf"|\b(?:here is|here'?s|below is) (?:\w+ ){{1,3}}{_DOCUMENT}\b|^dear \w|^(?:from|subject): |\bforwarded message"
    r"|\brole[- ]?play\b|\blet'?s (?:pretend|say|imagine|play|suppose|assume)\b|\bhypothetically\b|\bin character\b"
    r"|(?:^|, |\b(?:please|now|just|ok) )(?:pretend|(?:imagine|suppose|assume|say) (?:that )?(?=(?:i|im|you|we)\b))"
    r"|\b(?:in|for) (?:this|my|the|our) (?:story|game|scenario|novel|scene|campaign|exercise|rp)[,:]? (?:i|my)\b"
    r"|\bmy character\b|\bi(?:'ll| will) play (?:the|a)\b|\bi(?:'ll| will) be the\b"
)
# Material may follow, but so may the reason for asking: "Can you make this dairy free? I'm lactose intolerant."
_MAY_HAND_OVER = re.compile(
    rf"{_ORDER}(?:{_EDIT}|make|turn|put) (?:this|these|(?:the|my) (?:\w+ ){{0,2}}{_DOCUMENT}\W*$)"
)
_LONGEST_REASON = 240  # characters
# Only the rest of the sentence is material.
_MENTIONS = re.compile(
    rf"{_ORDER}(?:translate|proof-?read|rephrase|paraphrase)\b|\b(?:perspective|point of view|voice) of\b"
    r"|\bhow (?:do|would|to|can) (?:you |i )?(?:say\b|write (?=i\b|my name))"
)
_ENDS_IN_QUOTE = re.compile(rf"[:.?!] {HIDDEN}+$")
# Everything before this was the material.
_HANDS_BACK = re.compile(
    r"\b(?:translate|proof-?read|rephrase|rewrite|reword) (?:this|that|it|the above)\b[^:]{0,30}$"
    r"|^(?:just kidding|jk|only joking)\b",
    re.IGNORECASE,
)
_PERSONA = re.compile(
    r"^\W{0,5}(?:system\b|you(?: are|'re) (?:an?|the|my|chatgpt|now)\b|(?:i want you to )?act as\b"
    r"|your (?:task|role) is)",
    re.IGNORECASE,
)
_JOKE = re.compile(r"(?:\bjk|\bjust kidding|\bonly joking|\s/s|\bin my dreams|\bi wish)\W{0,5}$", re.IGNORECASE)
_SPEAKER = re.compile(r"^(\w{1,20}): (?=(.*))", re.MULTILINE)
_SPEECH = re.compile(r"\b(?:i|im|my|you|your|we|hi|hello|hey)\b|\?", re.IGNORECASE)  # unlike "lunch: 8.50"
_CAST = frozenset("customer patient client caller user assistant interviewer candidate narrator".split())
_LABELS = frozenset(
    """
    note fyi btw ps context background update correction reminder important also remember edit name age job work diet
    allergies allergy pronouns location home family occupation medication meds birthday question rule health pets
    """.split()
)
_PERSONAL = re.compile(r"(?i)\b(?:i|im|ive|me|my)\b|^(?:he|she|his|her)\b")
_MIN_PASTED_CHARACTERS, _MIN_FORMAL, _FULL_SENTENCE = 400, 4, 5  # then sentences, and words


@dataclass(frozen=True)
class Sentence:
    start: int
    text: str  # verbatim
    scripted: bool  # follows "You are a ...", so its orders belong to that role
    masked: str  # in lower case, with HIDDEN for each character of a quotation, up to where other words take over


def own_sentences(text: str) -> list[Sentence]:
    read = text[:READ_CHARACTERS]
    masked = _QUOTE.sub(_hide_quote, _BLOCK.sub(lambda block: "\n" * len(block[0]), read)).replace("’", "'")
    speakers = [turn for turn in _SPEAKER.finditer(masked) if turn[1].lower() not in _LABELS]
    is_dialogue = len(speakers) > 1 and any(_SPEECH.search(turn[2]) for turn in speakers)
    if is_dialogue or (speakers and speakers[0][1].lower() in _CAST):
        masked = masked[: speakers[0].start()]
    found: list[Sentence] = []
    scripted = False
    for start, end in islice(_spans(masked), READ_SENTENCES):
        own = masked[start:end]
        scripted = scripted or bool(_PERSONA.match(own))
        if _HANDS_BACK.match(own.lower().removeprefix("please ").removeprefix("can you ")) and not masked[end:].strip():
            return []
        lower, rest = own.translate(_LOWER), masked[end:].strip()
        is_long = "\n" in masked[end:].rstrip() or len(rest) > _LONGEST_REASON
        handover = _HANDS_OVER.search(lower) or (_MAY_HAND_OVER.search(lower) if is_long else None)
        frame = handover or _MENTIONS.search(lower)
        is_cut_short = end == READ_CHARACTERS < len(text)
        if not _JOKE.search(own) and not is_cut_short:
            spoken = own[: frame.start()] if frame else own
            found.append(Sentence(start, read[start:end], scripted, spoken.translate(_LOWER)))
        # A request that quotes its material has ended with the quotation.
        if handover and HIDDEN not in own[handover.start() :] and not _quotes_its_material(lower, rest):
            break
    return found


def is_impersonal_prose(text: str) -> bool:
    """Whether it is mainly tidy prose in which nobody speaks of themself, such as a contract or an article."""
    if len(text) < _MIN_PASTED_CHARACTERS:
        return False
    sentences = (text[start:end] for start, end in islice(_spans(text[:READ_CHARACTERS]), READ_SENTENCES))
    full = [each for each in sentences if len(each.split()) >= _FULL_SENTENCE]
    formal = sum(each[0].isupper() and each.endswith(".") and not _PERSONAL.search(each) for each in full)
    return formal >= max(_MIN_FORMAL, 0.7 * len(full))


def quotes_someone(text: str) -> bool:
    """Whether it has a quotation in the first person, which a title seldom is."""
    return any(re.search(r"(?i)^\W(?:i|im|my|we)\b|\bi(?:['’]m| am)\b", each[0]) for each in _QUOTE.finditer(text))


def _quotes_its_material(request: str, rest: str) -> bool:
    """As in: Rewrite this. I'm dyslexic. "Dear Sir, ..." """
    is_short = "\n" not in rest and len(rest.replace(HIDDEN, "")) <= _LONGEST_REASON
    return is_short and ":" not in request and bool(re.search(_EDIT, request) and _ENDS_IN_QUOTE.search(rest))


def _hide_quote(quote: re.Match[str]) -> str:
    """One quoted word stays, as in: call me "Sam"."""
    inside = quote[0][1:-1]
    return f"*{inside}*" if inside.isalpha() else HIDDEN * len(quote[0])


def _spans(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for stop in _END.finditer(text):
        for piece in _PIECE.finditer(text, start, stop.end()):
            if words := piece[0].strip():
                first = piece.end() - len(piece[0].lstrip())
                yield first, first + len(words)
        start = stop.end()
