"""The list of memories, with one form for search and filters."""

from typing import Any

from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.http import HttpRequest
from django.utils import timezone
from unfold.views import ChangeList

from accounts.admin import scope_for
from curation import selectors
from curation.forms import CriteriaForm, problem_of
from curation.tiers import tier_of


class MemoryList(ChangeList):
    queryset: QuerySet
    result_list: Any

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet:
        scope = scope_for(request)
        self.form = CriteriaForm(request.GET, scope)
        if self.get_filters_params().keys() - self.form.fields.keys():
            raise IncorrectLookupParameters  # ignoring one would select more than was meant
        self.filter_specs, self.has_filters, self.has_active_filters = (), False, self.form.has_changed()
        self.problem = "" if self.form.is_valid() else problem_of(self.form)
        return self.root_queryset.none() if self.problem else selectors.find(scope, self.form.criteria())

    def get_results(self, request: HttpRequest) -> None:
        # The page is chosen by id alone, which an index can do, and only its own rows are read.
        everything = self.queryset
        self.queryset = everything.values_list("pk", flat=True)
        super().get_results(request)
        pks: list[int] = list(self.result_list)
        rows = self.root_queryset.defer("content", "metadata").annotate(opening=Left("content", 240)).in_bulk(pks)
        names, now = scope_for(request).names, timezone.now()
        for memory in rows.values():
            memory.place, memory.tier = names[memory.workspace_id], tier_of(memory, now)
        self.queryset, self.result_list = everything, [rows[pk] for pk in pks if pk in rows]
        self.full_result_count = self.result_count
