"""Buffers for streamed text, which may be split inside a character or a <think> tag."""

import re

from core.cleaning import clean_text

_OPEN, _CLOSE = "<think>", "</think>"
_LONE_CLOSE = re.compile(r"""(?<![ `'"“‘(])</think>|</think>(?=\n)""")


def repair_text(text: str) -> str:
    """Clean text, with the halves of each surrogate pair joined."""
    return clean_text(text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace"))


class SurrogateBuffer:
    """Holds back the first half of a surrogate pair until the second comes."""

    def __init__(self) -> None:
        self._half = ""

    def add(self, piece: str) -> str:
        text, self._half = self._half + piece, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half = text[:-1], text[-1]
        return repair_text(text)


class ThinkingSplitter:
    """Separates a model's thinking from its answer. Both methods return (thinking, answer).

    Thinking is a leading <think>...</think>. Some chat templates put the opening tag in the prompt, so that only the
    closing one comes back, and what looked like the answer turns out to be thinking: see `retracted`. With
    `is_opened`, the reply is expected to begin that way, and nothing counts as the answer before the closing tag.
    """

    def __init__(self, *, is_opened: bool = False) -> None:
        self.is_opened = is_opened
        self.saw_lone_close = False  # a closing tag came without an opening one
        self.retracted = ""  # set by `add`: text that was returned as the answer, but is thinking
        self._buffer = self._emitted = ""
        self._state = "start"

    def add(self, piece: str) -> tuple[str, str]:
        text, self._buffer, self.retracted, thinking = self._buffer + piece, "", "", ""
        if self._state == "start":
            if text.lstrip().startswith(_OPEN):
                text, self._state = text.lstrip().removeprefix(_OPEN), "inside"
            elif _OPEN.startswith(text.lstrip()):
                self._buffer = text
                return "", ""
            else:
                self._state = "unsure"
        if self._state == "unsure":
            end = self._find_lone_close(text)
            if end is None:
                text = self._buffer_partial_tag(text, f"{_CLOSE}\n")
                self._emitted += text
                return (text, "") if self.is_opened else ("", text)
            self.saw_lone_close, self.retracted = True, "" if self.is_opened else self._emitted
            thinking, text, self._state = text[:end], text[end + len(_CLOSE) :], "after"
        if self._state == "inside":
            thinking, closed, text = text.partition(_CLOSE)
            if not closed:
                return self._buffer_partial_tag(thinking, _CLOSE), ""
            self._state = "after"
        if self._state == "after" and (text := text.lstrip()):
            self._state = "answer"
        return thinking, text

    def _find_lone_close(self, text: str) -> int | None:
        """The index of a closing tag with no opening one. A tag in quotes or code is part of the answer."""
        if _CLOSE not in text:
            return None
        whole = self._emitted + text
        for found in _LONE_CLOSE.finditer(whole, len(self._emitted)):
            before = whole[: found.start()]
            if self.is_opened or (_OPEN not in before and before.count("```") % 2 == 0):
                return found.start() - len(self._emitted)
        return None

    def _buffer_partial_tag(self, text: str, tag: str) -> str:
        cut = text.rfind("<")
        if cut >= 0 and tag.startswith(text[cut:]):
            text, self._buffer = text[:cut], text[cut:]
        return text

    def flush(self) -> tuple[str, str]:
        if self._state == "unsure":  # no closing tag came, so it was the answer after all
            return "", (self._emitted if self.is_opened else "") + self._buffer
        return (self._buffer, "") if self._state == "inside" else ("", self._buffer.strip())
