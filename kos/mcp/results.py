"""Converts an MCP server's result to a Result."""

import json
from typing import Any

from core.cleaning import clean_json, clean_text
from kos.tools.types import Result, ToolError

LONGEST = 100_000  # characters


def _text_of(block: Any) -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"{block.name}: {block.uri}"
    if block.type == "resource":
        return getattr(block.resource, "text", None) or f"(A file that cannot be shown: {block.resource.uri})"
    return f"(It also gave {block.type} data, which cannot be shown.)"


def result_of(answer: Any) -> Result:
    structured = "" if answer.structured_content is None else json.dumps(answer.structured_content, ensure_ascii=False)
    text = clean_text("\n\n".join(map(_text_of, answer.content)) or structured)
    if answer.is_error:
        raise ToolError(text[:2000] or "The tool failed, and did not say why.")
    if len(text) > LONGEST:
        text = f"{text[:LONGEST]}\n\n(Cut after {LONGEST:,} of {len(text):,} characters.)"
    has_data = isinstance(answer.structured_content, dict) and len(structured) <= LONGEST
    return Result(text or "Done.", clean_json(answer.structured_content, 256) if has_data else {})
