"""WhatsApp's "Export chat": `10/03/2024, 12:00 - Kim: Hi` on Android, `[10/03/2024, 12:00:05] Kim: Hi` on iOS."""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import PurePosixPath

from memories.services import Draft
from transfer.readers import drafts, files, limits, omissions, vaults
from transfer.readers.context import ReadContext
from transfer.readers.stamps import CLOCK, NUMERIC_DATE, Stamps
from transfer.readers.transcripts import USER
from transfer.readers.types import BadFile

FORMAT = "whatsapp"

_MARK = "\u200e"  # iOS puts it before whatever the app wrote, in any language
_INVISIBLE = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_WORDS = r"[^\d\[\]\n:–-]{0,16}?"
_STAMP = rf"(?P<stamp>{NUMERIC_DATE}{_WORDS}{CLOCK}{_WORDS}|{CLOCK}{_WORDS}{NUMERIC_DATE})"
_STYLES = (re.compile(rf"{_STAMP}\s[-–]\s"), re.compile(rf"\[{_STAMP}\]\s"))
_OPENING_MARKS = re.compile(rf"^{_INVISIBLE.pattern}+|(?<=[\d\[]){_INVISIBLE.pattern}+")
_SENDER = re.compile(r"([^\n]{1,100}?):(?:[^\S\n]|$)", re.MULTILINE)
_LOG_LEVEL = re.compile(r"(?:\w+\.)?(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|CRITICAL|FATAL)\b")
_LINES_ABOVE = 3
_IN_FILE_NAME = re.compile(
    r"(?:WhatsApp[ -]Chat (?:with|mit|met|con|-)|(?:Chat|Conversa|Discussion) (?:d[eo] )?WhatsApp (?:con|com|avec)) "
)

_EDITED = re.compile(
    rf"\s*{_MARK}?<[^<>\n]{{0,40}} (?:edited|bearbeitet|editó|editad[ao]|modifié|modificato|bewerkt|изменено)\b"
    r"[^<>\n]{0,20}>$|\s*<Se editó [^<>\n]{0,20}>$"
)
_MEDIA = re.compile(
    r"<(?:[^\W\d]+(?: [^\W\d]+){1,4}|[^\x00-\x7f]+)>$"  # <Media omitted>
    r"|<[^<>:\n]{1,30}: [^<>\n]{1,200}\.\w{2,5}>$"  # <attached: 00000012-PHOTO.jpg>
    r"|\S+-WA\d+\.\w+ \([^()\n]+\)$|[^\n]{1,200}\.\w{2,5} \((?:file attached|Datei angehängt|archivo adjunto)\)$",
    re.MULTILINE,
)
# Android does not mark these.
_NOTICES = frozenset(
    "null|this message was deleted|you deleted this message|waiting for this message|missed voice call"
    "|missed video call|diese nachricht wurde gelöscht|du hast diese nachricht gelöscht|se eliminó este mensaje"
    "|eliminaste este mensaje|ce message a été supprimé|vous avez supprimé ce message|mensagem apagada"
    "|esta mensagem foi apagada|você apagou esta mensagem|questo messaggio è stato eliminato"
    "|hai eliminato questo messaggio|dit bericht is verwijderd|je hebt dit bericht verwijderd"
    "|данное сообщение удалено|вы удалили данное сообщение".split("|")
)


@dataclass(frozen=True)
class _Entry:
    line: int
    stamp: str
    sender: str  # empty for a line of the app's own
    text: str


def _opening(style: re.Pattern[str], line: str) -> re.Match[str] | None:
    return style.match(line if line.isascii() else _OPENING_MARKS.sub("", line[:80]) + line[80:])


def _style(head: str) -> re.Pattern[str] | None:
    """A file has one. A line in the other is a message that someone pasted into their own."""
    lines = islice(filter(str.strip, head.split("\n", 50)), _LINES_ABOVE + 1)
    return next((style for line in lines for style in _STYLES if _opening(style, line)), None)


def _entry(line: int, stamp: str, lines: list[str]) -> _Entry:
    text = drafts.as_text("".join(lines))
    sender = _SENDER.match(text)
    # An open quote is the app's: Kim changed the subject to "Trip: Oslo"
    if not sender or sum(map(sender[1].count, '"“”„«»')) % 2:
        return _Entry(line, stamp, "", text)
    return _Entry(line, stamp, drafts.as_name(_INVISIBLE.sub("", sender[1]).lstrip("~"), 100), text[sender.end() :])


def _entries(style: re.Pattern[str], lines: Iterable[str]) -> Iterator[_Entry]:
    """The first is whatever stands above the first message."""
    start, stamp, held = 0, "", list[str]()
    for number, line in enumerate(lines, 1):
        if opening := _opening(style, line):
            yield _entry(start, stamp, held)
            start, stamp, held = number, opening["stamp"], [opening.string[opening.end() :]]
        else:
            held.append(line)
    yield _entry(start, stamp, held)


def recognises(reading: ReadContext) -> bool:
    """A diary or a program's log has such times too, but no person after most of them."""
    if vaults.is_markdown(reading.file.name) or not (style := _style(reading.head)):
        return False
    entries = list(islice(_entries(style, reading.head.splitlines(keepends=True)), 1, 200))
    said = sum(bool(each.sender) and not _LOG_LEVEL.match(each.sender) for each in entries)
    is_named = "whatsapp" in reading.file.name.lower() or reading.file.name.endswith("_chat.txt")
    is_marked = any(_MARK in each.text or "end-to-end" in each.text for each in entries[:3])
    return said > max(len(entries) / 2, 1) or is_marked or (is_named and said > 0)


def read(reading: ReadContext) -> None:
    style, stamps, file = _style(reading.head), Stamps(reading), reading.file
    assert style
    if file.size > limits.RECORD_SIZE:
        raise files.too_large(file.name)
    entries = _entries(style, files.lines(file, reading.text()))
    reading.omit(omissions.DETAIL, bool(next(entries).text.strip()))
    title, said = "", []
    for number, entry in enumerate(entries):
        if number == 0 and entry.text.startswith(_MARK):
            title = entry.sender  # on iOS, the notice of encryption comes from the chat itself
        with reading.record(f"line {entry.line}"):
            printed = stamps.as_printed(_INVISIBLE.sub("", entry.stamp))
            if text := _words(entry, reading):
                # The export has no ids. This one is the same from either kind of phone, and too short to tell the text.
                own_id = f"{printed:%Y-%m-%dT%H:%M}/{zlib.crc32(text.encode()) % 2**16:04x}"
                time = reading.strict_time(str(printed))
                said.append(
                    Draft(text, drafts.MESSAGE, None, time, external_id=own_id, role=USER, speaker=entry.sender)
                )
    if not said and (problem := reading.first_problem):
        raise BadFile(problem.where, problem.reason)
    reading.formats.add(FORMAT)
    title = title or _title(file.name)
    chat_id = drafts.made_up_id(FORMAT, title, *(each.external_id for each in said[:1]))
    chat = drafts.chat(chat_id, title, drafts.among_people(FORMAT, said), None)
    reading.add(replace(chat, asks_who=True, has_own_id=False))


def _words(entry: _Entry, reading: ReadContext) -> str:
    """What the sender wrote, without the app's notices and placeholders."""
    text = entry.text.strip()
    if text.endswith(">") and (edited := _EDITED.search(text, max(len(text) - 80, 0))):
        text = text[: edited.start()]
    plain = _INVISIBLE.sub("", text)
    if not entry.sender or plain.lower().rstrip(".") in _NOTICES:
        reading.omit(omissions.HIDDEN)
        return ""
    if media := _MEDIA.match(plain):
        reading.omit(omissions.FILE)
        return plain[media.end() :].strip()
    if text.startswith(_MARK) and "\n" not in text and "://" not in text:  # but a poll or a location is kept
        reading.omit(omissions.HIDDEN)
        return ""
    caption, mark, last = text.rpartition(f" {_MARK}")
    if mark and not text.startswith(_MARK) and re.fullmatch(r"<[^<>\n]+>|[^\W\d]+(?: [^\W\d]+){1,2}", last):
        reading.omit(omissions.FILE)
        return _INVISIBLE.sub("", caption).strip()
    reading.omit(omissions.NO_TEXT, not plain.strip())
    return plain.strip()


def _title(name: str) -> str:
    path = PurePosixPath(name)
    stem = path.parent.name.removesuffix(".zip") if path.stem == "_chat" else path.stem
    return re.sub(r" ?\(\d+\)$", "", _IN_FILE_NAME.sub("", stem))
