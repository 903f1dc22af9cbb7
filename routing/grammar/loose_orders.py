"""Orders in wording that the strict grammar misses: "I'd rather you didn't keep what I said about Ana".

These patterns are too broad to use alone. They run only after the classifier has labelled a message as an order, and
then either reject it or extract its object, by trimming the words of the order from both ends.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import takewhile

from accounts.access import Scope
from memories.ids import MENTION
from memories.selectors import Filters
from routing.grammar.clauses import clauses, has_question_mark, is_request, plain_apostrophes, sentences
from routing.grammar.conditions import split_period, split_workspace
from routing.grammar.forget import ABOUT_THE_CHAT, IN_ANOTHER_APP, fix_typos
from routing.grammar.orders import Order
from routing.grammar.words import pattern

_MAX_LENGTH = 600
_POLITE = pattern(
    r"\b(?:(?:can|could|would|will|do you mind) (?:you|u|we|\w+ing)|(?:can|could) .+ be \w+|(?:is|be) (?:it )?possible|"
    r"any (?:chance|way)|(?:may|might|could|can) i (?:ask|leave|get|have)|you can|mind \w+ing)\b|\b(?:ok|okay)\?"
)
_COURTESY = (
    r"please|pls|plz|kindly|thanks|thank|thx|hey|hi|ok|okay|oh|oops|um|uh|erm|yeah|so|and|also|just|now|actually|wait|"
    r"like|can|could|would|will|may|might|must|should|shall|you|u|your|ur|i|i'd|i'm|i'll|you'll|you've|we|me|want|"
    r"needs?|ask|to|be|is|are|do|make|sure|mind|kind|good|enough|as|grateful|if|possible|for|it|it's|that|this|these|"
    r"those|them|the|a|an|of|in|on|all|one|have|has|there|here|let|fyi|btw|go|ahead"
)

_REMEMBER_VERB = pattern(
    r"\b(?:remember(?:ed|ing)?|re?me?m[be]{1,3}r|memori[sz]e|(?:not|don'?t|never) (?:to )?(?:forget|lose)|saved?|"
    r"saving|stored?|"
    r"keep|note[ds]?|records?|log|jot|(?:hold|hang) on ?(?:to)?|(?:write|take|get|put) (?:\w+ )?down|file|memory|memo|"
    r"capture|retain|stash|tuck|bookmark|reference|learn|to know|new fact|in mind|pin|"
    r"(?:(?:don'?t|do not|never) )?let me (?:lose|forget)|lock (?:this|that) in|"
    r"for (?:later|next time|(?:the )?future)|in case i)\b"
)
# The same verbs in idioms that store nothing: "keep it up", "I remember that", "to save time".
_IDIOM = pattern(
    r"\bkeep (?:(?:on )?\w{2,}(?<!th)ing|(?:it|this|that) (?:up|going)|up|at it|in touch|(?:me|us|you) \w+)\b|"
    r"\b(?:i|we|me|us)(?: (?:still|do|always))? (?:remember|keep)\b|"
    r"\bsav(?:e|ed|ing) (?:up|(?:\w+ ){0,2}(?:time|money|hours?))\b"
)
_FACT_FILLER = pattern(
    rf"{_REMEMBER_VERB.pattern}|\b(?:{_COURTESY}|my|later|future|down|away|somewhere|safe|handy|what|said|answer|reply|last|"
    r"above|hold|track|important|next|time|add|put|stick|pop|new|fact|idea|thought|worth|mental|quick|update|know|"
    r"from|about|something|thing|following|chats|conversations|lose|forget|before|into|always|here's|with)\b|\W"
)
_ENDS_AN_ORDER = pattern(r"[:：,.]\s+|\bthat\s+|\s[-–—]\s+")
_RUNS_ON = pattern(r" (?:please |pls )?(?!(?:this|that|it|these|down|away|of|for|to|in|into|on|you|me|a)\b)(?=\w)")
_STARTS_AN_ORDER = pattern(r"(?:[,;]|(?<=[.!])|\s[-–—])\s")
_NOTHING_TO_KEEP = pattern(
    r"\bremember (?:when|(?:that|the) time)\b|^log:|"
    r"\b(?:not|don'?t|never|no need)(?: to)? (?:save|store|keep|remember|record|note|log) (?:that|this|it)\W*"
    r"(?:(?:please|pls|thanks|though)\W*)?$|"
    r"\b(?:i|we)(?:'ll| will| should| must| shall)(?: \w+)? (?:remember|keep|note) (?:that|this|it)[\w ]{0,10}\W*$"
)

_HOLDING = r"(?:keep|stor|remember|sav|retain|hold|hang|know|hav)(?:e|ing)?(?: on ?to)?"
_HELD = r"stored|saved|kept|remembered|on (?:record|file)|in (?:there|(?:your )?memory)"
_REFUSING = r"don'?t|do not|no longer|didn'?t|shouldn'?t|should not|mustn'?t|must not|wasn'?t|weren'?t|no need"
_FORGET_VERB = pattern(
    r"\b(?:(?P<forgets>forget(?:ting)?|(?<=you )forgot|un-?(?:learn|save|remember)|"
    rf"(?:stop(?:ped)?|quit|{_REFUSING}|(?<=you )not)(?: (?:want|need))?(?: (?:you|u))?(?: to)? {_HOLDING}|"
    r"(?:never|didn'?t|hadn'?t) (?:told you|tell you|mention(?:ed)?|heard))|"
    rf"(?P<unwanted>{_REFUSING}|nothing)(?= .{{0,60}}\b(?:{_HELD})\b)|"
    r"(?P<passive>deleted|erased|wiped|purged|removed|forgotten|gone|disappear|(?:to|can|can all|must) go(?= ?[^\w ]|"
    r"$)|go away)|"
    r"del(?:ete|eting)?|rm|eras(?:e|ing|ure)|wip(?:e|ing)|purg(?:e|ing)|remov(?:e|ing)|expunge|scrub|clear|drop|"
    r"discard|"
    r"destroy|kill|redact|strike|bin|trash|toss|chuck|nuke|zap|axe|lose|scrap|scratch|ditch|eliminate|obliterate|"
    r"eradicate|flush|retract|revoke|undo|cancel|get(?:ting)? rid of|let (?:\w+ )?go|cleanse|(?:throw|clean|blank|"
    r"empty) (?:away|out)|(?:take|get|put|cut)(?= .{1,60} (?:out|off|from your)\b))\b"
)
_WISHES = pattern(r"\b(?:want|need|needs|like|should|must|has|have|can|could|make)\b")
_TELLING = (
    r"said|say|says|saying|told|tell|telling|gave|given|mention(?:ed|s)?|shared|described|wrote|written|confided|"
    r"pasted|typed|talked|discussed|heard|vented|made|added"
)
_NAMES_THE_STORE = pattern(
    rf"\b(?:memory|memories|notes?|your (?:records|head|mind)|conversations?|chats?|(?:told|tell|gave) (?:you|u)|"
    rf"with you|{_HELD}|(?:you|u)(?:'ve| have| still)? (?:know|have|keep|hold|remember|store|got|learn(?:ed|t)))\b"
)
# These are also used for editing a text, so they count only with an unambiguous verb.
_HINTS_AT_THE_STORE = pattern(
    rf"\b(?:(?:records?|mentions?|traces?) of|entr(?:y|ies)|messages?|i(?:'ve| have)? (?:\w+ )?(?:{_TELLING}))\b"
)
_IS_A_DETAIL = pattern(
    r"\b(?:about|abt|everything|anything|stuff|info\w*|details|data|the fact|name|number|address|password|pin)\b"
).search
_DESTROYS = pattern(r"del|eras|wip|purg|expunge|destroy|obliterate|eradicate|forgotten|scrub|nuke|zap").match
_IN_SOMETHING = pattern(r"\b(?:from|in|off|out of) (?:the|this|that|my) (?!memor|notes|records?\b)")
_WAS_SAID = pattern(r"\b(?:i(?:'ve| have)? (?:\w+ )?(?:said|shared|confided|mentioned|vented)|the fact that i)\b")
# A device has a memory too, and notes can be edited.
_ANOTHER_STORE = pattern(
    r"\bmemory (?:card|stick|foam|leak|usage|cache)|\bthe memory (?:on|in) |\bnotes (?:in|from) the \w+$|"
    r"\bthe \w+ from (?:memory|my notes)\b"
)
_HYPOTHETICAL = pattern(r"\b(?:rather|prefer|if|wish|pretend|like|say)(?: that)? (?:i|you|u) $")
# The user is the one who forgets, or the verb is negated.
_NO_ORDER = pattern(
    r"(?:\b(?:i|(?<!can )(?<!could )we|he|she|they|people)(?:'\w+)?(?: (?!(?:you|u|and|so|please|pls|ask|"
    r"request)\w*)[\w']+){0,3}|n'?t|\b(?:not|never)(?: ever| to)?) $"
)
_CHANGES_SUBJECT = pattern(
    r"\b(?:let'?s(?! say| pretend)|instead|unless|except|apart from|for (?:now|a \w+)|"
    r"if (?!possible|you(?! think)|i never|it's not too)|start (?:over|again|afresh)|never ?mind|how (?:do|can|to)|"
    r"(?<!for )me to(?= \w)|some ?day|at some point|will you forget|"
    r"forget that i (?:asked|want|need|mean|meant|think))\b|[`\n\">“]|\b(?:said|says|wrote):|=|"
    r"\bdelete from \w+ ?(?:;|where)"
)
_CLAUSE_END = pattern(
    r"[,;:!?]|(?<!\bdr)(?<!\bm[rs])(?<!\bmrs)\.(?: |$)| [-–—] |\b(?:because|since|so|but|and(?= (?:i|it|then|other)\b)|"
    r"(?:can|could) (?:you|u))\b"
)
_SUBJECT_FILLER = pattern(
    rf"{_COURTESY}|{_TELLING}|not|no|don'?t|never|ever|"
    r"about|abt|regarding|concerning|concerns|related|re|with|from|out|off|away|at|what|"
    r"whatever|everything|anything|nothing|any|every|some|whole|entire|stuff|things?|bit|part|facts?|info|"
    r"informations?|details|data|memory|memories|notes?|entry|entries|records?|traces?|references?|messages?|remarks|"
    r"comments|conversations?|chats?|discussion|our|had|was|were|i've|got|know|remember|remembered|keep|kept|hold|"
    r"store|stored|saved|learned|file|head|stays|where|which|earlier|before|previously|already|still|anymore|more|"
    r"somewhere|completely|entirely|permanently|forever|too|well|rather|prefer|wish|pretend|act|feel|free|last|"
    r"accidentally|shouldn'?t|wasn'?t|there's|find|look|clean|myself|mistake|really|her|him|"
    r"longer|true|saving|mentioning|bringing|up|stop|think|only|when|then"
).fullmatch
_ABOUT = pattern(
    r"\b(?:about|abt|regarding|concerning|(?:notes?|memory|memories) (?:on|with)) (?!(?:it|that|this)\b\W*(?:again|$))"
)
_SUBJECT_TAIL = pattern(
    rf"(?<=\w) (?:(?:that )?(?:i|you)(?:'ve| have| just)? (?:{_TELLING}|saved)|is|was|needs|has to|should|by accident|"
    r"by mistake|with you|\w+ \w+ ago|than|from (?:your|what|whatever))\b.*"
)
_MY_FIRST = pattern(r"\bmy (?:first|previous)")  # pet or employer, as well as question
_FORGET_IT = pattern(r"\bforget (?:about )?(?:it|that)(?:\W*$|[,.!])")
_ABOUT_ANOTHER = pattern(
    r"\b(?:about|abt|of|on|regarding|concerning|with) (?!me\b|(?:my|your|ur|the) (?:whole |entire )?(?:memor|stor))"
)
_ALL_OF_THE_STORE = pattern(r"(?=.*\b(?:all|every\w*|whole|entire)\b).*\b(?:memory|memories|about me|stored|saved)\b")


def _has_no_other_request(message: str, verbs: re.Pattern[str]) -> bool:
    """Whether the order is the only question or task in the message."""
    for sentence in sentences(message):
        if has_question_mark(sentence) and not _POLITE.search(sentence):
            return False
        for clause in clauses(sentence):
            is_order = verbs.search(clause) and (
                _POLITE.search(clause) or not re.match(r"(?i)wh(?!at (?:i|you|we)\b)|how|[ia]s |d[io](?!n| n)", clause)
            )
            if is_request(clause) and not is_order:
                return False
    return True


def _is_filler(text: str) -> bool:
    return not _FACT_FILLER.sub("", fix_typos(text))


def read_loose_fact(message: str, scope: Scope, *, is_sure: bool = False) -> Order | None:
    """If the classifier `is_sure`, no verb such as "remember" is needed: "So you know, Bea is my stepdaughter"."""
    message = message.strip()
    text = plain_apostrophes(message)
    if len(text) > _MAX_LENGTH or not _has_no_other_request(spelt := fix_typos(text), _REMEMBER_VERB):
        return None
    meant = _IDIOM.sub("", spelt)
    if not (_REMEMBER_VERB.search(meant) or (is_sure and meant == spelt)) or _NOTHING_TO_KEEP.search(text):
        return None
    if _is_filler(text):
        return Order("remember", refers_back=True) if re.search(r"(?i)\b(?:that|this|it)\b", text) else None
    # Only filler is trimmed, so at worst the words of the order are stored with the fact.
    ends = (gap.start() for gap in _STARTS_AN_ORDER.finditer(text) if _is_only_an_order(text[gap.start() :]))
    fact = message[_start_of_fact(text) : next(ends, None)].rstrip("? ")
    named = split_workspace(text, scope)[1]
    return Order("remember", fact, workspace=named if named and scope.find(named) else None)


def _start_of_fact(text: str) -> int:
    verbs = takewhile(lambda verb: _is_filler(text[: verb.end()]), _REMEMBER_VERB.finditer(text))
    ends = [verb.end() for verb in verbs] or [0]
    for end in reversed(ends):
        if (gap := _ENDS_AN_ORDER.search(text, end)) and _is_filler(text[: gap.end()]):
            return gap.end()
    run_on = _RUNS_ON.match(text, ends[0])
    return run_on.end() if run_on else 0


def _is_only_an_order(text: str) -> bool:
    return bool(_REMEMBER_VERB.search(text)) and _is_filler(text)


def read_loose_forgetting(message: str, scope: Scope, now: datetime, *, is_sure: bool = False) -> Order | None:
    """If the classifier `is_sure`, a personal detail is enough, without a word that refers to the store."""
    text = plain_apostrophes(message).strip()
    if len(text) > _MAX_LENGTH or MENTION.search(text):
        return None
    if _CHANGES_SUBJECT.search(text) or IN_ANOTHER_APP.search(text.rstrip(".!? ")):
        return None
    text, workspace = split_workspace(fix_typos(text), scope)
    text = text.replace(" , ", " ") if workspace else text
    verbs = [each for each in _FORGET_VERB.finditer(text) if _is_ordered(each)]
    verb = next((each for each in verbs if workspace or _means_the_store(each, is_sure=is_sure)), None)
    if not verb or _is_never_mind(text) or _ANOTHER_STORE.search(text) or not _has_no_other_request(text, _FORGET_VERB):
        return None
    for clause in _clauses_around(verb):
        if order := _read_object(clause, now):
            is_of_the_talk = ABOUT_THE_CHAT.search(_MY_FIRST.sub("my", order.text)) and "memor" not in text.lower()
            return None if is_of_the_talk else replace(order, workspace=workspace)
    if _ALL_OF_THE_STORE.match(text) and not re.search(r"(?i)\b(?:that|this|it|those|these|them)\b", text):
        return None if _ABOUT_ANOTHER.search(text) else Order("forget", workspace=workspace, everything=True)
    is_named = _NAMES_THE_STORE.search(text) or (verb["forgets"] and not verb[0].lower().startswith("forg"))
    if is_named and re.search(r"(?i)\b(?:this|our) (?:\w+ )?(?:conversation|chat)\b", text):
        return Order("forget", this_conversation=True)
    return Order("forget", refers_back=True) if is_named and re.search(r"(?i)\b(?:that|this|it|just)\b", text) else None


def _clauses_around(verb: re.Match[str]) -> Iterator[str]:
    """The clauses that may hold the object, likeliest first. It can precede: "I told you about X, erase it"."""
    *earlier, before = _CLAUSE_END.split(verb.string[: verb.start()])
    after, *later = _CLAUSE_END.split(verb.string[verb.end() :])
    yield from (before, after) if verb["passive"] else (after, before)
    others = [_FORGET_VERB.sub("", each) for each in (*earlier, *later)]
    yield from sorted(others, key=lambda each: (not _ABOUT.search(each), not _NAMES_THE_STORE.search(each)))


def _read_object(clause: str, now: datetime) -> Order | None:
    undated, period = split_period(clause, now)
    # In "that I flew in March" the date is part of the fact, and says nothing of when it was told.
    is_told = _NAMES_THE_STORE.search(clause) or _HINTS_AT_THE_STORE.search(clause) or not _trimmed(undated)
    if not is_told or (period.date_from and period.date_from > now):
        undated, period = clause, Filters()
    about = _ABOUT.search(undated)
    named = _trimmed(undated[about.end() :], "about") if about else _trimmed(undated)
    subject = _trimmed(_SUBJECT_TAIL.sub("", named), "about").removesuffix("'s")
    if not subject and period == Filters():
        return None
    kind = "note" if re.search(r"(?i)\bnotes\b", clause) else None
    return Order("forget", subject, filters=replace(period, type=kind))


def _is_subject_word(word: str, before: str) -> bool:
    is_a_name = word in ("Will", "May") and before.lower() in ("about", "abt", "of", "on", "regarding", "with")
    return is_a_name or not (_SUBJECT_FILLER(word) or word.lower() == "my")


def _trimmed(text: str, before: str = "") -> str:
    words = text.replace(",", " ").split()
    places = [n for n, word in enumerate(words) if _is_subject_word(word, words[n - 1] if n else before)]
    if not places:
        return ""
    is_own = places[0] > 0 and words[places[0] - 1].lower() in ("my", "i", "i'm")
    return " ".join(words[places[0] - is_own : places[-1] + 1])


def _means_the_store(verb: re.Match[str], *, is_sure: bool) -> bool:
    text, after = verb.string, verb.string[verb.end() :].lower()
    if _NAMES_THE_STORE.search(text):
        return True
    if verb["forgets"] and re.search(r"(?i)sav|stor|keep|hav", verb[0]):  # also used for files and habits
        return bool(re.match(r" (?:my|what|anything|that|this|it)\b", after) or "on to" in verb[0] or "need" in verb[0])
    if verb["forgets"] and is_sure and re.search(r"(?i)\b(?:please|pls)\b", text):
        return True
    if verb["forgets"]:  # "forget about my diet" and "forget what I said, make it blue" only set it aside
        return not re.match(r" about | .*\bi said\b.*[,;] (?!please|pls|thank)", after)
    if _IN_SOMETHING.search(after):
        return False
    if _DESTROYS(verb[0]):
        return bool(_HINTS_AT_THE_STORE.search(text) or (is_sure and _IS_A_DETAIL(text)))
    return is_sure and bool(_WAS_SAID.search(text))


def _is_never_mind(text: str) -> bool:
    """Whether "forget it" means "never mind", as it does unless it is a polite request."""
    return bool(_FORGET_IT.search(text)) and not (_POLITE.search(text) or re.search(r"(?i)\b(?:please|pls)\b", text))


def _is_ordered(verb: re.Match[str]) -> bool:
    before = _CLAUSE_END.split(verb.string[: verb.start()])[-1]
    if verb["passive"]:
        is_wished = _WISHES.search(f"{before}{verb[0]}") or _POLITE.search(verb.string)
        return bool(is_wished) and not re.search(r"(?i)n't|\b(?:not|never)\b|\b(?:you|i) $", before)
    if verb["unwanted"] or _HYPOTHETICAL.search(before):
        return bool(verb["unwanted"] or verb["forgets"]) or not _NO_ORDER.search(before)
    if verb["forgets"] and (" " in verb[0] or verb[0].lower() == "forgot"):
        # "I don't want you to keep" and "you needn't keep" are orders. "I don't remember" and "you forgot" are none.
        if re.search(r"(?i)\b(?:you|u) $", before):
            return bool(re.search(r"(?i)need|should|must|stop |not to", verb[0]))
        return bool(re.search(r"(?i)(?:want|need) (?:you|u)\b", verb[0])) or not _NO_ORDER.search(before)
    return not _NO_ORDER.search(before)
