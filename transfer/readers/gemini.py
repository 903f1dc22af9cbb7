"""Gemini's part of Google Takeout's "My Activity", as JSON. It lists prompts with their replies, newest first."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from memories.services import Draft
from transfer.readers import drafts, omissions
from transfer.readers.context import ReadContext
from transfer.readers.drafts import as_list, as_object, as_text
from transfer.readers.json_stream import Record, objects
from transfer.readers.transcripts import ASSISTANT, USER
from transfer.readers.types import BadRecord

FORMAT = "gemini"
PRODUCT = re.compile(r"Gemini|\bBard\b")
LINK = re.compile(r"gemini\.google\.com/(?:u/\d+/)?app/(\w+)")

_PROMPTED = "Prompted"
# Before each prompt, in the account's language: "Prompted …", "Eingegebener Prompt: …".
_LABEL = re.compile(rf"({_PROMPTED})\s|([^:：\xa0\n]{{1,30}}?)(?:\s?[:：]\s|\xa0)")
_PAUSE = timedelta(minutes=30)


@dataclass(frozen=True)
class Activity:
    title: str
    reply: str  # as HTML
    time: datetime | None
    chat_id: str


def recognises(record: dict[str, Any]) -> bool:
    return {"header", "title", "time"} <= record.keys() and bool(PRODUCT.search(as_text(record["header"])))


def read(records: Iterable[Record], reading: ReadContext) -> None:
    found = []
    for place, record in objects(records, reading):
        with reading.record(place):
            if not recognises(record):
                raise BadRecord("It is not an activity of Gemini's.")
            reply = "".join(as_text(as_object(each).get("html")) for each in as_list(record.get("safeHtmlItem")))
            link = LINK.search(drafts.words_in([record.get("titleUrl"), record.get("details")]))
            reading.omit(omissions.FILE, len(as_list(record.get("attachedFiles"))))
            time = reading.strict_time(record["time"])
            found.append(Activity(as_text(record["title"]).strip(), reply, time, link[1] if link else ""))
    add_chats(found, reading)


def _label(activity: Activity) -> str:
    return (found[1] or found[2]) if (found := _LABEL.match(activity.title)) else ""


def _as_markdown(html: str) -> str:
    from markdownify import markdownify  # it loads Beautiful Soup

    plain: dict[str, Any] = {"escape_asterisks": False, "escape_underscores": False}
    try:
        return as_text(markdownify(html, heading_style="ATX", bullets="-", strip=["img"], **plain)).strip()
    except RecursionError:
        raise BadRecord("Its reply is nested hundreds of levels deep.") from None


def add_chats(activities: Sequence[Activity], reading: ReadContext) -> None:
    """Where the export does not name a prompt's chat, a pause of half an hour begins a new one."""
    reading.formats.add(FORMAT)
    labels = {_PROMPTED, *(_label(each) for each in activities if each.reply)} - {""}
    prompts = [(each.time, each) for each in activities if each.time and (each.reply or _label(each) in labels)]
    reading.omit(omissions.HIDDEN, len(activities) - len(prompts))  # such as feedback
    chats: dict[str, list[Draft]] = {}
    unnamed, last = "", None
    prompts.reverse()  # so that those of one second stay in order
    for time, activity in sorted(prompts, key=lambda each: each[0]):
        time = time.replace(microsecond=0)  # as the HTML has it
        key = f"{time:%Y-%m-%dT%H:%M:%S}"
        if not activity.chat_id:
            unnamed, last = unnamed if last and time - last < _PAUSE else key, time
        label = _LABEL.match(activity.title)
        said = chats.setdefault(activity.chat_id or unnamed, [])
        said.append(drafts.message(USER, activity.title[label.end() if label else 0 :].strip(), time, key))
        with reading.record(f"the prompt of {time:%Y-%m-%d %H:%M} UTC"):
            said.append(drafts.message(ASSISTANT, _as_markdown(activity.reply), time, f"{key}/reply"))
    for number, (key, said) in enumerate(chats.items()):
        # Google deletes old activity, so the oldest chat may have lost its start since the last export.
        reading.add(replace(drafts.chat(drafts.made_up_id(FORMAT, key), "", said, None), has_own_id=number > 0))
