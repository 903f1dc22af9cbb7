"""Splits text into clauses, and tells statements from requests, without a parser."""

import re

from nlp.english import IRREGULAR
from nlp.question_words import spelled_out
from routing.grammar.words import pattern

_EDGE_LENGTH = 3000  # characters at each end of a long message
_MIN_PASTE_LENGTH = 600

TASK_VERBS = (
    r"write|rewrite|draft|compose|generate|create|make|give|show|tell|list|explain|describe|summari[sz]e|recap|solve|"
    r"calculate|compute|find|search|look|translate|convert|proofread|fix|correct|edit|rephrase|paraphrase|suggest|"
    r"recommend|help|plan|answer|reply|respond|continue|compare|analy[sz]e|classify|remind|act|pretend|imagine|"
    r"prove|derive|implement|redo|try|focus|start|let'?s|let us|let me know"
)
_AUXILIARIES = r"(?:is|are|was|were|do|does|did|has|have|had|could|would|should)(?:n'?t)?|am|can|can'?t|will|won'?t"
_SUBJECTS = r"i|you|u|we|he|she|they|it|there|my|our|your|the|this|that"
_QUESTION = (
    r"(?:what|where|who|how|why|when)'?s|what|which|who|whose|whom|why|how|any (?:ideas?|tips|advice)|"
    rf"(?:when|where)(?! (?:{_SUBJECTS})\b)|(?:{_AUXILIARIES}) (?:{_SUBJECTS})"
)
_LEAD_IN = pattern(
    r"^(?:\W*(?:and|but|so|now|then|also|ok|okay|well|oh|um|hey|hi|hello|please|pls|just|anyway|actually|btw|"
    r"by the way|fyi|sorry|thanks|yes|no)\b(?!-))*+\W*"
)
_REQUEST_START = pattern(rf"(?:{_QUESTION}|{TASK_VERBS}|i(?: need| want|'d like| would like) you to)\b(?!')").match
_QUESTION_START = pattern(rf"(?!(?:did|had) (?:the|my|our)\b)(?:{_QUESTION})\b(?!')").match
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|(?<=[。？！])|\n")
_CLAUSE_END = pattern(rf"[,;，]\s*|\s[-–—]+\s|—|\s(?:and|so|but|now|then)\s(?=(?:{_QUESTION}|{TASK_VERBS})\b)")

_PAST = "|".join(sorted(IRREGULAR.keys() - {"children", "men", "women", "feet", "teeth", "mice"}))
_VERB = pattern(
    rf"(?<=\S) (?:{_AUXILIARIES}|must|{_PAST}|\w{{2,}}[^e\W]ed|"
    r"(?:like|love|hate|prefer|live|work|need|want|take|start|end|open|close|expire|cost|run|come|get|use|own|owe|"
    r"eat|drink|drive|play|mean|leave|arrive|turn|say|keep|move|speak|belong|stand|renew|meet|stay|call)s|"
    r"teaches|studies|finishes|go|=)(?= )|\w's (?:an?|the|in|on|at|not|called|\d)"
)
_PRONOUN_FIRST = pattern(r"(?:(?:i|we|he|she|they|you)(?:'\w+)?|im|ive|it'?s|there'?s) \S").match
_RELATIVE = pattern(r" (?:i|we|you|he|she|they|that|which|who|where|when)\b")


def plain_apostrophes(text: str) -> str:
    """Replaces curly apostrophes, keeping all offsets."""
    return text.replace("’", "'")


def without_lead_in(clause: str) -> str:
    return _LEAD_IN.sub("", clause)


def sentences(text: str) -> list[str]:
    read = text if len(text) <= 2 * _EDGE_LENGTH else f"{text[:_EDGE_LENGTH]}\n{text[-_EDGE_LENGTH:]}"
    return [plain for each in _SENTENCE_END.split(plain_apostrophes(read)) if (plain := " ".join(each.split()))]


def clauses(sentence: str) -> list[str]:
    return [clause for each in _CLAUSE_END.split(sentence) if (clause := without_lead_in(each))]


def has_question_mark(text: str) -> bool:
    return text.rstrip("!.) ").endswith(("?", "？", "؟"))


def is_request(clause: str) -> bool:
    """Whether the clause starts like a question or a task."""
    return bool(_REQUEST_START(spelled_out(clause)))


def is_question(clause: str) -> bool:
    """Whether the clause starts like one. "Did the ironing" does not."""
    return bool(_QUESTION_START(spelled_out(without_lead_in(clause))))


def is_pasted(message: str) -> bool:
    """Whether the message is a long text, with no request before or after it."""
    said = sentences(message) if len(message) >= _MIN_PASTE_LENGTH else []
    ends = said[:1] + said[-1:]
    return bool(ends) and not any(has_question_mark(each) or is_request(without_lead_in(each)) for each in ends)


def is_full_clause(clause: str) -> bool:
    """Whether the clause has a subject and a verb: "the key is lost" has, and "the key that I lost" has not."""
    opening = plain_apostrophes(clause[:200])
    if _PRONOUN_FIRST(opening):
        return True
    verb, relative = _VERB.search(opening), _RELATIVE.search(opening)
    if verb and relative and relative.start() < verb.start():  # "the key that I lost was brass" has a second verb
        return bool(re.search(r"(?i) (?:is|are|was|were) \S", opening[verb.end() :]))
    return bool(verb)
