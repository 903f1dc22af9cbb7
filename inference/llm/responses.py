"""Translates a chat completion to OpenAI's Responses API and back, for models that take tools only there."""

from typing import Any

from inference.llm.errors import InvalidReply, ModelFailure

Json = dict[str, Any]

REASONING_ITEMS = "reasoning_items"  # the field of an assistant message that carries the model's encrypted reasoning
_TRANSLATED = (
    "messages",
    "stream_options",
    "max_completion_tokens",
    "reasoning_effort",
    "response_format",
    "verbosity",
)
_DELTA_FIELDS = {
    "response.output_text.delta": "content",
    "response.refusal.delta": "refusal",
    "response.reasoning_text.delta": "reasoning",
    "response.reasoning_summary_text.delta": "reasoning",
}
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


def as_request(body: Json) -> Json:
    """A parameter with no counterpart is sent as it is, so that the server refuses it by name."""
    request = {name: value for name, value in body.items() if name not in _TRANSLATED}
    text = {"format": _flat(body.get("response_format")), "verbosity": body.get("verbosity")}
    translated = {
        "input": [item for message in body["messages"] for item in _items(message)],
        # Unlike chat completions, this API takes a function to be strict, and keeps each request, unless told not to.
        "tools": [{"strict": False, **_flat(tool)} for tool in body.get("tools", ())],
        "tool_choice": _flat(body.get("tool_choice")),
        "max_output_tokens": body.get("max_completion_tokens"),
        "reasoning": {"effort": body["reasoning_effort"]} if "reasoning_effort" in body else None,
        "text": {name: value for name, value in text.items() if value},
    }
    unstored = {"store": False, "include": ["reasoning.encrypted_content"]}
    return request | {name: value for name, value in translated.items() if value} | unstored


def _flat(value: Any) -> Any:
    """{"type": "function", "function": {...}} becomes {"type": "function", ...}."""
    inner = value.get(str(value.get("type", "function"))) if isinstance(value, dict) else None
    return {**inner, "type": value.get("type", "function")} if isinstance(inner, dict) else value


def _items(message: Json) -> list[Any]:
    content = message.get("content") or ""
    if isinstance(content, list):
        content = [_part(part, message["role"]) for part in content]
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message.get("tool_call_id"), "output": content}]
    reasoning, calls = message.get(REASONING_ITEMS), message.get("tool_calls") or ()
    return [
        *(reasoning if isinstance(reasoning, list) else ()),
        *([{"role": message["role"], "content": content}] if content or not calls else ()),
        *map(_call_item, calls),
    ]


def _call_item(call: Json) -> Json:
    function = _flat(call)
    return {"type": "function_call", "call_id": call.get("id")} | {
        key: function.get(key) for key in ("name", "arguments")
    }


def _part(part: Json, role: str) -> Json:
    match part:
        case {"type": "text", "text": text}:
            return {"type": "output_text" if role == "assistant" else "input_text", "text": text}
        case {"type": "image_url", "image_url": {"url": url} as image}:
            return {"type": "input_image", "image_url": url, "detail": image.get("detail", "auto")}
        case {"type": "file", "file": dict(file)}:
            return {**file, "type": "input_file"}
    return part


def as_chunk(event: Any) -> Json:
    """A streamed event or a whole response, as a chunk of a chat completion."""
    try:
        kind = event.get("type")
        if kind is None:
            return _last_chunk(event, _delta(event["output"], has_streamed=False))
        if kind in _ENDINGS:
            return _last_chunk(event["response"], {})
        if kind == "response.output_item.done":
            return {"choices": [{"delta": _delta([event["item"]], has_streamed=True)}]}
        return {"choices": [{"delta": {_DELTA_FIELDS[kind]: event["delta"]} if kind in _DELTA_FIELDS else {}}]}
    except (AttributeError, LookupError, TypeError):
        raise InvalidReply from None


def _delta(items: list[Json], *, has_streamed: bool) -> Json:
    parts = [part for item in items if item["type"] == "message" and not has_streamed for part in item["content"]]
    return {
        "content": "".join(part.get("text", "") for part in parts),
        "refusal": "".join(part.get("refusal", "") for part in parts),
        "tool_calls": [
            {"id": item["call_id"], "function": {"name": item["name"], "arguments": item["arguments"]}}
            for item in items
            if item["type"] == "function_call" and item.get("status") != "incomplete"
        ],
        # Without its id, which the server would look for among the responses that it has stored.
        REASONING_ITEMS: [
            {"type": "reasoning", "summary": item.get("summary") or [], "encrypted_content": item["encrypted_content"]}
            for item in items
            if item["type"] == "reasoning" and item.get("encrypted_content")
        ],
    }


def _last_chunk(response: Json, delta: Json) -> Json:
    if response.get("status") == "failed":
        raise ModelFailure("the language model reported an error")
    cause, usage = (response.get("incomplete_details") or {}).get("reason"), response.get("usage") or {}
    counts = {
        "prompt_tokens": usage.get("input_tokens"),
        "completion_tokens": usage.get("output_tokens"),
        "completion_tokens_details": usage.get("output_tokens_details"),
    }
    return {"choices": [{"delta": delta, "finish_reason": cause or "stop"}], "usage": counts}
