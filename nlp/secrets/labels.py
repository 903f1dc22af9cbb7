"""Finds the words that name a secret, such as "wifi password", in a stored text or in a request."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    PASSWORD = "password"
    PIN = "pin"
    CODE = "code"
    KEY = "key"
    CARD = "card"
    ACCOUNT = "account"
    PHRASE = "phrase"


def _with_one_typo(word: str) -> str:
    """A pattern for the word with one letter after the first missing, wrong, added or swapped."""
    splits = [(word[:at], word[at:]) for at in range(1, len(word))]
    return "|".join(f"{a}(?:[a-z]?{b[1:]}|[a-z]{b}|{b[1:2]}{b[0]}{b[2:]})" for a, b in splits)


_NUMBER = r"(?:numbers?|no\b\.?|nr\b\.?|#)"
# The first that matches wins. A vague name usually means something else, and counts only beside a value like a secret.
_NAMES = (
    (Kind.PHRASE, False, r"(?:recovery|seed|mnemonic|backup|wallet) (?:phrases?|words|seed)"),
    (Kind.PASSWORD, False, r"pass[ -]?(?:word|phrase|code)s?|passwd|pwd?|(?:wi-?fi|wpa2?|network) key|secret word"),
    (Kind.PASSWORD, False, rf"(?:{_with_one_typo('password')})s?"),
    (Kind.PASSWORD, False, r"passwort|kennwort|contraseña|mot de passe|wachtwoord|senha|hasło|security answer"),
    (Kind.PIN, False, rf"pins?(?:[ -]?codes?| {_NUMBER}|(?! (?:an?|the|this|that|it|my)\b))|puk|geheimzahl"),
    (Kind.KEY, False, r"(?:api|secret|access|private|ssh|licen[cs]e|product|recovery|encryption)[ _-]?keys?"),
    (Kind.KEY, False, r"(?:api|access|auth|bearer|refresh)[ _-]?tokens?|(?:client|app|api|webhook)[ _-]?secret"),
    (Kind.CARD, False, rf"card (?:{_NUMBER}|details)|cv[vc]2?"),
    (Kind.ACCOUNT, False, rf"(?:account|acct|routing|security|insurance|passport|licen[cs]e|tax|id) {_NUMBER}"),
    (Kind.ACCOUNT, False, rf"(?:acc|a/c|ni|nhs|medicare|social) {_NUMBER}"),
    (Kind.ACCOUNT, False, r"iban|ssn|sort code|(?:bank|account) details|kontonummer"),
    (Kind.CODE, True, r"(?:key|door|tür)?codes?|combinations?|combo|código|keypad"),
    (Kind.CODE, True, r"(?:open|unlock|disarm)(?:s|ed) with"),
    (Kind.KEY, True, r"keys?|tokens?|secret"),
    (Kind.PASSWORD, True, r"log-?in|credentials|pass"),
    (Kind.CARD, True, r"card|visa|mastercard|amex"),
    (Kind.ACCOUNT, True, r"account|acct?|a/c"),
)
_LABEL = re.compile(
    "(?<![^\\W_])(?:" + "|".join(f"({pattern})" for *_, pattern in _NAMES) + r")(?![^\W_])", re.IGNORECASE
)
FUNCTION_WORDS = frozenset(
    """a about after again all also always am an and any are as at be because been before being both but by can
    could did do does don't for from get give had has have he her here him his how i i'm i've if in into is isn't it
    it's its just let's may me might mine must my need never no not now of on one or our out please remember remind
    save send she should show since so some still tell than that that's the their them then there these they this
    those though to too until up us use very was wasn't we were what what's whats when where which while who whose why
    will with would you your das der die ist mein meine von für wie el la le es est mi mon de du""".split()
)
_NO_SUBJECT = frozenset(
    "new old current latest actual correct right today number digit note forgot open unlock enter".split()
)
_SYNONYMS = dict.fromkeys(("wlan", "wireless", "internet", "network"), "wifi") | {"banking": "bank", "mail": "email"}
_WORD = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*")
_BEFORE = re.compile(r"(?:[^\W_]+(?:['’-][^\W_]+)*[ _*-]+){1,3}$")
_AFTER = re.compile(
    r"[*_]*(?: (?:that )?(?:i|we) use)?(?: (?:to (?:get in(?:to)?|get through|open|unlock|enter|disarm)"
    r"|for|to|of|on|at|für|de|du|del) "
    r"(?:(?:the|my|our|your|his|her|their) )?"
    r"(?:(?!(?:is|was|ist|are|and|to|for|at|on|from|has|changed|will)\b)"
    r"[^\W\d_]+(?:['’.@-][^\W_]+)*(?![\w@#$%]) ?){1,5}(?<! )"
    r"| \([^()\n]{1,40}\))*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Label:
    kind: Kind
    is_vague: bool
    subject: frozenset[str]  # what it is the secret of
    start: int
    end: int
    qualified_end: int  # after "for the front door"


def subject_words(text: str) -> frozenset[str]:
    words = (word.replace("’", "'") for word in _WORD.findall(text.lower()))
    bare = (word.removesuffix("'s").replace("-", "") for word in words if word not in FUNCTION_WORDS)
    stems = (word.removesuffix("s") if len(word) > 3 else word for word in bare)
    return frozenset(_SYNONYMS.get(stem, stem) for stem in stems) - _NO_SUBJECT


def _words_before(text: str, end: int) -> str:
    """Back to the nearest word such as "the"."""
    found = _BEFORE.search(text, max(end - 60, 0), end)
    words = _WORD.findall(found[0]) if found else []
    stops = [n for n, word in enumerate(words) if word.lower().replace("’", "'") in FUNCTION_WORDS]
    return " ".join(words[stops[-1] + 1 :] if stops else words)


def find_labels(text: str) -> Iterator[Label]:
    for found in _LABEL.finditer(text):
        kind, is_vague, _ = _NAMES[(found.lastindex or 1) - 1]
        after = _AFTER.match(text, found.end(), found.end() + 150)
        assert after is not None  # it may be empty
        # "Passport number" and "wifi key" carry their subject inside the name.
        own = subject_words(found[0]) & {"passport", "wifi", "routing", "sort", "cvv", "cvc", "ssh", "door", "visa"}
        subject = subject_words(f"{_words_before(text, found.start())} {after[0]}") | own
        yield Label(kind, is_vague, subject, found.start(), found.end(), after.end())
