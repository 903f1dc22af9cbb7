from collections.abc import Iterable
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from accounts.authentication import user_of
from evaluation.experiments import analysis, shadow, stages
from evaluation.experiments.forms import Draft
from evaluation.experiments.models import Experiment, Stage
from evaluation.labels.views import PagesAdmin

_PAGE = "admin:experiments_experiment_change"
_IDLE = (Stage.DRAFT, Stage.ROLLED_BACK)


@admin.register(Experiment)
class ExperimentAdmin(PagesAdmin):
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return Experiment.objects.prefetch_related("arms", "history__by")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request, obj) and (obj is None or obj.stage in _IDLE)

    def get_deleted_objects(self, rows: Iterable[Experiment], request: HttpRequest) -> tuple[list, dict, set, list]:
        """Its shadow searches go with it, and are too many to list."""
        names = [str(each) for each in rows]
        return names, {"experiments": len(names)}, set(), []

    def get_urls(self) -> list[URLPattern]:
        views = {"edit": self.edit_view, "move": require_POST(self.move_view)}
        own = [
            path(f"<str:pk>/{name}/", self.admin_site.admin_view(view), name=f"experiments_experiment_{name}")
            for name, view in views.items()
        ]
        return [*own, *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        listed = [(each, analysis.report(each)) for each in self.get_queryset(request).order_by("-pk")]
        return self.page(request, "list", "Experiments", listed=listed)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        return self._draft(request, None)

    def edit_view(self, request: HttpRequest, pk: str) -> HttpResponse:
        return self._draft(request, self._changed(request, pk))

    def _changed(self, request: HttpRequest, pk: str) -> Experiment:
        if not self.has_change_permission(request):
            raise PermissionDenied
        return self.viewed(request, pk)

    def _draft(self, request: HttpRequest, experiment: Experiment | None) -> HttpResponse:
        title = str(experiment or "New experiment")
        draft = Draft(request.POST if request.method == "POST" else None, experiment)
        if draft.is_valid():
            try:
                return redirect(_PAGE, draft.save().pk)
            except ValidationError as error:
                draft.plan.add_error(None, error)
        return self.page(request, "draft", title, draft=draft)

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        experiment = self.viewed(request, object_id)
        values = {
            "experiment": experiment,
            "report": analysis.report(experiment, fresh=True),
            "shadow": shadow.summary(experiment, user_of(request)),
            "most_searches": shadow.MOST_SEARCHES,
            "moves": stages.next_stages(experiment) if self.has_change_permission(request) else [],
            "may_delete": self.has_delete_permission(request, experiment),
        }
        return self.page(request, "experiment", str(experiment), **values)

    def move_view(self, request: HttpRequest, pk: str) -> HttpResponse:
        experiment = self._changed(request, pk)
        try:
            stages.move(experiment=experiment, stage=request.POST.get("stage", ""), by=user_of(request))
        except ValidationError as error:
            messages.error(request, error.messages[0])
        return redirect(_PAGE, experiment.pk)
