"""Open WebUI's export of one chat or of all."""

import re
from typing import Any

from memories.services import Draft
from transfer.readers import artifacts, drafts, omissions, transcripts
from transfer.readers.context import ReadContext
from transfer.readers.drafts import as_list, as_object, as_text
from transfer.readers.transcripts import UNKNOWN, USER, branch, stored_role
from transfer.readers.types import BadRecord, Item

FORMAT = "open-webui"

_REASONING_AND_TOOLS = re.compile(
    r'<details\s+type="(?:reasoning|tool_calls|code_interpreter)".*?(?:</details>|\Z)\s*|\A\s*<think>.*?(?:</think>|\Z)\s*',
    re.DOTALL,
)


def recognises(record: dict[str, Any], under: str) -> bool:
    chat = as_object(record.get("chat")) or record
    if "messages" in as_object(chat.get("history")):
        return True
    return ("messages" in chat or "history" in chat) and ("models" in chat or chat is not record)


def read(record: dict[str, Any], reading: ReadContext) -> Item:
    chat = as_object(record.get("chat")) or record
    said = [draft for message in _messages(chat, reading) for draft in _drafts(message, reading)]
    external_id = None
    if own_id := as_text(record.get("id") or chat.get("id")):
        external_id = f"chat:{own_id[:200]}"  # as live chat from Open WebUI names it
    elif said and len(said[0].external_id or "") == 36:
        external_id = f"opening:{said[0].external_id}"  # a UUID, which outlasts a change of title
    began = reading.time(record.get("created_at") or chat.get("timestamp") or record.get("updated_at"))
    return drafts.chat(external_id, record.get("title") or chat.get("title"), said, began)


def _messages(chat: dict[str, Any], reading: ReadContext) -> list[dict[str, Any]]:
    history = as_object(chat.get("history"))
    tree = {key: each for key, each in as_object(history.get("messages")).items() if isinstance(each, dict)}
    if tree:
        parents = {key: message.get("parentId", UNKNOWN) for key, message in tree.items()}
        path = branch(parents, history.get("currentId"), lambda key: reading.time(tree[key].get("timestamp")))
        reading.omit(omissions.EARLIER_VERSION, len(tree) - len(path))
        return [{"id": key} | tree[key] for key in path]
    listed = chat.get("messages") or history.get("messages")
    messages = [each for each in as_list(listed) if isinstance(each, dict)]
    if listed and not messages:
        raise BadRecord("It holds no messages that can be read.")
    return messages


def _drafts(message: dict[str, Any], reading: ReadContext) -> list[Draft]:
    if not (role := stored_role(message.get("role"), reading)):
        return []
    key, time = as_text(message.get("id")), reading.time(message.get("timestamp"))
    found = [drafts.message(role, _text(message, role, reading), time, key)]
    for number, file in enumerate(map(as_object, as_list(message.get("files"))), 1):
        if (text := as_text(as_object(as_object(file.get("file")).get("data")).get("content"))).strip():
            found.append(artifacts.attachment(f"{key}/{number}", file.get("name"), text, time))
        else:
            reading.omit(omissions.FILE)
    return found


def _text(message: dict[str, Any], role: str, reading: ReadContext) -> str:
    text, omitted = transcripts.text_of(message.get("content")), transcripts.left_out(message.get("content"))
    if role != USER:
        outputs = list(map(as_object, as_list(message.get("output"))))
        written = [transcripts.text_of(each.get("content")) for each in outputs if each.get("type") == "message"]
        # The content repeats the output's workings, where there are both.
        omitted += transcripts.left_out([each for each in outputs if each.get("type") != "message"]) or [
            omissions.TOOL if re.match(r'<details\s+type="(?!reasoning)', each) else omissions.THINKING
            for each in _REASONING_AND_TOOLS.findall(text)
        ]
        text = (
            _REASONING_AND_TOOLS.sub("", text).strip()
            or _REASONING_AND_TOOLS.sub("", drafts.paragraphs(*written)).strip()
        )
    for reason in omitted:
        reading.omit(reason)
    return text
