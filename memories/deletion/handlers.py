"""How an app takes part in deleting and editing memories: one `DeletionHandler`, registered in `ready()`."""

from collections.abc import Collection, Iterable, Sequence

from accounts.audience import Audience
from accounts.models import User
from memories.deletion.leaks import DeletionSet
from memories.deletion.plans import Deletion, Edits, Effect, Plan
from memories.deletion.records import Found, Record
from memories.selectors import Filters


class DeletionHandler:
    """Every method does nothing by default. Those that write run inside the deletion's transaction."""

    # Planning. These also run for previews, so they must change nothing.

    def related_memories(self, to_delete: DeletionSet) -> Iterable[int]:
        """The ids of other memories that must be deleted with these."""
        return ()

    def effects(self, plan: Plan) -> Iterable[Effect]:
        """The changes to this app's own objects. The preview shows them, and `pre_delete` makes exactly these."""
        return ()

    def replies_repeating(self, plan: Plan) -> Iterable[int]:
        """The ids of replies that repeat words which the plan removes from pages, threads or daily plans."""
        return ()

    def replies_to(self, question_ids: Sequence[int]) -> Iterable[int]:
        """The ids of the replies to these messages. A request to forget is deleted together with its preview."""
        return ()

    # Applying.

    def pre_delete(self, deletion: Deletion) -> None:
        """Runs once, while the memories can still be read. Not called for memories that are only replaced."""

    def delete(self, memory_ids: list[int]) -> None:
        """Clears what the app stores about these memories. Runs for each batch, also if they are replaced or cut."""

    def on_edit(self, edits: Edits) -> None:
        """Removes the terms that the edits lose. Runs once for each workspace."""

    # Records: the app's own texts that can be forgotten by topic. Ids of other apps' records are to be ignored.

    def find_records(self, audience: Audience, filters: Filters, chosen: Collection[int]) -> Found:
        """The records that match. `chosen` has the ids of the memories that are already selected."""
        return Found([])

    def load_records(self, audience: Audience, record_ids: Sequence[str]) -> Iterable[Record]:
        """Those of the records that the audience may see."""
        return ()

    def removed_terms(self, record_ids: Sequence[str], memory_ids: Sequence[int]) -> dict[int, set[str]]:
        """By memory id, the terms that its text or history loses when these records and memories are deleted."""
        return {}

    def delete_records(self, user: User | None, plan: Plan) -> None:
        """Runs before `on_edit` and `pre_delete`. Not needed for records that are deleted as effects."""


registry: list[DeletionHandler] = []


def register(handler: DeletionHandler) -> None:
    """Handlers run in the order of `INSTALLED_APPS`, so each sees what the apps before it have cleared."""
    registry.append(handler)


def load_records(audience: Audience, record_ids: Sequence[str]) -> list[Record]:
    return [record for each in registry for record in each.load_records(audience, record_ids)] if record_ids else []
