"""Recognises text whose layout matters: code, configuration, logs and tables."""

import re
from dataclasses import dataclass

_LINES_READ, _LINE_READ = 200, 300
_FENCE = re.compile(r"^[ \t]{0,8}(?P<fence>`{3,}|~{3,})[ \t]*(?P<language>[\w+#.-]*)[^`\n]*$", re.MULTILINE)
_CODE = re.compile(
    r"[{};]\s*$|^\s*[)\]}]|\w\([^()]*\)\s*:\s*$|[\w\]] ?(?:[-+:=!]?=|=>|->) ?[\w\"'\[{(/$.]|\w\.\w+\("
    r"|[a-z]\(\)|</\w+>|/>| --?[a-z][\w-]*"
    r"|^\s*(?:#!|#include|//|/\*|\$ |>>> |@\w+|\[[\w. -]+\]\s*$|(?:from [\w.]+ )?import [\w.]+|def \w|return\b|sudo )"
    r"|^\s*(?:SELECT|FROM|WHERE|INSERT|UPDATE|CREATE|JOIN|GROUP BY|ORDER BY|RUN|COPY|CMD|ENV|WORKDIR) "
    r"|^\s*\"[^\"]+\"\s*:|^\s*(?:- )?[a-z_][\w.-]*:(?: \S+)?\s*$|\|.*\||\t|^(?:[^,\s][^,]*,(?! )){2}"
    r"|^ {2,}(?![-*•]|\d+[.)])\S"
)
# One line has no others to outvote a chance match, so it needs plainer signs.
_CODE_LINE = re.compile(r"\) ?(?:\{|=>)|\w ?=+ ?[\w.]*[(\[{\"']|\w\.\w+\(|\bSELECT\b.+\bFROM\b|\b(?:def|func|fn) \w+\(")
_CODE_LINE_CUE = re.compile(r"[()=]|SELECT")  # every match holds one
_LOG_LINE = re.compile(
    r"^\W{0,2}(?:\d{4}[-/]\d\d[-/]\d\d|(?:[A-Z][a-z]{2} +\d\d? )?\d\d:\d\d:\d\d)|^\s+(?:at \S|File \")|^Traceback"
    r"|\b(?:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|FATAL|CRITICAL)\b|\blevel\"?[=:]|:\d+:(?:\d+:)? |\d\d:\d\d:\d\d"
)
# From the gravest to the mildest.
_TROUBLES = [
    re.compile(
        r"\b(?:ERROR|FATAL|CRITICAL|SEVERE|PANIC|FAILED|FAIL|ERR)\b|^Traceback|\b\w+(?:Error|Exception)(?::|$)"
        r"|(?i:\[(?:error|crit|emerg|alert|fatal)\]|\blevel\W{1,4}(?:error|fatal)"
        r"|\b(?:error|fatal|panic)(?:\[\w+\]| \w*\d+)?:"
        r"|segmentation fault|out of memory)"
    ),
    re.compile(
        r"(?<!\b0 )(?<!\bno )\b(?:errors?|exception|fail(?:ed|ure)s?|denied|refused|timed out|killed|abort\w*|cannot"
        r"|unable to)\b(?![=:] ?0\b)|\" 5\d\d ",
        re.IGNORECASE,
    ),
    re.compile(r"\bwarn(?:ing)?\b", re.IGNORECASE),
]
_BEFORE, _AFTER, _MAX_TRACE = 3, 3, 60  # lines
_MAX_ERRORS = 50

Span = tuple[int, int]


@dataclass(frozen=True)
class CodeBlock:
    outer: Span  # with its fences
    inner: Span
    language: str


def code_blocks(text: str) -> list[CodeBlock]:
    """The fenced ones. One that is never closed runs to the end."""
    blocks, opening = [], None
    for found in _FENCE.finditer(text):
        if opening is None:
            opening = found
        elif found["fence"].startswith(opening["fence"]) and not found["language"]:
            inner = opening.end() + 1, found.start()
            blocks.append(CodeBlock((opening.start(), found.end()), inner, opening["language"]))
            opening = None
    if opening:
        blocks.append(CodeBlock((opening.start(), len(text)), (opening.end() + 1, len(text)), opening["language"]))
    return blocks


def _sample(text: str) -> list[str]:
    lines = [line for line in text.splitlines() if line.strip()]
    return [line[:_LINE_READ] for line in lines[:: len(lines) // _LINES_READ + 1]]


def is_code(text: str) -> bool:
    """Logs and tables count too, and so does prose around a fenced block."""
    if text.isprintable() and not _CODE_LINE_CUE.search(text):  # one line of prose, as most messages are
        return False
    lines = _sample(text)
    signs = (bool(_CODE.search(line) or _LOG_LINE.search(line)) for line in lines)
    if len(lines) > 1 and ("```" in text or 2 * sum(signs) >= max(len(lines), 3)):
        return True
    return len(lines) <= 2 and any(map(_CODE_LINE.search, lines))


def is_log(text: str) -> bool:
    """The output of a build has no times or levels, and is known by its errors."""
    lines = _sample(text)
    return len(lines) > 2 and (
        3 * sum(bool(_LOG_LINE.search(line)) for line in lines) >= len(lines)
        or any(_TROUBLES[0].search(line[:_LINE_READ]) for line in text.splitlines())
    )


def fenced(text: str, language: str = "") -> str:
    """The fence is longer than any run of backticks in the text, so that nothing in it can close the fence."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def errors_in(log: str) -> list[Span]:
    """The gravest kind of line that the log has, each with its surroundings and its stack trace, in order.

    Lines that differ only in their numbers are one error, which is given where it first comes.
    """
    lines = log.splitlines(keepends=True)
    starts = [0]
    for line in lines:
        starts.append(starts[-1] + len(line))
    found: dict[str, int] = {}
    for trouble in _TROUBLES:
        for number, line in enumerate(lines):
            if trouble.search(line[:_LINE_READ].rstrip()):
                found.setdefault(re.sub(r"[\da-f-]*\d[\da-f-]*", "0", line[:_LINE_READ]), number)
        if found:
            break
    numbers = list(found.values())
    runs: list[list[int]] = []
    for number in numbers if len(numbers) <= _MAX_ERRORS else numbers[: _MAX_ERRORS - 10] + numbers[-10:]:
        last = number + 1
        while last < min(len(lines), number + _MAX_TRACE) and lines[last].startswith((" ", "\t", "Caused by")):
            last += 1
        first, last = max(number - _BEFORE, 0), min(last + _AFTER, len(lines))
        if runs and first <= runs[-1][1]:
            runs[-1][1] = max(last, runs[-1][1])
        else:
            runs.append([first, last])
    return [(starts[first], starts[last]) for first, last in runs]
