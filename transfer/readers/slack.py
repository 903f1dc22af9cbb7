"""Slack's export: a folder for each channel with a file for each day, beside lists of the users and channels."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from memories.services import Draft
from transfer.readers import drafts, omissions
from transfer.readers.context import ReadContext
from transfer.readers.drafts import as_list, as_name, as_object, as_text
from transfer.readers.json_stream import Record, objects
from transfer.readers.transcripts import ASSISTANT, USER

FORMAT = "slack"

_SPOKEN = (None, "bot_message", "me_message", "thread_broadcast", "reply_broadcast", "file_share", "file_comment")
_LISTS = (
    {"team_id", "profile"},  # users
    {"creator", "purpose", "topic"},  # channels
    {"id", "created", "members"},  # direct messages
    {"change_type", "user_name"},  # the log of integrations
    {"filetype", "url_private"},  # canvases and lists
)


def _is_message(record: dict[str, Any]) -> bool:
    return record.get("type") == "message" and "ts" in record and bool(record.keys() & {"user", "subtype", "bot_id"})


def recognises(record: dict[str, Any]) -> bool:
    return _is_message(record) or any(keys <= record.keys() for keys in _LISTS)


def read(records: Iterable[Record], reading: ReadContext) -> None:
    """The messages wait in `reading.channels`, since the names of their speakers may be in a later file."""
    said, channels, path = list[Draft](), reading.channels, PurePosixPath(reading.file.name)
    for place, record in objects(records, reading):
        reading.understood += 1
        if "ts" in record:
            reading.formats.add(FORMAT)
            with reading.record(place):
                said += filter(None, [_message(record, reading)])
            continue
        reading.omit(omissions.DETAIL)
        if "profile" in record:
            channels.names[as_text(record.get("id"))] = _name(as_object(record["profile"]) | record)
        elif "members" in record or "purpose" in record:
            folder = str(path.parent / as_text(record.get("name") or record.get("id")))
            channels.describe(folder, as_text(record.get("id")), as_list(record.get("members")))
    channels.add(str(path.parent), said)


def _name(profile: dict[str, Any]) -> str:
    return as_name(profile.get("real_name") or profile.get("display_name") or profile.get("name"), 80)


def _message(message: dict[str, Any], reading: ReadContext) -> Draft | None:
    reading.omit(omissions.FILE, len(as_list(message.get("files"))))
    if message.get("subtype") not in _SPOKEN:
        reading.omit(omissions.HIDDEN)
        return None
    sender = as_text(message.get("user") or message.get("bot_id")) or "Unknown"
    # A person can post through an app, and then has a profile.
    is_bot = "user_profile" not in message and ("bot_id" in message or sender == "USLACKBOT")
    text = as_text(message.get("text")).strip()
    if is_bot:  # a person's attachments are previews of links, and other people's messages
        cards = map(as_object, as_list(message.get("attachments")))
        text = drafts.paragraphs(text, *(as_text(each.get("text") or each.get("fallback")) for each in cards))
    if not text:
        reading.omit(omissions.NO_TEXT, not message.get("files"))
        return None
    if name := _name(as_object(message.get("user_profile") or message.get("bot_profile"))):
        reading.channels.names.setdefault(sender, name)
    draft = drafts.message(ASSISTANT if is_bot else USER, text, reading.strict_time(message["ts"]), message["ts"])
    speaker = (is_bot and as_name(message.get("username"), 100)) or as_name(sender, 100)
    thread = as_text(message.get("thread_ts"))
    return replace(draft, speaker=speaker, metadata={"thread": thread[:30]} if thread else {})
