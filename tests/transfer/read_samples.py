"""Small files of every import format, and a way to read them."""

import io
import json
import tempfile
import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pypdf
import pytest
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from transfer.readers import Chat, Note, Skipped, Unreadable, open_source

MARCH_10 = 1710072000  # 2024-03-10 12:00 UTC


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


@dataclass
class Found:
    format: str
    warnings: list
    items: list
    left_out: dict

    @property
    def chats(self):
        return [item for item in self.items if isinstance(item, Chat)]

    @property
    def notes(self):
        return [item.draft for item in self.items if isinstance(item, Note)]

    @property
    def skipped(self):
        return [item for item in self.items if isinstance(item, Skipped)]

    @property
    def drafts(self):
        return [message for chat in self.chats for message in chat.messages] + self.notes

    @property
    def texts(self):
        return [draft.content for draft in self.drafts]


def as_bytes(data):
    if isinstance(data, bytes):
        return data
    return (data if isinstance(data, str) else json.dumps(data)).encode()


def read(data, name="upload", zone="UTC", **options):
    """`data` is a path, bytes, text, or a value to write as JSON."""
    with tempfile.TemporaryDirectory() as folder:
        path, scratch = Path(folder, "upload"), Path(folder, "scratch")
        if isinstance(data, Path):
            path = data
        else:
            path.write_bytes(as_bytes(data))
        with open_source(path, name=name, zone=ZoneInfo(zone), scratch=scratch, **options) as source:
            found = Found(source.format, source.warnings, list(source.items()), dict(source.left_out))
            assert len(found.items) == source.total
        assert not list(scratch.iterdir())
        return found


def refusal(data, name="upload"):
    with pytest.raises(Unreadable) as caught:
        read(data, name)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), as_bytes(data), compression)
    return buffer.getvalue()


def node(key, parent, role, text, time=None, **more):
    content = text if isinstance(text, dict) else {"content_type": "text", "parts": [text]}
    message = {"id": key, "author": {"role": role}, "create_time": time, "content": content, **more}
    return {key: {"id": key, "parent": parent, "message": message}}


def chatgpt(key="c1", text="I planted beans", time=MARCH_10, **more):
    mapping = {"root": {"parent": None, "message": None}}
    mapping |= node("q", "root", "user", text, time) | node("a", "q", "assistant", "Water them", time + 5)
    return {"id": key, "title": "Garden", "create_time": time, "mapping": mapping, "current_node": "a", **more}


def claude(*messages):
    messages = messages or [{"uuid": "m1", "sender": "human", "text": "I keep bees"}]
    return {"uuid": "c1", "name": "Bees", "created_at": "2024-03-10T12:00:00Z", "chat_messages": list(messages)}


def open_webui(messages, current, **more):
    history = {"messages": {message["id"]: message for message in messages}, "currentId": current}
    return {"title": "Tea", "history": history, "timestamp": MARCH_10 * 1000, **more}


def pdf(*pages, password=None, **details):
    """A line that begins with "# " is printed larger, without that."""
    writer = pypdf.PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for text in pages:
        page = writer.add_blank_page(600, 800)
        fonts = DictionaryObject({NameObject("/F1"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        stream = ContentStream(None, writer)
        lines = [(18, line[2:]) if line.startswith("# ") else (12, line) for line in text.split("\n")]
        drawn = " ".join(f"/F1 {size} Tf 0 {-1.2 * size} Td ({line}) Tj" for size, line in lines)
        stream.set_data(f"BT 20 780 Td {drawn} ET".encode())
        page.replace_contents(stream)
    writer.add_metadata({f"/{key}": value for key, value in details.items()})
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    buffer = io.BytesIO()
    writer.write(buffer)
    return buffer.getvalue()
