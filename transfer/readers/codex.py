"""Codex's log of a session, in ~/.codex/sessions."""

from collections.abc import Iterable
from typing import Any

from nlp import codex_prompts
from transfer.readers import drafts, omissions, transcripts
from transfer.readers.coding_sessions import SUBAGENT, Session
from transfer.readers.context import ReadContext
from transfer.readers.drafts import as_list, as_object, as_text
from transfer.readers.json_stream import Record, objects
from transfer.readers.types import BadFile, OtherFile

FORMAT = "codex"

_KINDS = ("session_meta", "response_item", "event_msg", "turn_context")
_HISTORY = {"session_id", "ts", "text"}  # history.jsonl, which repeats every prompt


def recognises(record: dict[str, Any]) -> bool:
    is_early = record == {"record_type": "state"} or {"id", "timestamp", "instructions"} <= record.keys()
    return ("payload" in record and record.get("type") in _KINDS) or is_early or record.keys() == _HISTORY


def read(records: Iterable[Record], reading: ReadContext) -> None:
    lines = objects(records, reading)
    _, first = next(lines)
    about = as_object(first.get("payload", first))  # early logs have no envelope
    if "subagent" in as_object(about.get("source")) or first.keys() == _HISTORY:
        raise OtherFile(reading.file.name, SUBAGENT)
    if first.get("type", "session_meta") != "session_meta" or not about.get("id"):
        raise BadFile(reading.file.name, "The Codex log has lost its first line, which names the session.")
    reading.formats.add(FORMAT)
    session = Session(as_text(about["id"]), as_text(about.get("cwd")), reading)
    began, turn_id = about.get("timestamp"), ""
    for place, record in lines:
        item = as_object(record.get("payload", record))
        kind = as_text(item.get("type"))
        if record.get("type") == "turn_context" or kind == "task_started":
            turn_id = as_text(item.get("turn_id")) or turn_id
        elif record.get("type") == "event_msg":
            continue  # it repeats an item, or counts tokens
        elif kind == "message" and item.get("role") in ("user", "assistant"):
            with reading.record(place):
                time = reading.time(record.get("timestamp") or began)
                if item["role"] == "assistant":
                    session.reply(transcripts.text_of(item.get("content")), time)
                elif text := _typed(item.get("content"), reading):
                    session.prompt(text, time, turn_id or as_text(record.get("timestamp")))
            if item.get("phase") == "commentary":
                session.work()
        elif "_call" in kind:
            reading.omit(omissions.TOOL)
            session.work()
        else:
            reading.omit(omissions.THINKING if kind == "reasoning" else omissions.HIDDEN)
        if kind == "task_started":
            session.end_turn()
    session.finish()


def _typed(content: Any, reading: ReadContext) -> str:
    for reason in transcripts.left_out(content):
        reading.omit(reason)
    texts = [as_text(as_object(each).get("text")) for each in as_list(content)]
    typed = drafts.paragraphs(
        *(codex_prompts.split(each)[1] for each in texts if not codex_prompts.is_instructions(each))
    )
    reading.omit(omissions.HIDDEN, not typed)
    return typed
