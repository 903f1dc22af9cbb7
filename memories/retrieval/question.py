"""Parses a query: its terms, the period that it names, and what kind of answer it wants."""

import re
from collections.abc import Set
from dataclasses import dataclass
from datetime import datetime

import regex

from inference.tokens import truncate_middle
from nlp.dates import Period, find_period, without
from nlp.terms import query_terms

# Words that frame a request to memory, and say nothing about its subject. "Blood type" and "memory leak" are subjects.
# "What colour" only names the kind of answer, and the memory says "green".
_FRAMING = re.compile(
    r"""^\W*(?:(?:please|can|could|may|would|you|i)\s+)*(?:find|show|search|list|see|look\s+up|pull\s+up|give|get|explain)\b
    |\b(?:summari[sz]e|(?:summary|overview)\s+of|recap|sum\s+up|contradict\w*)\b
    |\b(?:anything|something|everything|things?|stuff|ever|remember|recall|remind|mention(?:ed)?|say|said|tell|told
    |talk(?:ed)?|discuss(?:ed)?|notes|noted|memories|saved|jot(?:ted)?|know|please|happened|(?:write|wrote)\s+down
    |(?:note|memory)(?=\s+(?:on|about|from)\b)|(?<=\bi\s)(?:note|save|record|write|learn)(?!\s+(?:for|a|my|the)\b)
    |(?:kind|type|sort)s?\s+of|how\s+(?:many|much|long|often|far|old)
    |(?:what|which)\s+(?:colou?r|time|day|date|month|year|size|brand|breed|city|town|country)s?)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_LONG_EDGE = 1000
_BARE_WORDS = re.compile(r"[^\s?]+(?: [^\s?]+){0,2}")
_NAME_OR_POSSESSIVE = re.compile(r"(\w+)(['’]s\b)?")
_OTHER_SCRIPT = regex.compile(r"[^\P{L}\p{Latin}]{2}")


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


_WHEN = _cue(r"when|how long|(?:what|which) (?:year|month|week|day|date|time)s?|how many (?:days|weeks|months|years)")
_QUANTITY = _cue(r"how (?:many|much|old|often|far)|number|price|cost|amount|percent(?:age)?")
_OWN_QUESTION = _cue(r"ask(?:ed|ing)?|questions?|wonder\w*|want(?:ed)? to know|talk\w*|discuss\w*|chat\w*")
_OPENS_ASKING = re.compile(r"\W*(?:wh(?:at|ere|en|o|ich|y)|how)\b", re.IGNORECASE)
_NAME = _cue(r"who|where|which|name|names|named|called")
_ASSISTANT = _cue(
    r"(?:did|had|have) you|you(?:'d|'ve| had| have)? (?:\w+ed|said|told|gave|wrote|made|sent|came|put|thought|drew)"
    r"|your|the (?:assistant|ai|bot|model)|(?:was|were) (?:i )?(?:recommended|suggested|advised|told)"
)
_PAST = _cue(r"did|was|were|had|has|have i|ago")
# "What do I drink before bed?" and "How old is Sam?" are about the present.
_EARLIER = _cue(
    r"(?:did|was|were|had)\b[^.?!]{0,80}\b"
    r"(?:before|prior to|earlier|originally|initially|at first|back then|in the past)"
    r"|(?<!am )(?<!is )(?<!be )(?<!are )(?<!get )used to|did \w+(?: \w+)? use to|previous(?:ly)?|former(?:ly)?"
    r"|(?:my|our|the|his|her|their|\w+['’]s) (?:old|original|earlier|prior)|was (?:my|our) last"
)
_OVERVIEW = _cue(r"summar\w+|overview|recap|sum up")
_SELF = _cue(r"(?:did|have|had|do|am|was) i|i (?:\w+ed|said|told|brought|wrote)")


@dataclass(frozen=True)
class Question:
    text: str
    terms: tuple[str, ...]  # its subject
    side_terms: tuple[str, ...]  # framing words and the words of a date, which count for less
    has_subject: bool  # if false and there is no period, the framing words are used as the subject
    period: Period | None
    is_literal: bool  # a few bare words, or a script that the default encoder cannot read
    asks_when: bool
    asks_quantity: bool
    asks_name: bool
    asks_assistant: bool
    asks_self: bool
    asks_past: bool
    asks_overview: bool
    asks_earlier: bool = False  # for how something was before it changed
    wants_an_answer: bool = False  # it is a question, and not one about what was asked before

    @property
    def is_only_a_period(self) -> bool:
        """As in "What did I do last March?", where the period is all there is to go on."""
        return self.period is not None and not self.has_subject

    def as_said_by(self, speakers: Set[str]) -> str | None:
        """In the first person, if it names any of these speakers' terms and more: "Where did I park my car?".

        People do not say their own names, and a name would draw the vector to every message that addresses them.
        Neither do they say the date.
        """

        def replaced(found: re.Match[str]) -> str:
            return found[0] if speakers.isdisjoint(query_terms(found[1])) else "my" if found[2] else "I"

        if not speakers or speakers >= set(self.terms):
            return None
        return _NAME_OR_POSSESSIVE.sub(replaced, without(truncate_middle(self.text, _LONG_EDGE), self.period))


def read_question(text: str, now: datetime) -> Question:
    """`now` is in the user's zone."""
    # A date or a cue deep inside a long paste is not part of what is being asked.
    asked = truncate_middle(text, _LONG_EDGE)
    period = find_period(asked, now)
    undated = without(asked, period) if asked is text else text
    unframed = query_terms(_FRAMING.sub(" ", undated))
    terms = unframed or ([] if period else query_terms(undated))
    side = query_terms(undated if period and period.relative else text)
    subject = set(terms)
    return Question(
        text=text,
        terms=tuple(terms),
        side_terms=tuple(term for term in side if term not in subject),
        has_subject=bool(unframed),
        period=period,
        is_literal=bool(_BARE_WORDS.fullmatch(text.strip()) or _OTHER_SCRIPT.search(asked)),
        asks_when=bool(_WHEN.search(asked)),
        asks_quantity=bool(_QUANTITY.search(asked)),
        asks_name=bool(_NAME.search(asked)),
        asks_assistant=bool(_ASSISTANT.search(asked)),
        asks_self=bool(_SELF.search(asked)),
        asks_past=bool(_PAST.search(asked)),
        asks_overview=bool(_OVERVIEW.search(asked)),
        asks_earlier=bool(_EARLIER.search(asked)),
        wants_an_answer=bool("?" in asked or _OPENS_ASKING.match(asked)) and not _OWN_QUESTION.search(asked),
    )
