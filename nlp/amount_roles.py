"""Reads what each amount in a clause is: something done, a plan, a goal, a refund. Tense and mood mostly say so."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from nlp.amounts import MONEY, Amount, family, find_amounts, is_measure, is_money, unit_named
from nlp.english import IRREGULAR, MONTHS, NUMBERS, WEEKDAYS
from nlp.people import FAMILY
from nlp.terms import query_terms


class Role(Enum):
    DONE = auto()
    PLAIN = auto()  # no verb says, as in "petrol 50"
    REFUND = auto()
    INCOME = auto()
    GOAL = auto()
    UNREAL = auto()  # a plan, a debt, a quote, or what did not happen
    UNCLEAR = auto()  # a rate, a price, a running total, or what someone else did


@dataclass(frozen=True)
class Reading:
    amount: Amount
    role: Role
    text: str  # the part of the clause that is about it


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b")


_JOINT = re.compile(r"([,;] (?:and |but |so )?| (?:and then|and|but|then|plus|so(?! far)|\+) )")
_GOAL = _cue(
    r"goal|target|budget(?:ed)?|limit|cap(?:ping|ped)?|aim(?:ing)?|allow(?:ance|ed)"
    r"|(?:want|wanna|trying|hoping)\b.* (?:hit|reach|keep|under)"
)
_WISH = _cue(r"want|wanna|trying|hoping")
_UNREAL = _cue(
    r"will|i'll|gonna|going to|plan(?:ning|ned)?|want(?:ed|s)?|wanna|hop(?:e|ing)|might|may (?:do|go|be)|should|would"
    r"|i'?d|could|if|(?:need|have|meant|supposed|about) to|thinking|nearly (?:spent|bought|paid)|owes?|owed|owing|debt"
    r"|quoted?|didn'?t|did not|never|haven'?t|won'?t|skipped|missed|cancell?ed|signed up|instead of|not(?= *$)"
)
_AHEAD = _cue(r"tomorrow|tmrw|next (?:week\w*|month|year|\w+day)|planned|to go|left|owed|in debt")
_CALLED_OFF = _cue(r"(?:scratch|ignore|cancel|scrap) that|never ?mind|didn'?t (?:\w+ ){1,4}(?:in the end|after all)")
_RATE = re.compile(r"(?:\b(?:an?|per|each|every) |/ ?)(day|night|week|wk|month|mo|year|hour|hr|litre|liter|gallon|l)\b")
_HABIT = _cue(r"usually|normally|typically|always|is|are|costs")
_RUNNING = _cue(
    r"(?:so far|in total|altogether) this (?:week|month|year)|that'?s .* so far|(?:brings|takes) \w+ (?:\w+ )?to"
)
_REFUND = _cue(r"refund\w*|reimbursed|cashback|got (?:\S+ ){1,3}back(?= (?:for|on|from)\b|\W*$)")
_INCOME = _cue(r"earn(?:ed|t)|sold|won|got paid|paid me|gave me|sent me|salary|wages|bonus|borrowed")
_PAST = _cue(rf"\w{{2,}}[^e\W]ed|did|done|had|was|were|put|read|cost|hit|{'|'.join(IRREGULAR)}")
_DOER = re.compile(
    r"(?:my )?(\w+) (?:has |just |also )?(?:spent|paid|ran|walked|bought|drank|swam|cycled|worked|did)\b"
)
_CORRECTS = re.compile(
    r"\b(?:w?h?oo+ps|sorry|actually|(?:i )?meant(?! to)|i mean|make (?:that|it)|correction|typo|wait|my bad|wrong"
    r"|more like"
    r"|turns out|tell a lie|scratch that|not \W?\d|(?:it|that) was(?: \w+)? \W?\d)|^(?:no|nope|nah)\b|\d\*|\*\W?\d"
)
_ADDS = _cue(r"another|more(?! like)|extra|again|also|too|as well|plus|^and")
_DENIED = re.compile(r"\b(?:not|instead of|rather than) \W?(\d[\d,]*(?:\.\d+)?)")
_SPELLED = re.compile(rf"\b(half an?|an?|another|{'|'.join(NUMBERS)}) (?=(?:more )?([a-z]+))")
_PERIODS = {"night": "day", "daily": "day", "wk": "week", "weekly": "week", "mo": "month", "monthly": "month"}
# They name no subject.
_FILLER = frozenset(
    query_terms(
        "oops whoops sorry actually meant mean make correction typo wait bad wrong turns tell lie scratch nope nah oh "
        "ok lol btw like another extra plus well today yesterday tonight morning afternoon evening night last later "
        "earlier day week month year daily weekly monthly spent paid cost came got managed hit reach want wanna trying "
        "hoping keep goal target budget limit cap aim total really finally checked receipt new half end hmm "
        + " ".join([*WEEKDAYS, *MONTHS, *NUMBERS])
    )
)


def subject_terms(text: str) -> set[str]:
    """What the text is about, besides its amounts and their time."""
    units = {amount.unit for _, amount in find_amounts(text)}
    named = (word for word in re.findall(r"\b[^\W\d]+", text.lower()) if unit_named(word) not in units)
    return set(query_terms(" ".join(named))) - _FILLER


def names_an_action(text: str) -> bool:
    return any(subject_terms(verb) for verb in _PAST.findall(text.lower()))


def names_a_goal(text: str) -> bool:
    return bool(_GOAL.search(text.lower()) or recurrence(text))


def corrects(text: str) -> bool:
    return bool(_CORRECTS.search(text.lower())) and not adds(text)


def adds(text: str) -> bool:
    return bool(_ADDS.search(text.lower()))


def calls_off(text: str) -> bool:
    return bool(_CALLED_OFF.search(text.lower().replace("’", "'")))


def denied_number(text: str) -> float | None:
    """The 120 of "95, not 120"."""
    return float(found[1].replace(",", "")) if (found := _DENIED.search(text.lower())) else None


def recurrence(text: str) -> str:
    """ "day", "week", "month" or "year", for a goal that starts afresh so often."""
    found = _RATE.search(text.lower()) or re.search(r"\b(daily|weekly|monthly)\b", text.lower())
    period = _PERIODS.get(found[1], found[1]) if found else ""
    return period if period in ("day", "week", "month", "year") else ""


def _in_digits(text: str, nouns: Collection[str]) -> str:
    def digits(found: re.Match[str]) -> str:
        unit = unit_named(found[2])
        if found[1] in NUMBERS:
            return f"{NUMBERS[found[1]]} " if unit in nouns or is_money(unit) or is_measure(unit) else found[0]
        is_rate = found[1] in ("a", "an") and re.search(r"\d\S* (?:\w+ )?$", text[: found.start()][-30:])
        if (unit not in nouns and unit != "hours") or is_rate or is_money(unit):
            return found[0]
        return "0.5 " if found[1].startswith("half") else "1 "

    return _SPELLED.sub(digits, text)


def _role(text: str, start: int, amount: Amount, nouns: Collection[str]) -> Role:
    before, after = text[:start], text[start:]
    is_past = bool(_PAST.search(before))
    if not is_past and (_GOAL.search(text) or (_WISH.search(before) and (recurrence(text) or " this " in after))):
        return Role.GOAL
    if _UNREAL.search(before) or (_AHEAD.search(text) and not is_past):
        return Role.UNREAL
    if is_money(amount.unit) or not amount.unit:
        if _REFUND.search(text):
            return Role.REFUND
        if _INCOME.search(before):
            return Role.INCOME
    doer = found[1] if (found := _DOER.match(text)) else ""
    is_other = doer in ("he", "she", "they", *FAMILY) or (subject_terms(doer) and not doer.endswith("ly"))
    is_rate = _RATE.search(" ".join(after.split()[:4]))
    if is_rate and not is_past and not recurrence(text):  # a price, where rent by the month may have been paid
        return Role.UNREAL
    if _RUNNING.search(text) or re.match(r"\S+ (?:\w+ )?each\b", after):
        return Role.UNCLEAR
    if is_rate or (is_other and unit_named(doer) not in nouns) or (_HABIT.search(text) and not _PAST.search(text)):
        return Role.UNCLEAR
    return Role.DONE if is_past else Role.PLAIN


def _parts(text: str) -> Iterator[tuple[str, str]]:
    """Stretches with the joint before each. One with no amount stays with its neighbour, unless it is a contrast."""
    pieces, joint, held = ["", *_JOINT.split(text)], "", ""
    for link, piece in zip(pieces[::2], pieces[1::2], strict=True):
        if held and find_amounts(piece) and (find_amounts(held) or "but" in link or "so" in link):
            yield joint, held
            joint, held = link, piece
        else:
            held += link + piece
    yield joint, held


def read_amounts(clause: str, nouns: Collection[str] = ()) -> list[Reading]:
    """`nouns` are the units and terms that are asked about: "a glass" is an amount only if glasses are."""
    text = _in_digits(re.sub(r"(?<=\d)-(?=[a-z])", " ", clause.lower().replace("’", "'")), nouns)
    found: list[Reading] = []
    for joint, part in _parts(_DENIED.sub("", text)):
        own: dict[str, Reading] = {}
        for start, amount in find_amounts(part):
            last = found[-1] if found else None
            is_word = amount.unit and not (is_money(amount.unit) or is_measure(amount.unit) or amount.unit in nouns)
            if is_word and not re.match(r"\S+ (?:more )?\w+s\b", part[start:]):  # "45 tesco" counts no tescos
                amount = replace(amount, unit="")
            if last and last.amount.unit == "km" and not amount.unit and re.match(r"[\d.]+k\b", part[start:]):
                amount = Amount(amount.value / 1000, "km")
            if last and not amount.unit and subject_terms(part) <= subject_terms(last.text):
                amount = replace(amount, unit=last.amount.unit)
            role = _role(part, start, amount, nouns)
            if last and role == Role.PLAIN and "but" not in joint:
                role = last.role
            if (first := own.get(family(amount.unit))) and not corrects(part):
                amount, role = first.amount, Role.UNCLEAR if first.role in (Role.DONE, Role.PLAIN) else first.role
            own[family(amount.unit)] = Reading(amount, role, part)
        # Beside an amount with a unit, a bare number is a size or a count.
        found += [each for unit, each in own.items() if unit or not (MONEY in own or own.keys() - {""} & {*nouns})]
    return found
