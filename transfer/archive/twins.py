"""Finds the memories of an export that the user has already. Ids cannot tell, since they differ between instances."""

from django.db.models import F
from django.db.models.functions import MD5

from accounts.models import User
from transfer.archive.records import Record
from transfer.digests import digest_of


def _keys(memory: Record, digest: str, place: str | None) -> tuple[int, int]:
    """The very same row, even if edited since; and the same thing said, which may have come from the same file."""
    said = (memory["type"], memory["timestamp"], memory["role"], memory["speaker"], digest)
    return hash((memory["created_at"], memory["role"])), hash((*said, place or memory["position"]))


class Twins:
    def __init__(self, user: User) -> None:
        self._stored: dict[int, list[tuple[int, int | None]]] = {}
        self._taken: set[int] = set()
        columns = ("pk", "conversation", "created_at", "position", "type", "timestamp", "role", "speaker")
        rows = user.memories.values(*columns, digest=MD5("content"), place=F("conversation__external_id"))
        for row in rows.order_by("-pk").iterator():
            twin = row["pk"], row["conversation"]
            for key in _keys(row, row["digest"], row["place"]):
                self._stored.setdefault(key, []).append(twin)

    def take(self, memory: Record, place: str | None) -> tuple[int, int | None] | None:
        """A stored memory's id and its conversation's. Each is given out once."""
        for key in _keys(memory, digest_of(memory["content"]), place):
            while self._stored.get(key):
                twin = self._stored[key].pop()
                if twin[0] not in self._taken:
                    self._taken.add(twin[0])
                    return twin
        return None
