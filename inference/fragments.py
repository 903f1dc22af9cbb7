"""Text that arrives in pieces, which may be cut inside a character or a tag."""

from restapi.cleaning import clean_text

_OPEN, _CLOSE = "<think>", "</think>"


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
    """Tells a leading <think>...</think> from the answer. Both methods give (thinking, answer)."""

    def __init__(self) -> None:
        self._held = ""
        self._place = "start"

    def add(self, piece: str) -> tuple[str, str]:
        text, self._held, thinking = self._held + piece, "", ""
        if self._place == "start":
            if text.lstrip().startswith(_OPEN):
                text, self._place = text.lstrip().removeprefix(_OPEN), "inside"
            elif _OPEN.startswith(text.lstrip()):
                self._held = text
                return "", ""
            else:
                self._place = "answer"
        if self._place == "inside":
            thinking, closed, text = text.partition(_CLOSE)
            if not closed:
                cut = thinking.rfind("<")
                if cut >= 0 and _CLOSE.startswith(thinking[cut:]):
                    thinking, self._held = thinking[:cut], thinking[cut:]
                return thinking, ""
            self._place = "after"
        if self._place == "after" and (text := text.lstrip()):
            self._place = "answer"
        return thinking, text

    def rest(self) -> tuple[str, str]:
        return (self._held, "") if self._place == "inside" else ("", self._held.strip())
