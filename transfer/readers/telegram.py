"""Telegram Desktop's result.json, of one chat or of all."""

from dataclasses import replace
from typing import Any

from memories.services import Draft
from transfer.readers import drafts, omissions, transcripts
from transfer.readers.context import ReadContext
from transfer.readers.drafts import as_list, as_name, as_object, as_text
from transfer.readers.transcripts import USER
from transfer.readers.types import Item

FORMAT = "telegram"

_LISTS = ("chats", "left_chats")
_SHARED = ("poll", "contact_information", "location_information", "place_name", "address", "sticker_emoji")


def recognises(record: dict[str, Any], under: str) -> bool:
    if "list" in as_object(record.get("chats")):
        return True
    first = map(as_object, as_list(record.get("messages"))[:5])
    return any(
        "date" in each and not each.keys().isdisjoint(("from_id", "actor_id", "text_entities")) for each in first
    )


def read(record: dict[str, Any], reading: ReadContext) -> list[Item]:
    if "messages" in record:
        return [_chat(record, reading)]
    reading.omit(omissions.DETAIL, len(record.keys() - {*_LISTS, "about"}))
    chats = [each for key in _LISTS for each in as_list(as_object(record.get(key)).get("list"))]
    return [_chat(as_object(each), reading) for each in chats]


def _chat(chat: dict[str, Any], reading: ReadContext) -> Item:
    said = [draft for each in as_list(chat.get("messages")) if (draft := _message(as_object(each), reading))]
    return drafts.chat(chat.get("id"), chat.get("name"), said, None)


def _message(message: dict[str, Any], reading: ReadContext) -> Draft | None:
    shared = [drafts.words_in(message.get(key)) for key in _SHARED]
    text = drafts.paragraphs(transcripts.text_of(message.get("text")), *shared)
    if "photo" in message or "file" in message:
        reading.omit(omissions.FILE)
    elif not text:
        reading.omit(omissions.HIDDEN if message.get("type") == "service" else omissions.NO_TEXT)
    if not text:
        return None
    # "date" is in the zone of the computer that made the export.
    time = reading.time(message.get("date_unixtime") or message.get("date"))
    speaker = as_name(message.get("from") or message.get("actor") or message.get("from_id"), 100) or "Unknown"
    draft = replace(drafts.message(USER, text, time, message.get("id")), speaker=speaker)
    if origin := as_text(message.get("forwarded_from")):
        draft = replace(draft, content=f"Forwarded from {origin}:\n{text}", anchor=False)
    return drafts.revised(draft, transcripts.paragraphs_of(message.get("text")))
