"""Finds the secrets in a text: by their format, or by the words that name them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nlp.secrets.labels import FUNCTION_WORDS, Kind, Label, find_labels, subject_words

Span = tuple[int, int]

_FORMATS = (
    (Kind.KEY, r"-----BEGIN [A-Z ]*PRIVATE KEY-----(.+?)(?:-----END|\Z)"),
    (
        Kind.KEY,
        r"\b((?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|whsec_|AIza)(?=[\w-]{0,200}\d)[\w-]{12,})",
    ),
    (Kind.KEY, r"(?<![\w-])(r[ko]_(?=[\w-]{0,42}[A-Z])[\w-]{43})(?![\w-])"),  # Recollect's own
    (Kind.KEY, r"\b(A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})"),
    (Kind.KEY, r"\bBearer ((?=[\w.~+/-]{0,200}\d)[\w.~+/=-]{16,})"),
    (Kind.PASSWORD, r"://[^\s:/@]*:(?![$<{\[])([^\s/\"]{1,200})@"),
    (Kind.ACCOUNT, r"\b([A-Z]{2}\d\d(?: ?[A-Z0-9]{4})(?: ?\d{4}){2,6}(?: ?\d{1,3})?|\d{3}-\d\d-\d{4})\b"),
    (Kind.ACCOUNT, r"\b([A-Z]{2}(?: \d\d){3} [A-D]|[A-Z]{2}\d{6}[A-D])\b"),  # UK National Insurance
    (Kind.CARD, r"(?<![\w.-])([3-6]\d{3}(?:[ -]?\d{4}){3}|3\d{3}[ -]?\d{6}[ -]?\d{5})(?![\w-])"),
)
_COMPILED = [(kind, re.compile(pattern, re.DOTALL)) for kind, pattern in _FORMATS]
_CONNECTOR = re.compile(
    r"[\"'*_]*(?:,[^,.?!\n]{1,40},)?(?:\s*(?:[:=|→]+>?(?:\*\*(?=\s))?|\s[-–—]\s)|['’]s\b"
    r"|\s+(?:(?:has been|is|was|got) )?(?:changed|set|reset|updated) to\b"
    r"|\s+(?:is|was|are|will be|should be|ist|lautet|es|est|é)\b)"
    r"(?:,? (?:now|still|actually|just|currently|simply|probably|jetzt)\b,?)*:?\s*",
    re.IGNORECASE,
)
_CHANGED = re.compile(r"\b(?:changed|set|reset|updated)\b[^.?!\n]{0,40}$", re.IGNORECASE)
_CHANGED_TO = re.compile(r"(?: (?:for|on|of|at) [^.?!\n]{1,40}?)? (?:to|from) ")
_FURTHER = re.compile(r"[\"”'`]?(?:,|,? (?:and|or|to)|,? \(?(?:was|not|previously|instead of)) +([^\s,()]{1,100})")
_PURPOSE = re.compile(r" (?:for|at|on) ([^.,;\n]{1,40})")
_GENERIC = re.compile(r"\b(?:an?|any|every|each)(?: \w+){0,2} $", re.IGNORECASE)
_TERSE = re.compile(r"(?:^|[\n:,)] ?)(?:(?!(?:the|an?|my|our|your) )[\w-]+ ){0,2}$", re.IGNORECASE)
_LAST_WORD = re.compile(r" ([^\W\d]{5,})(?:[.,;]|$)", re.MULTILINE)
_QUANTITY = re.compile(r" (?:lines|characters|chars|digits|bytes|words|years|days|percent)\b")
_NUMBERED = re.compile(r"\b(?:port|line|error|room|version|page) $", re.IGNORECASE)
_USER_AND_PASSWORD = re.compile(r"\S{1,100} (?:/|with) (\S{4,100})")
_QUOTED = re.compile(r"(?:\*\*|[\"“„‘'`«])(\S[^\n]{0,200}?)(?:\*\*|[\"”“’'`»])(?!\w)")
_WORDS = re.compile(r"\S{1,500}(?: \S{1,100}){0,7}")
_DIGITS = re.compile(r"[#*]?(?:[A-Z]{1,2} ?)?\d+(?:(?:,? (?:left|right),?)?[ -]\d+)*[A-Z#*]?(?![\w/:%]|[.,]\d)")
_DIGIT = "(?:zero|oh|one|two|three|four|five|six|seven|eight|nine)"
_SPELLED = re.compile(rf"{_DIGIT}(?:[ ,-]+{_DIGIT}){{2,}}\b", re.IGNORECASE)
_PHRASE = re.compile(r"(?:(?:\d{1,2}[.)] ?)?[a-zA-Z]{3,8}\b[\s,-]*){6,25}")
_TOKEN = re.compile(r"\d+(?:[ -]\d+)+(?!\w)|[^\s\"“”`(),;=|]{1,500}")
_SENTENCE_END = re.compile(r"[.?!](?:\s|$)|\n")
_LIST = re.compile(r"(?:\s*[-*,;]?\s*[^\W\d][\w' -]{0,30}(?::| [-–=]) +\S+)+")
_ITEM = re.compile(r"([^\W\d][\w' -]{0,30})(?::| [-–=]) +(\S+)")
_TRAILING = ".,;:?)\"'”’`"
_DATE = re.compile(r"(?:19|20)\d\d(?:-\d\d-\d\d\S*)?")
_HARMLESS = re.compile(
    r"mem_\w+|\[.*|[$£€<{%].*|https?:.*|[\w.]+[(\[].*|\S+@\S+\.[a-z]+|\d+(?:st|nd|rd|th|[ap]m|k|[kmg]b|ms|-[a-z]+)"
    r"|(?:sha|md|aes|rsa|utf|base|argon|pbkdf|oauth|wpa|ipv|ed|[hr]s|python|gpio)-?\d+\w{0,2}|1password|\d+[:./]\d+\S*"
    r"|(?:self|os|settings|request|process|config|env|args|form|user)\.\S+",
    re.IGNORECASE,
)
# What is said about a password, or stands for it in source code, rather than what it is.
_STATES = frozenset(
    """wrong weak strong short long secure insecure safe unsafe same different correct incorrect invalid valid
    empty blank missing hard easy simple good bad fine ok okay old new secret private unknown lost gone kept
    written hidden stuck sent set reset due under behind inside somewhere something nothing only really
    quite pretty rather usually often already longer shorter optional mandatory necessary important case
    case-sensitive required expired changed stored saved printed hashed encrypted needed working str string
    none null true false password text like manager managers policy field hashing rules strength security
    protected please problem nicht zu falsch""".split()
)
_LOCKS = subject_words(
    "door gate alarm safe lock padlock locker garage entry access security keypad lockbox keybox box building shed "
    "unlock backup recovery verification secret wifi voicemail"
)
_PRECEDING = re.compile(r"(?<!\S)(\S+) (?:is|was|as|for) (?:[^\W\d]\S* ){0,4}$")
_OTHER_CODES = subject_words(
    "status error exit zip post postal area country source dial dialling http "
    "discount promo coupon response colour color"
)
_OTHER_KEYS = subject_words("primary foreign public cache sort partition")
_LINE_PREFIX = re.compile(r"\W*(?:mem_\w+\] )?(?:\([^()\n]*\) ?)*(?:(?:user|assistant): )?", re.IGNORECASE)
_ANSWER = re.compile(r"(?:(?:sure|yes|oh|ok|okay)\W+)?(?:(?:it|that)(?:['’]s| is| was):? )?", re.IGNORECASE)
_CITATIONS = re.compile(r"(?:\W+mem_\w+)*\W*")
_TABLE = re.compile(r"^(?=.*\|)(.*)\n[ |:]*-[ |:-]*\n((?:(?=.*\|).*\n?)+)", re.MULTILINE)
_ROW = re.compile(r"\S.*")
_CELL = re.compile(r"(?:\\.|[^|\\\n])+")
_WIFI = re.compile(r"\bwi-?fi(?::| is) +(\S{1,100})", re.IGNORECASE)


@dataclass(frozen=True)
class Secret:
    kind: Kind
    value: str
    start: int
    subject: frozenset[str]  # from its name: "front door"
    context: frozenset[str]  # the words before it, for when its name says nothing

    @property
    def end(self) -> int:
        return self.start + len(self.value)


def _looks_random(token: str, shortest: int = 5) -> bool:
    if len(token) < shortest or _HARMLESS.fullmatch(token) or _DATE.fullmatch(token):
        return False
    return any(map(str.isdigit, token)) or bool(re.search(r"\w[!@#$%^&*+]+\w", token))


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _password_at(text: str, at: int) -> Span | None:
    """One word, or several up to the end of the clause."""
    found = _WORDS.match(text, at)
    words = found[0].split(" ") if found else [""]
    first = words[0].rstrip(_TRAILING)
    if len(first) < 3 or _HARMLESS.fullmatch(first) or first.lower() in FUNCTION_WORDS:
        return None
    taken = words[:1]
    for word in words[1:]:
        if (
            taken[-1][-1] in f"{_TRAILING}!"
            or word.rstrip(_TRAILING).lower() in FUNCTION_WORDS
            or not word[0].isalnum()
        ):
            break
        taken.append(word)
    goes_on = len(taken) < len(words) and taken[-1][-1].isalpha()
    is_verb = first.isalpha() and first.endswith(("ed", "ing", "ly")) and goes_on  # "is taped to the router"
    if (first.lower() in _STATES or is_verb) and len(taken) < 4:
        return None
    if first.isdigit() and taken[1:2] and taken[1].startswith(("char", "digit", "letter")):
        return None
    value = first if _looks_random(first) and not first.isdigit() else " ".join(taken).rstrip(_TRAILING)
    return at, at + len(value)


def _value_at(text: str, at: int, label: Label) -> Span | None:
    """The value that a name has introduced, as in "the PIN is"."""
    if quoted := _QUOTED.match(text, at):
        is_value = _fits(quoted[1], label) if label.is_vague else not _HARMLESS.fullmatch(quoted[1])
        return quoted.span(1) if is_value else None
    if label.kind == Kind.PHRASE:
        found = _PHRASE.match(text, at)
        return (at, at + len(found[0].rstrip(" \n,-"))) if found else None
    is_worded = label.kind == Kind.PASSWORD or (label.kind == Kind.CODE and label.subject & _LOCKS)
    if label.kind not in (Kind.PASSWORD, Kind.KEY) and (found := _DIGITS.match(text, at) or _SPELLED.match(text, at)):
        shortest = 8 if label.is_vague and label.kind != Kind.CODE else 3
        return found.span() if len(found[0]) >= shortest and not _QUANTITY.match(text, found.end()) else None
    if label.is_vague and label.kind == Kind.PASSWORD and (found := _USER_AND_PASSWORD.match(text, at)):
        return _password_at(text, found.start(1))
    # "A strong password is essential", but not "I set a new password: ...".
    is_generic = text.endswith(" is ", 0, at) and _GENERIC.search(text, max(label.start - 40, 0), label.start)
    if is_worded and not is_generic and not (label.is_vague and label.kind == Kind.PASSWORD):
        return _password_at(text, at)
    token = found[0].rstrip(_TRAILING) if (found := _TOKEN.match(text, at)) else ""
    is_long_key = label.kind == Kind.KEY and not label.is_vague and len(token) >= 12 and not _HARMLESS.fullmatch(token)
    return (at, at + len(token)) if is_long_key or _fits(token, label) else None


def _fits(token: str, label: Label) -> bool:
    """Whether a token near a name can be its value."""
    if label.kind in (Kind.CARD, Kind.ACCOUNT):
        shortest = 3 if label.subject & {"cvv", "cvc"} else 8 if label.is_vague else 6
        return sum(map(str.isdigit, token)) >= shortest and _looks_random(token, shortest)
    if label.kind == Kind.KEY:
        return _looks_random(token, 10 if label.is_vague else 8)
    if label.kind == Kind.CODE and label.subject & _LOCKS:
        return _looks_random(token, 3)
    return _looks_random(token, 6 if label.is_vague and label.kind == Kind.PASSWORD else 4)


def _introduced(text: str, label: Label) -> Span | None:
    connectors = [_CONNECTOR.match(text, label.qualified_end)]
    if _CHANGED.search(text, max(label.start - 60, 0), label.start):
        connectors.append(_CHANGED_TO.match(text, label.end))
    for connector in filter(None, connectors):
        if span := _value_at(text, connector.end(), label):
            return span
    is_terse = label.kind == Kind.PASSWORD and _TERSE.search(text[max(label.start - 60, 0) : label.start])
    if is_terse and not label.is_vague and _LAST_WORD.match(text, label.end):  # "username ada, password tigerlily"
        return _password_at(text, label.end + 1)
    is_bare = label.kind == Kind.PHRASE or _QUOTED.match(text, label.qualified_end + 1)
    return (
        _value_at(text, label.qualified_end + 1, label)
        if is_bare and text.startswith(" ", label.qualified_end)
        else None
    )


def _nearby(text: str, label: Label, start: int, end: int) -> Iterator[Span]:
    """Tokens like a secret in the same sentence: "use hunter2 as the password", "PIN 4821"."""
    if label.is_vague and not (label.kind == Kind.CODE and label.subject & _LOCKS):
        start, end = label.qualified_end, min(end, label.qualified_end + 2)  # only the very next
    for found in _TOKEN.finditer(text, start, end + 200):
        token = found[0].rstrip(_TRAILING)
        if found.start() >= end:
            break
        is_numbered = _NUMBERED.search(text, max(found.start() - 10, 0), found.start())
        if _fits(token, label) and not is_numbered and not found.start() <= label.start < found.end():
            yield found.start(), found.start() + len(token)


def _answered(text: str, label: Label) -> Span | None:
    """A line that is only a value, after one that asks for it or is its heading."""
    line_end = text.find("\n", label.end, label.qualified_end + 40)
    if line_end < 0 or ((rest := text[label.qualified_end : line_end].strip(" .:*")) and "?" not in rest):
        return None
    at = line_end
    for pattern in (_LINE_PREFIX, _ANSWER):
        at = found.end() if (found := pattern.match(text, at)) else at
    span = _value_at(text, at, label)
    if span is None or not _CITATIONS.fullmatch(text[span[1] : span[1] + 200].partition("\n")[0]):
        return None
    value = text[slice(*span)]
    return span if _looks_random(value, 4) or value.islower() or text[at - 3 : at].endswith("s ") else None


def _with_further(text: str, label: Label, span: Span) -> Iterator[Span]:
    """The values that follow in a list, or that it replaced."""
    yield span
    while (found := _FURTHER.match(text, span[1])) and (value := found[1].rstrip(_TRAILING)):
        is_new_value = label.kind == Kind.PASSWORD and text.endswith(" from ", 0, span[0])
        if not (is_new_value or _fits(value, label)):
            return
        span = found.start(1), found.start(1) + len(value)
        yield span


def _context(text: str, start: int) -> frozenset[str]:
    line = text[max(start - 150, 0) : start].rpartition("\n")[2]
    prefix = _LINE_PREFIX.match(line)
    return subject_words(line[prefix.end() if prefix else 0 :])


def _by_labels(text: str) -> Iterator[Secret]:
    labels = [
        label
        for label in find_labels(text)
        if not (label.is_vague and label.subject & (_OTHER_CODES if label.kind == Kind.CODE else _OTHER_KEYS))
    ]
    unexplained, list_end = [], 0
    for label in labels:
        is_heading = text[label.end - 1] == "s" and not label.is_vague and text.startswith((":", "\n"), label.end)
        if is_heading and label.start >= list_end and (listed := _LIST.match(text, label.end + 1, label.end + 3000)):
            list_end = listed.end()
            for item in _ITEM.finditer(text, *listed.span()):
                yield Secret(label.kind, item[2].rstrip(_TRAILING), item.start(2), subject_words(item[1]), frozenset())
        elif span := _introduced(text, label) or _answered(text, label):
            trailing = _PURPOSE.match(text, span[1])
            context = subject_words(trailing[1]) if trailing else _context(text, label.start)
            for first, last in _with_further(text, label, span):
                yield Secret(label.kind, text[first:last], first, label.subject, context)
        else:
            unexplained.append(label)
    # What follows a name is claimed before what precedes one, and by the nearest name first.
    for looks_back in (False, True):
        for label in unexplained if looks_back else reversed(unexplained):
            ended = _SENTENCE_END.search(text, label.end, label.end + 120)
            start, end = label.end, ended.start() if ended else label.end + 120
            if looks_back:
                before = _PRECEDING.search(text, max(label.start - 100, 0), label.start)
                start, end = before.span(1) if before else (0, 0)
            for first, last in _nearby(text, label, start, end):
                yield Secret(label.kind, text[first:last], first, label.subject, _context(text, label.start))


def _in_tables(text: str) -> Iterator[Secret]:
    """The cells of a Markdown table's column whose heading names a secret."""
    for table in _TABLE.finditer(text) if "|" in text else ():
        headings = [next(find_labels(cell), None) for cell in _CELL.findall(table[1].strip())]
        for row in _ROW.finditer(text, *table.span(2)):
            cells = list(_CELL.finditer(text, *row.span()))
            for cell, label in zip(cells, headings, strict=False):
                value = cell[0].strip(" `")
                if label and (_fits(value, label) if label.is_vague else len(value) > 2):
                    subject = label.subject | subject_words("" if cell is cells[0] else cells[0][0])
                    yield Secret(label.kind, value, text.index(value, cell.start()), subject, frozenset())


def find_by_format(text: str) -> Iterator[Secret]:
    for kind, pattern in _COMPILED:
        for found in pattern.finditer(text):
            if kind != Kind.CARD or _passes_luhn(found[1]):
                yield Secret(kind, found[1], found.start(1), frozenset(), _context(text, found.start(1)))
    for found in _WIFI.finditer(text):
        if _looks_random(value := found[1].rstrip(_TRAILING), 8):
            yield Secret(Kind.PASSWORD, value, found.start(1), frozenset({"wifi"}), frozenset())


def find_secrets(text: str) -> list[Secret]:
    """In order of position. Of two that start together, the longer gives the extent and the first the name."""
    found: dict[int, Secret] = {}
    for secret in (*_in_tables(text), *_by_labels(text), *find_by_format(text)):
        first = found.setdefault(secret.start, secret)
        if secret.end > first.end:
            found[secret.start] = Secret(first.kind, secret.value, first.start, first.subject, first.context)
    return [found[start] for start in sorted(found) if found[start].value.strip("|-: ")]
