"""The shares of the user's workspaces, as a section of the account export."""

from collections.abc import Iterator, Sequence

from accounts.models import Share, User
from core.api.fields import StrictBoolean, StrictSerializer
from transfer.archive.records import Record, Verbatim
from transfer.archive.sections import Links, Section


class ShareRecord(StrictSerializer):
    workspace = Verbatim(100)
    user = Verbatim(150)
    can_write = StrictBoolean()


def _export(user: User) -> Iterator[Record]:
    for share in Share.objects.filter(workspace__owner=user).select_related("workspace", "user").order_by("pk"):
        yield {"workspace": share.workspace.name, "user": share.user.username, "can_write": share.can_write}


def _skip_restore(links: Links, records: Sequence[Record]) -> None:
    """Shares are not restored: the username may belong to someone else here, or the share may have been revoked."""


SHARES = Section("shares.jsonl", ShareRecord, _export, _skip_restore)
