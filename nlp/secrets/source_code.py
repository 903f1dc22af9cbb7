"""Tells a secret from the hashes, paths and source code that stand near a word such as "password"."""

import re

from nlp.secrets.detector import Secret

HASH = re.compile(r"(?:\w+[:-])?[0-9a-f]{7,}|[0-9a-f-]{36}|sha\d+[:-]\S+")
IDENTIFIER = re.compile(r"[A-Za-z]*(?:[_.][A-Za-z]+\d{0,3})+|[A-Z]?[a-z]+(?:[A-Z][a-z]+\d{0,2})+")
FIELD_NAME = re.compile(r"(?:[a-z]+_)?password[12]?|api_?key", re.IGNORECASE)
CODE = re.compile(
    r"[$%<{\[(*-].*|\W+"  # placeholders and options
    r"|(?:~|\.{0,2})/[\w./-]+|[\w./-]+\.[a-z]{1,5}(?::\d+)*|[a-z_.-]+(?:/[a-z0-9_.-]+)+"  # paths
    r"|[A-Za-z_][\w.]*[(\[<].*|[a-z]+\d?_[a-z_]+(?:\.\w+)+|[A-Z][A-Z\d]*(?:_[A-Z\d]+)+|`?None|bytes"  # expressions
    r"|[A-Z]+-\d+|#\d+|v?\d+(?:\.\d+)+"  # tickets and versions
)

_HEX_KEY = 32  # characters, as many services' keys have; a commit id has fewer or more
_LIKE_A_PASSWORD = re.compile(r"(?=.*[A-Za-z])(?=.*[\d!@#])[^\W_](?:[^\W_]|[!@#$%^&*+/-]){5,}|(?=.*[A-Z])[\w+/-]{24,}")
_WORDS_AND_DIGITS = re.compile(r"[A-Za-z]+(?<!Base|UInt)(?<!Int)\d{2,}")
# For the text before a value.
_ASSIGNED = re.compile(r"(?:[:=]>?|\b(?:is|was|to|Bearer))\s*[\"'`*]*$")
_LITERAL = re.compile(r"(?:[\"']|\b[A-Z][A-Z\d_]*(?:=|: )|--[\w-]+=)$")
_SETTING = re.compile(r"(?:\w=|: |\bis |password to )$")
_OF_A_MAP = re.compile(r"(?<![\w-])(?<!api )(?<!secret )(?<!access )key[\"']?\s*[:=]\s*[\"'{]?$", re.IGNORECASE)


def is_code(text: str, secret: Secret) -> bool:
    value, before = secret.value, text[max(secret.start - 100, 0) : secret.start]
    if CODE.fullmatch(value) or (_OF_A_MAP.search(before) and not HASH.fullmatch(value) and value.islower()):
        return True
    if not _ASSIGNED.search(before):
        is_a_hash = HASH.fullmatch(value) and len(value) != _HEX_KEY
        is_a_name = IDENTIFIER.fullmatch(value) or FIELD_NAME.fullmatch(value) or text.startswith("=", secret.end)
        return bool(is_a_hash or is_a_name or not _LIKE_A_PASSWORD.fullmatch(value))
    if _LITERAL.search(before):
        return False
    if _WORDS_AND_DIGITS.fullmatch(value) and before.endswith((": ", " is ")):  # a name in code seldom ends so
        return False
    is_argument = before.endswith("=") and text.startswith((",", ")"), secret.end)
    if IDENTIFIER.fullmatch(value) or (" " in value and "(" in value) or (is_argument and value.isdigit()):
        return True
    if re.search(r"[^A-Za-z ]", value):
        return False
    is_prose = " " in value or value.endswith(("ed", "ing"))  # "the password is checked"
    return is_prose or is_argument or not _SETTING.search(before)
