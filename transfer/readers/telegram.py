"""Telegram Desktop's result.json, of one chat or of all."""

from collections import Counter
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
_OF_TWO = ("personal_chat", "bot_chat")
_SHARED = ("poll", "contact_information", "location_information", "place_name", "address", "sticker_emoji")


def recognises(record: dict[str, Any], under: str) -> bool:
    if "list" in as_object(record.get("chats")):
        return True
    first = map(as_object, as_list(record.get("messages"))[:5])
    return any(
        "date" in each and not each.keys().isdisjoint(("from_id", "actor_id", "text_entities")) for each in first
    )


def read(record: dict[str, Any], reading: ReadContext) -> list[Item]:
    chats = [record]
    if "messages" not in record:
        reading.omit(omissions.DETAIL, len(record.keys() - {*_LISTS, "about"}))
        chats = [as_object(each) for key in _LISTS for each in as_list(as_object(record.get(key)).get("list"))]
    own_id = as_text(as_object(record.get("personal_information")).get("user_id"))
    own_id = own_id or next(filter(None, map(_own_id, chats)), "")
    return [_chat(each, own_id, reading) for each in chats]


def _sender(message: dict[str, Any]) -> str:
    return as_text(message.get("from_id") or message.get("actor_id")).removeprefix("user")


def _own_id(chat: dict[str, Any]) -> str:
    """A chat between two has the other's id and name, and Saved Messages has the user's id."""
    chat_id, messages = as_text(chat.get("id")), map(as_object, as_list(chat.get("messages")))
    if chat.get("type") == "saved_messages":
        return chat_id
    own = {_sender(each) for each in messages if each.get("from") != chat.get("name")} - {chat_id, ""}
    return own.pop() if chat.get("type") in _OF_TWO and chat_id and len(own) == 1 else ""


def _chat(chat: dict[str, Any], own_id: str, reading: ReadContext) -> Item:
    messages = map(as_object, as_list(chat.get("messages")))
    found = [(_sender(each), draft) for each in messages if (draft := _message(each, reading))]
    people = {(sender, draft.speaker) for sender, draft in found}
    namesakes = Counter(name for _, name in people)
    said = []
    for sender, draft in found:
        if own_id and sender == own_id and draft.anchor is not False:
            draft = replace(draft, speaker=None)
        elif namesakes[draft.speaker] > 1:
            draft = replace(draft, speaker=f"{(draft.speaker or '')[:70]} ({sender[:25]})")
        said.append(draft)
    other_id = as_text(chat.get("id")) if chat.get("type") in _OF_TWO else None
    may_be_the_user = any(sender != other_id and not sender.startswith("channel") for sender, _ in people)
    whole = drafts.chat(chat.get("id"), chat.get("name"), drafts.among_people(FORMAT, said), None)
    return replace(whole, asks_who=may_be_the_user and not own_id)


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
    if "forwarded_from" in message:
        origin = as_text(message["forwarded_from"]) or "a deleted account"
        draft = replace(draft, content=f"Forwarded from {origin}:\n{text}", anchor=False)
    return drafts.revised(draft, transcripts.paragraphs_of(message.get("text")))
