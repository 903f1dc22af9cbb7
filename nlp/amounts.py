"""Finds the amount that a sentence gives: a sum of money, or a number with its unit."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from nlp.english import MONTHS, NUMBERS, STOP_WORDS, WEEKDAYS
from nlp.terms import stem

MONEY = "money"  # in no stated currency
CURRENCIES = {
    symbol: names.split()
    for symbol, names in {
        "$": "dollar dollars buck bucks usd aud cad",
        "£": "pound pounds quid gbp",
        "€": "euro euros eur",
        "₹": "rupee rupees inr rs",
        "¥": "yen jpy",
        "R": "rand zar",
        "R$": "reais brl",
        "kr": "kr kronor kroner sek nok dkk",
        "CHF": "chf franc francs",
    }.items()
}
_MEASURES = {
    "km": "km kms kilometre kilometres kilometer kilometers",
    "miles": "mi mile miles",
    "kg": "kg kgs kilo kilos kilogram kilograms",
    "hours": "h hr hrs hour hours",
    "minutes": "min mins minute minutes",
    "litres": "l litre litres liter liters",
    "calories": "cal cals kcal calorie calories",
}
_UNITS = {name: unit for unit, names in _MEASURES.items() for name in names.split()} | {
    name: symbol for symbol, names in CURRENCIES.items() for name in (*names, symbol.lower())
}
_FACTORS = {("miles", "km"): Decimal("1.609344"), ("hours", "minutes"): Decimal(60)}
_NUMBER = re.compile(
    r"(?<![\w.,:/#-])(?P<sign>R\$|[$£€₹¥] ?|R|[Rr]s\.? ?)?"
    r"(?P<whole>\d{1,3}(?:,\d{3}){1,2}|\d{1,10})(?:[.,](?P<fraction>\d{1,2}))?(?!\d|[:/.,-]\d)"
    r"(?P<thousand>k\b)?(?P<gap> ?)(?P<word>[$£€₹¥%]|[^\W\d]{1,32})?(?: (?P<next>[^\W\d]{1,32}))?"
)
_CALENDAR = {*MONTHS, *(month[:3] for month in MONTHS), "sept"}
_NO_AMOUNT = _CALENDAR | {"am", "pm", "st", "nd", "rd", "th", "o", "oclock", "%", "percent"}
_NO_UNIT = STOP_WORDS | {*WEEKDAYS, "today", "yesterday", "tonight", "last", "lol", "ish", "total", "tho", "btw"}
_SPENDING = re.compile(r"\b(?:spen[dt]|paid|pay|costs?|charged|bill|came to|budget|bought|price)", re.IGNORECASE)
_MOVING = re.compile(r"\b(?:r[au]n|running|jog|walk|rode|ride|cycl|hike|swam|swim|row|parkrun|easy|tempo)", re.I)
_SPELLED = re.compile(rf"\b(half an?|an?|another|{'|'.join(NUMBERS)}) (?=(?:more )?([a-z]+))", re.IGNORECASE)
_RATE = re.compile(r"(?:\b(?:an?|per|each|every) |/ ?)(day|night|week|wk|month|mo|year)\b|\b(daily|weekly|monthly)\b")
_PERIODS = {"night": "day", "daily": "day", "wk": "week", "weekly": "week", "mo": "month", "monthly": "month"}
_WORD_BEFORE = re.compile(r"(\w+)\W*$")


@dataclass(frozen=True)
class Amount:
    value: Decimal
    unit: str  # a currency's symbol, MONEY, a measure such as "km", any other counted noun, or "" if none is given


def is_money(unit: str) -> bool:
    return unit == MONEY or unit in CURRENCIES


def unit_named(word: str) -> str:
    return _UNITS.get(word.lower()) or stem(word.lower())


def is_measure(unit: str) -> bool:
    return unit in _MEASURES


def family(unit: str) -> str:
    return MONEY if is_money(unit) else unit


def converted(amount: Amount, unit: str) -> Amount:
    """Unchanged, unless both units measure the same thing."""
    if factor := _FACTORS.get((amount.unit, unit)):
        return Amount(amount.value * factor, unit)
    return Amount(amount.value / factor, unit) if (factor := _FACTORS.get((unit, amount.unit))) else amount


def _is_distance(text: str, word: str) -> bool:
    return bool(_MOVING.search(text)) and word != "steps"


def _read(found: re.Match[str]) -> tuple[int, Amount] | None:
    """The amount, with a rank for how surely it is the one that the sentence is about."""
    text, word = found.string, (found["word"] or "").lower()
    word = (found["next"] or word).lower() if word in ("more", "extra") else word
    before = _WORD_BEFORE.search(text[max(found.start() - 20, 0) : found.start()].lower())
    value = Decimal(f"{found['whole'].replace(',', '')}.{found['fraction'] or 0}")
    if found["thousand"] and not found["sign"] and word not in _UNITS and value < 300 and _is_distance(text, word):
        return 3, Amount(value, "km")
    value *= 1000 if found["thousand"] else 1
    if found["sign"]:
        return 4, Amount(value, _UNITS[found["sign"].strip(". ").lower()])
    if (unit := _UNITS.get(word)) and found["next"] != "ago":
        return 4 if is_money(unit) else 2 if unit == "minutes" else 3, Amount(value, unit)
    may_be_time = "," not in found["whole"] and (value <= 31 or 1900 <= value < 2100) and not found["fraction"]
    is_date = may_be_time and before and (before[1] in _CALENDAR or before[1] in ("at", "in", "since"))
    if is_date or word in _NO_AMOUNT or found["next"] == "ago" or (word and not found["gap"]):
        return None
    is_counted = bool(word) and word not in _NO_UNIT
    if len(found["fraction"] or "") == 2 or (_SPENDING.search(text) and not (is_counted and word.endswith("s"))):
        return 3, Amount(value, MONEY)
    return (1, Amount(value, unit_named(word)[:32])) if is_counted else (0, Amount(value, ""))


def find_amounts(text: str, nouns: Collection[str] = ()) -> list[tuple[int, Amount]]:
    """Every one, with where it starts. `nouns` are the units asked about: "a glass" is an amount if glasses are."""
    text, found = re.sub(r"(?<=\d)-(?=[a-z])", " ", text), []
    position = 0
    while match := _NUMBER.search(text, position):
        position = match.end("whole")  # the words after a number may open the next one
        if read := _read(match):
            amount = read[1]
            is_unit = is_money(amount.unit) or is_measure(amount.unit) or amount.unit in nouns
            counts = re.match(r"\S+ (?:more |extra )?\w+s\b", text[match.start() :])  # "45 tesco" counts no tescos
            found.append((match.start(), amount if is_unit or counts else Amount(amount.value, "")))
    for match in _SPELLED.finditer(text):
        number, unit = match[1].lower(), unit_named(match[2])
        is_rate = number in ("a", "an") and re.search(r"\d\S* (?:\w+ )?$", text[: match.start()][-30:])
        if number in NUMBERS and (unit in nouns or is_money(unit) or is_measure(unit)):
            found.append((match.start(), Amount(Decimal(NUMBERS[number]), unit)))
        elif (unit in nouns or unit == "hours") and not (is_rate or is_money(unit)):
            found.append((match.start(), Amount(Decimal("0.5" if number.startswith("half") else 1), unit)))
    return sorted(found, key=lambda each: each[0])


def find_amount(text: str) -> Amount | None:
    """Of several numbers, money goes before a measure, and that before a count. Dates and times are no amounts."""
    found = [each for match in _NUMBER.finditer(text) if (each := _read(match))]
    return max(found, key=lambda each: each[0])[1] if found else None


def recurrence(text: str) -> str:
    """ "day", "week", "month" or "year", for what starts afresh so often."""
    found = _RATE.search(text.lower())
    period = found[1] or found[2] if found else ""
    return _PERIODS.get(period, period)
