"""The text of a message whose content is a list of parts."""

from typing import Any

from transfer.readers import omissions
from transfer.readers.drafts import as_object, as_text

_PARAGRAPHS = ("text", "input_text", "output_text")
_STYLES = ("plain", "bold", "italic", "underline", "strikethrough", "spoiler", "link", "text_link", "mention")


def _listed(content: Any) -> list[Any]:
    if isinstance(content, dict):
        content = content.get("parts", [content])
    return content if isinstance(content, list) else [content]


def _omission(part: Any) -> str | None:
    if not isinstance(part, dict):
        return None
    kind = as_text(part.get("type"))
    if part.get("thought") or "think" in kind or "reasoning" in kind:
        return omissions.THINKING
    if "tool" in kind or "function" in kind:
        return omissions.TOOL
    return None if "text" in part else omissions.FILE


def _is_paragraph(part: Any) -> bool:
    return as_object(part).get("type", "text") in _PARAGRAPHS


def _text(part: Any) -> str:
    if not isinstance(part, dict):
        return as_text(part)
    text = as_text(part.get("text"))
    return f"{text} ({address})" if text and (address := as_text(part.get("href"))) else text


def _joined(parts: list[Any]) -> str:
    return "\n\n".join(text for text in map(_text, parts) if text.strip())


def text_of(content: Any) -> str:
    """Styled runs, as in ["Do ", {"type": "bold", "text": "not"}], form one sentence. Other parts are paragraphs."""
    listed = _listed(content)
    if len(listed) == 1 and isinstance(listed[0], str):
        return as_text(listed[0])
    said = [part for part in listed if not _omission(part)]
    has_runs = any(isinstance(part, str) or as_object(part).get("type") in _STYLES for part in said)
    return "".join(map(_text, said)) if has_runs and not all(map(_is_paragraph, said)) else _joined(said)


def paragraphs_of(content: Any) -> str:
    """Without its styled runs and other kinds of part, as earlier releases stored it."""
    return _joined([part for part in _listed(content) if _is_paragraph(part) and not _omission(part)])


def left_out(content: Any) -> list[str]:
    """A reason for each part that `text_of` passes over."""
    return list(filter(None, map(_omission, _listed(content))))
