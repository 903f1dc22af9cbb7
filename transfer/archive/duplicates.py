"""Finds the memories of an export that the user has already. Ids cannot tell, since they differ between instances."""

from typing import NamedTuple

from django.db.models import F
from django.db.models.functions import MD5

from accounts.models import User
from memories.ids import is_unique_id
from transfer.archive.records import Record
from transfer.digests import digest_of

_SAID = ("type", "timestamp", "role", "speaker", "external_id")


class Twin(NamedTuple):
    pk: int
    conversation: int | None
    position: int | None


def _keys(memory: Record, digest: str, workspace: str, chat_id: str | None, opening: str | None) -> tuple[int, int]:
    """The very same row, even if edited since; and the same thing said, which may have come from the same file."""
    place = chat_id if is_unique_id(chat_id) else (workspace.lower(), chat_id, opening, memory["position"])
    return hash((memory["created_at"], memory["role"])), hash((*(memory[name] for name in _SAID), digest, place))


class Twins:
    def __init__(self, user: User) -> None:
        self._stored: dict[int, list[Twin]] = {}
        self._taken: set[int] = set()
        rows = user.memories.values(
            *Twin._fields,
            *_SAID,
            "created_at",
            digest=MD5("content"),
            home=F("workspace__name"),
            chat_id=F("conversation__external_id"),
            opening=F("conversation__opening"),
        )
        for row in rows.order_by("-pk").iterator():
            twin = Twin(row["pk"], row["conversation"], row["position"])
            for key in _keys(row, row["digest"], row["home"], row["chat_id"], row["opening"]):
                self._stored.setdefault(key, []).append(twin)

    def take(self, memory: Record, workspace: str, chat_id: str | None, opening: str | None) -> Twin | None:
        """Each is given out once. `workspace` is where it would go, and the others describe its conversation."""
        for key in _keys(memory, digest_of(memory["content"]), workspace, chat_id, opening):
            while self._stored.get(key):
                twin = self._stored[key].pop()
                if twin.pk not in self._taken:
                    self._taken.add(twin.pk)
                    return twin
        return None
