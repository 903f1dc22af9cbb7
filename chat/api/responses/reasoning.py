"""Some models need their reasoning back between tool calls. The client carries it, in a reasoning item."""

import json

from chat.api.responses.fields import Item
from chat.types import Message
from core import crypto

_PURPOSE = "responses.reasoning"
_CALL_FIELDS = ("id", "type", "function")


def pack(fields: Item, calls: list[Item]) -> str:
    """`fields` are those that the model's server added to its message. Empty if there is nothing to carry."""
    added = {call["id"]: {name: call[name] for name in call if name not in _CALL_FIELDS} for call in calls}
    if not (fields or any(added.values())):
        return ""
    return crypto.encrypt(json.dumps([fields, added]).encode(), _PURPOSE).decode()


def restored(message: Message, packed: str) -> Message:
    """Reasoning that another server encrypted cannot be read, and is dropped."""
    if not (packed and (data := crypto.decrypt(packed.encode(), _PURPOSE))):
        return message
    fields, added = json.loads(data)
    return fields | message | {"tool_calls": [added.get(call["id"], {}) | call for call in message["tool_calls"]]}
