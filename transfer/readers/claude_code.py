"""Claude Code's log of a session, in ~/.claude/projects."""

import re
from collections.abc import Iterable
from typing import Any

from transfer.readers import omissions, transcripts
from transfer.readers.coding_sessions import SUBAGENT, Session
from transfer.readers.context import ReadContext
from transfer.readers.drafts import as_list, as_object, as_text
from transfer.readers.json_stream import Record, objects

FORMAT = "claude-code"
# Beside a log. They hold whatever the agent read, credentials too.
SIDE_FILE = re.compile(r"(?:^|/)[0-9a-f-]{36}/(?:tool-results|subagents)/|(?:^|/)sessions-index\.json$")

_EVENTS = ("queue-operation", "permission-mode", "mode", "custom-title", "ai-title", "last-prompt")
_KEYS = ({"sessionId", "parentUuid"}, {"leafUuid", "summary"}, {"display", "pastedContents"})
_NOT_SAID = ("isMeta", "isCompactSummary", "isApiErrorMessage")
_NOTICE = re.compile(r"\[Request interrupted by user|<(?:bash-(?:input|stdout|stderr)|local-command-\w+)>")
_COMMAND = re.compile(r"<command-(name|args)>(.*?)</command-\1>", re.DOTALL)


def recognises(record: dict[str, Any]) -> bool:
    if "sessionId" in record and ("role" in as_object(record.get("message")) or record.get("type") in _EVENTS):
        return True
    return record.get("type") == "file-history-snapshot" or any(keys <= record.keys() for keys in _KEYS)


def read(records: Iterable[Record], reading: ReadContext) -> None:
    reading.formats.add(FORMAT)
    sessions: dict[str, Session] = {}  # the log of a resumed session may begin with the earlier one
    last_id = None
    for place, record in objects(records, reading):
        queued = as_object(record.get("attachment"))
        if queued.get("type") == "queued_command":  # typed while the agent was working
            record["message"] = {"role": "user", "content": queued.get("prompt")}
        message = as_object(record.get("message"))
        own_id, key = as_text(record.get("uuid")), as_text(record.get("sessionId"))
        is_said = message.get("role") in ("user", "assistant") and message.get("model") != "<synthetic>"
        if record.get("isSidechain"):
            reading.omit(SUBAGENT)
        elif not is_said or any(map(record.get, _NOT_SAID)) or (own_id and not reading.is_first(own_id)):
            reading.omit(omissions.HIDDEN)
        else:
            if key not in sessions:
                sessions[key] = Session(key, as_text(record.get("cwd")), reading)
            with reading.record(place):
                _add(record, sessions[key], reading, continues=message.get("id") == last_id)
            last_id = message.get("id")
    for session in sessions.values():
        session.finish()


def _add(record: dict[str, Any], session: Session, reading: ReadContext, *, continues: bool) -> None:
    content, time = record["message"].get("content"), reading.time(record.get("timestamp"))
    text, omitted = transcripts.text_of(content).strip(), transcripts.left_out(content)
    for reason in omitted:
        reading.omit(reason)
    is_result = any(as_object(each).get("type") == "tool_result" for each in as_list(content))
    if record["message"]["role"] == "user" and not is_result:
        session.prompt(_typed(text), time, as_text(record.get("promptId") or record.get("uuid")))
    elif text and not is_result:
        session.reply(text, time, continues=continues)
    if omissions.TOOL in omitted:
        session.work()


def _typed(text: str) -> str:
    """A command is kept if the user wrote something after it."""
    if text.startswith("<command-"):
        parts = dict(_COMMAND.findall(text[:100_000]))
        return f"{parts.get('name', '')} {parts['args']}" if parts.get("args", "").strip() else ""
    return "" if _NOTICE.match(text) else text
