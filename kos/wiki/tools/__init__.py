"""The kb_* tools, and the builders of their JSON schemas."""

from typing import Any

from kos.wiki.models import MAX_PATH_LENGTH


def text_parameter(description: str, longest: int = MAX_PATH_LENGTH, *, may_be_empty: bool = False) -> dict[str, Any]:
    return {"type": "string", "description": description, "minLength": int(not may_be_empty), "maxLength": longest}


def schema(required: dict[str, Any], **optional: Any) -> dict[str, Any]:
    return {"type": "object", "properties": required | optional, "required": list(required)}


TITLE = {"title": text_parameter("The page's title")}
