"""Deletes shadow searches that name a deleted memory or a cleared question."""

from evaluation.experiments.models import ShadowSearch
from memories.deletion.handlers import DeletionHandler
from memories.deletion.leaks import id_array


class ShadowSearchHandler(DeletionHandler):
    def delete(self, memory_ids: list[int]) -> None:
        """Relies on running after the handlers that clear traces."""
        searches = ShadowSearch.objects.all()
        named = searches.filter(control__overlap=id_array(memory_ids)) | searches.filter(
            treatment__overlap=id_array(memory_ids)
        )
        (named | searches.filter(trace__query="")).delete()
