"""Text that arrives in pieces, which may be cut inside a character or a tag."""

import re

from core.cleaning import clean_text

_OPEN, _CLOSE = "<think>", "</think>"
_LONE_CLOSE = re.compile(r"""(?<![ `'"“‘(])</think>|</think>(?=\n)""")


def mended(text: str) -> str:
    """Clean text, with the halves of each surrogate pair joined."""
    return clean_text(text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace"))


class Characters:
    """Holds back the first half of a surrogate pair until the second comes."""

    def __init__(self) -> None:
        self._half = ""

    def add(self, piece: str) -> str:
        text, self._half = self._half + piece, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half = text[:-1], text[-1]
        return mended(text)


class Thoughts:
    """Tells a model's thinking from its answer. Both methods give (thinking, answer).

    Thinking is a leading <think>...</think>. Some chat templates put the opening tag in the prompt, so that only the
    closing one comes back, and what looked like the answer turns out to be thinking: see `retracted`. With
    `is_opened`, the reply is expected to begin that way, and nothing counts as the answer before the closing tag.
    """

    def __init__(self, *, is_opened: bool = False) -> None:
        self.is_opened = is_opened
        self.closed_alone = False  # a closing tag came without an opening one
        self.retracted = ""  # by the last `add`: text that was given as the answer, and is thinking
        self._held = self._given = ""
        self._place = "start"

    def add(self, piece: str) -> tuple[str, str]:
        text, self._held, self.retracted, thinking = self._held + piece, "", "", ""
        if self._place == "start":
            if text.lstrip().startswith(_OPEN):
                text, self._place = text.lstrip().removeprefix(_OPEN), "inside"
            elif _OPEN.startswith(text.lstrip()):
                self._held = text
                return "", ""
            else:
                self._place = "unsure"
        if self._place == "unsure":
            end = self._lone_tag_in(text)
            if end is None:
                text = self._without_partial(text, f"{_CLOSE}\n")
                self._given += text
                return (text, "") if self.is_opened else ("", text)
            self.closed_alone, self.retracted = True, "" if self.is_opened else self._given
            thinking, text, self._place = text[:end], text[end + len(_CLOSE) :], "after"
        if self._place == "inside":
            thinking, closed, text = text.partition(_CLOSE)
            if not closed:
                return self._without_partial(thinking, _CLOSE), ""
            self._place = "after"
        if self._place == "after" and (text := text.lstrip()):
            self._place = "answer"
        return thinking, text

    def _lone_tag_in(self, text: str) -> int | None:
        """Where it begins. A tag that the answer quotes, shows in code or has opened itself is part of the answer."""
        if _CLOSE not in text:
            return None
        whole = self._given + text
        for found in _LONE_CLOSE.finditer(whole, len(self._given)):
            before = whole[: found.start()]
            if self.is_opened or (_OPEN not in before and before.count("```") % 2 == 0):
                return found.start() - len(self._given)
        return None

    def _without_partial(self, text: str, tag: str) -> str:
        cut = text.rfind("<")
        if cut >= 0 and tag.startswith(text[cut:]):
            text, self._held = text[:cut], text[cut:]
        return text

    def rest(self) -> tuple[str, str]:
        if self._place == "unsure":  # no closing tag came, so it was the answer after all
            return "", (self._given if self.is_opened else "") + self._held
        return (self._held, "") if self._place == "inside" else ("", self._held.strip())
