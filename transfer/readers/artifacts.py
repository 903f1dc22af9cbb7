"""Documents in a conversation: the user's attachments and the assistant's artifacts.

Each becomes a message of its own, so it is forgotten with its conversation.
"""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

import regex

from memories.documents import DOCUMENT_PREFIX
from memories.services import Draft
from transfer.readers import drafts, limits
from transfer.readers.drafts import as_id, as_name, as_text
from transfer.readers.transcripts import ASSISTANT, USER

_ATTACHMENT = "Attachment"  # as a speaker, so that its "I" is not the user
_GROUP = re.compile(r"\\(\d)|\\g<(\d)>")
_COUNTED_REPEAT = re.compile(r"\{\d{2,}|(?:\{\d[^{]*){3}")  # compiling these can take gigabytes
_PATTERN_SECONDS = 0.2


def _document(role: str, key: str, title: Any, text: str, time: datetime | None, speaker: str | None) -> Draft:
    content = drafts.paragraphs(as_name(title, 500), text) if text.strip() else ""
    own_id = as_id(DOCUMENT_PREFIX + key)
    return Draft(content, drafts.MESSAGE, timestamp=time, external_id=own_id, role=role, speaker=speaker, anchor=False)


def attachment(key: str, title: Any, text: str, time: datetime | None) -> Draft:
    return _document(USER, key, title, text, time, _ATTACHMENT)


def written(key: str, title: Any, text: str, time: datetime | None) -> Draft:
    return _document(ASSISTANT, key, title, text, time, None)


class Artifacts:
    """The documents of one conversation, by name. An export holds only their edits, which are replayed here.

    An edit that cannot be replayed gives its new words alone.
    """

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._budget = limits.RECORD_SIZE  # a work budget, since each small edit copies the whole document

    def write(self, name: str, text: str) -> str:
        self._texts[name] = text
        return text

    def replace(self, name: str, old: str, new: str) -> str | None:
        return self._edit(name, lambda text: text.replace(old, new, 1) if old and old in text else None)

    def substitute(self, name: str, pattern: str, replacement: str, *, everywhere: bool) -> str | None:
        if pattern == ".*":
            return self.write(name, replacement)
        if _COUNTED_REPEAT.search(pattern):
            return None

        def expand(match: regex.Match[str]) -> str:
            new = _GROUP.sub(lambda group: match[int(group[1] or group[2])] or "", replacement)
            self._budget -= len(new)
            if self._budget < 0:
                raise OverflowError
            return new

        def edit(text: str) -> str | None:
            try:
                edited, count = regex.subn(
                    pattern, expand, text, count=0 if everywhere else 1, flags=regex.DOTALL, timeout=_PATTERN_SECONDS
                )
            except TimeoutError:
                self._budget = 0
                return None
            except (regex.error, IndexError, ValueError, OverflowError, RecursionError):
                return None
            return edited if count else None

        return self._edit(name, edit)

    def _edit(self, name: str, edit: Callable[[str], str | None]) -> str | None:
        text = self._texts.get(name, "")
        self._budget -= len(text)
        edited = edit(text) if text and self._budget > 0 else None
        return None if edited is None else self.write(name, as_text(edited))
