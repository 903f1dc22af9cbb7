"""Joins the files of a Slack export into one conversation for each channel, with names in place of ids."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from memories.services import Draft
from nlp.dates import EARLIEST
from transfer.readers import drafts
from transfer.readers.spool import Spool
from transfer.readers.types import Chat

_MARKUP = re.compile(r"<((?:[@#!]|[a-z]+:)[^<>|\n]+)(?:\|([^<>\n]*))?>")


class Channels:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self.names: dict[str, str] = {}  # by the user's id
        self._about: dict[str, tuple[str, list[str]]] = {}  # by the folder: the channel's id and its members
        self._held: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def describe(self, folder: str, own_id: str, members: Sequence[object]) -> None:
        self._about[folder] = own_id, list(map(drafts.as_text, members))

    def add(self, folder: str, said: Sequence[Draft]) -> None:
        if said:
            self._held[folder].append(self._spool.put(Chat(None, "", tuple(said))))

    def chats(self) -> Iterator[Chat]:
        """Call it once every file has been read."""
        uses = Counter(self.names.values())
        names = {key: name if uses[name] == 1 else f"{name} ({key[:15]})" for key, name in self.names.items() if name}
        for folder, days in self._held.items():
            said = [
                replace(each, content=_plain(each.content, names), speaker=names.get(each.speaker, each.speaker))
                for day in days
                for each in self._spool.get(*day).messages
            ]
            said.sort(key=lambda each: each.timestamp or EARLIEST)
            name = PurePosixPath(folder).name
            own_id, members = self._about.get(folder, ("", []))
            is_direct = name == own_id or name.startswith("mpdm-")
            title = (is_direct and ", ".join(names.get(each, each) for each in members)) or (name and f"#{name}")
            chat_id = drafts.made_up_id("slack", own_id or f"{name}/{said[0].external_id}")
            chat = drafts.chat(chat_id, title, drafts.among_people("slack", said), None)
            yield replace(chat, asks_who=True, has_own_id=False)


def _plain(text: str, names: dict[str, str]) -> str:
    """Slack writes mentions and links as <@U1>, <#C1|general>, <!here> and <https://…|words>."""

    def shown(markup: re.Match[str]) -> str:
        target, label = markup.groups()
        if target.startswith("@"):
            return f"@{names.get(target[1:]) or label or target[1:]}"
        if target.startswith("#"):
            return f"#{label or target[1:]}"
        if target.startswith("!"):
            return label or f"@{target[1:]}"
        return label if label and target.endswith(label) else f"{label} ({target})" if label else target

    return _MARKUP.sub(shown, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
