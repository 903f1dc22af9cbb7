"""Orders in wording that the strict grammar does not read: "I'd rather you didn't keep what I said about Ana".

These patterns are too wide to stand alone. They are asked only once the classifier has taken a message for an order,
and then find its object, or veto it.
"""

import re
from datetime import datetime

from accounts.access import Scope
from routing.grammar.clauses import asks, clauses, has_question_mark, sentences, straight, without_lead_in
from routing.grammar.conditions import split_workspace
from routing.grammar.forget import ELSEWHERE, OF_THE_TALK
from routing.grammar.orders import Order, read_order
from routing.grammar.words import pattern

_LONGEST = 600
_POLITE = pattern(r"\b(?:(?:can|could|would|will) (?:you|u)|is it possible|any chance)\b")
_KEEPS = pattern(
    r"\b(?:remember|re?me?m?be?r|memori[sz]e|(?:not|n't|never) (?:to )?forget|save[d]?|store[d]?|keep|note[ds]?|"
    r"records?|log|jot|(?:hold|hang) on ?(?:to)?|(?:write|take|get|put) (?:\w+ )?down|file|memory|memo|capture|"
    r"retain|stash|tuck|bookmark|reference|learn this|bear in mind|let me (?:lose|forget)|pin|lock (?:this|that) in|"
    r"for (?:later|next time|(?:the )?future)|re?me?m[be]{1,3}r)\b"
)
_AROUND_A_FACT = pattern(
    rf"{_KEEPS.pattern}|\b(?:please|pls|can|could|would|will|you|u|your|i|i'd|want|need|like|to|it|that|this|these|"
    r"one|for|me|my|in|of|on|a|the|and|so|just|later|future|mind|down|away|somewhere|make|sure|all|safe|ok|okay|"
    r"thanks|what|said|answer|reply|last|above|hold|track|is|be|should|important|do|don't|next|time)\b|\W"
)
_LEADS_TO_A_FACT = pattern(r"[:：]\s|\bthat\s|,\s|\s[-–—]\s")

_HOLDING = r"(?:keep|stor|remember|sav|retain|hold|hang|know|hav)(?:e|ing)?(?: on ?to)?"
_ERASES = pattern(
    r"\b(?:(?P<forgets>for?get(?:ting)?|forg[er]{0,2}t|(?<=rather you )forgot|unlearn|unsave|unremember|"
    rf"(?:stop|(?:don'?t|do not|no longer|rather you didn'?t|no need to)(?: (?:want|need) (?:you|u) to)?) {_HOLDING})|"
    r"del(?:e?te|eting|et)?|eras(?:e|ing)|wip(?:e|ing)|purg(?:e|ing)|remov(?:e|ing)|expunge|scrub|clear|drop|discard|"
    r"destroy|kill|redact|strike|bin|trash|nuke|lose|scrap|ditch|eliminate|obliterate|"
    r"get(?:ting)? rid of|"
    r"(?:throw|clean) (?:away|out)|"
    r"(?:take|get)(?= .{1,60} (?:out of|off) )|"
    r"(?P<passive>deleted|erased|wiped|purged|removed|forgotten|gone))\b"
)
_WISHES = pattern(r"\b(?:want|need|like|should|must|has to|needs to|can) ")
_OF_THE_STORE = pattern(
    r"\b(?:memory|memories|notes?|your (?:records|head)|(?:our|that|the) (?:\w+ )?(?:conversation|chat)|"
    r"(?:told|tell|gave) (?:you|u)|i(?:'ve| have)? (?:\w+ )?saved|want (?:it|that|this) (?:stored|saved|kept)|"
    r"(?:you|u)(?:'ve| have| still)? (?:know|have|keep|hold|remember|stored|saved|got))\b"
)
# These are as often said of a draft, so they count only with a verb that is not.
_HINTS_AT_THE_STORE = pattern(
    r"\b(?:(?:any|all|every) (?:records?|mentions?|traces?) of|entr(?:y|ies) (?:about|concerning|regarding)|"
    r"(?:thing|stuff) (?:about|abt) my|my messages|i(?:'ve| have)? (?:\w+ )?(?:said|mentioned|shared|described))\b"
)
_DESTROYS = pattern(r"del|eras|wip|purg|expunge|destroy|obliterate").match
_IN_SOMETHING = pattern(r"\b(?:from|in) (?:the|this|that|my) ")
# The user is the one who forgets, or nothing is to go.
_NO_ORDER = pattern(
    r"(?:\b(?:i|we|he|she|they|people)(?:'\w+)?(?: (?!you\b|u\b)[\w']+){0,3}|n'?t|\b(?:not|never)(?: ever| to)?) $"
)
_MOVES_ON = pattern(
    r"\b(?:let'?s|instead|unless|except|apart from|if (?!possible|you (?:can|could|would))|for (?:now|a \w+)|"
    r"start (?:over|again|afresh)|never ?mind|how (?:do|can|to))\b|[`\n\"“]"
)
_CLAUSE_END = pattern(r"[,;:!?]|\.(?: |$)| - | (?:because|since|as|so|please|pls|any ?more|(?:can|could) (?:you|u))\b")
_POINTS_BACK = pattern(
    r"(?:(?:all|any|every|of|about|it|that|this|them|those|the|my|your|memory|note|trace|whole|thing|stuff|out|from|"
    r"completely|entirely|too|now|for|good|me)\b ?)*+"
)
_FORGET_IT = pattern(r"\bforget (?:about )?(?:it|that)\b")
_WHEN_OR_WHY = pattern(r" (?:earlier|before|previously|(?:is|was) (?:too |now )?\w+(?: now)?)$")
_ABOUT = pattern(
    r"\b(?:about|abt|regarding|(?:note|memory) on|(?:told|gave) (?:you|u)(?! about)|mentioned) (?!it\b|that\b)"
)


def _only_orders(message: str, verbs: re.Pattern[str]) -> bool:
    """Every question or task in it is the order itself."""
    for sentence in sentences(message):
        if has_question_mark(sentence) and not _POLITE.search(sentence):
            return False
        for clause in clauses(sentence):
            is_order = verbs.search(clause) and (
                _POLITE.match(clause) or not re.match(r"(?i)wh|how|[ia]s |d[io]", clause)
            )
            if asks(clause) and not is_order:
                return False
    return True


def read_loose_fact(message: str, scope: Scope) -> Order | None:
    text = straight(message).strip()
    verb = _KEEPS.search(text) if len(text) <= _LONGEST else None
    if not verb or not _only_orders(text, _KEEPS):
        return None
    if not _AROUND_A_FACT.sub("", text):
        return Order("remember", refers_back=True) if re.search(r"(?i)\b(?:that|this|it)\b", text) else None
    # The whole message is kept, unless what leads up to the fact says nothing of its own.
    starts = [gap.end() for gap in _LEADS_TO_A_FACT.finditer(text, verb.end())]
    start = max((at for at in starts if not _AROUND_A_FACT.sub("", without_lead_in(text[:at]))), default=0)
    named = split_workspace(text, scope)[1]
    fact = message.strip()[start:].rstrip("? ")
    return Order("remember", fact, workspace=named if named and scope.find(named) else None)


def _first_clause(text: str) -> str:
    return _CLAUSE_END.split(text, 1)[0].strip()


def read_loose_forgetting(message: str, scope: Scope, now: datetime) -> Order | None:
    text = straight(message).strip()
    if len(text) > _LONGEST or _MOVES_ON.search(text) or ELSEWHERE.search(text.rstrip(".!? ")):
        return None
    verb = next((each for each in _ERASES.finditer(text) if _is_ordered(each)), None)
    if not verb or not (verb["forgets"] or _means_the_store(verb)) or not _only_orders(text, _ERASES):
        return None
    target = "" if verb["passive"] else _first_clause(text[verb.end() :])
    if _POINTS_BACK.fullmatch(target):  # "I told you about the loan, please erase it"
        before = text[: verb.start()]
        about = _ABOUT.search(before)
        subject = _first_clause(before[about.end() :] if about else before)
        target = f"everything about {_WHEN_OR_WHY.sub('', subject)}"
        if not _means_the_store(verb) or len(before.split()) < 4 or _gives_up(text):
            return None
    if OF_THE_TALK.search(target) or (target.lower().startswith("about ") and not _means_the_store(verb)):
        return None
    target = re.sub(r"(?i) (?:from|out of|off) (?:\w+ )?(?:memory|memories|records?|head)$", "", target)
    target = re.sub(r"(?i)^from (?:\w+ )?memory ", "", target)
    order = read_order(f"forget {target} from your memory", scope, now)
    # An order for everything, or for one id, which is not confirmed, must be plain.
    return order if order and not (order.everything or order.ids) else None


def _means_the_store(verb: re.Match[str]) -> bool:
    text, is_final = verb.string, verb["forgets"] or _DESTROYS(verb[0])
    is_hinted = is_final and _HINTS_AT_THE_STORE.search(text) and not _IN_SOMETHING.search(text, verb.end())
    return bool(is_hinted or _OF_THE_STORE.search(text))


def _gives_up(text: str) -> bool:
    """Unless it is asked nicely, "forget it" means "never mind"."""
    return bool(_FORGET_IT.search(text)) and not (_POLITE.search(text) or re.search(r"(?i)\b(?:please|pls)\b", text))


def _is_ordered(verb: re.Match[str]) -> bool:
    before = verb.string[max(0, verb.start() - 80) : verb.start()]
    if verb["passive"]:
        return bool(_WISHES.search(before)) and not re.search(r"(?i)n't|\b(?:not|never)\b", before)
    is_own_wish = re.search(r"(?i)\bi(?:'d)? $", before) and " " in verb[0]  # "I don't want you to keep"
    return bool(is_own_wish) or not _NO_ORDER.search(before)
