from collections.abc import Iterable
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from accounts.authentication import user_of
from evaluation.admin_base import PagesAdmin
from evaluation.experiments import analysis, shadow, stages
from evaluation.experiments.forms import Draft
from evaluation.experiments.models import Experiment, Stage

_PAGE = "admin:experiments_experiment_change"
_IDLE = (Stage.DRAFT, Stage.ROLLED_BACK)


@admin.register(Experiment)
class ExperimentAdmin(PagesAdmin):
    actions = None

    class Media:
        css = {"all": ["experiments/admin.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return Experiment.objects.prefetch_related("arms", "history__by")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request, obj) and (obj is None or obj.stage in _IDLE)

    def get_deleted_objects(self, rows: Iterable[Experiment], request: HttpRequest) -> tuple[list, dict, set, list]:
        """Leaves out the shadow searches, which are deleted too but are too many to list."""
        names = [str(each) for each in rows]
        return names, {"experiments": len(names)}, set(), []

    def extra_views(self) -> dict:
        return {"edit": ("<str:pk>/edit/", self.edit_view), "move": ("<str:pk>/move/", require_POST(self.move_view))}

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        self.require(request, "view")
        listed = [(each, analysis.report(each)) for each in self.get_queryset(request).order_by("-pk")]
        return self.page(request, "list", "Experiments", listed=listed)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        self.require(request, "add")
        return self._draft(request, None)

    def edit_view(self, request: HttpRequest, pk: str) -> HttpResponse:
        return self._draft(request, self._changed(request, pk))

    def _changed(self, request: HttpRequest, pk: str) -> Experiment:
        self.require(request, "change")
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

    def detail_view(self, request: HttpRequest, experiment: Experiment) -> HttpResponse:
        values = {
            "experiment": experiment,
            "report": analysis.report(experiment, fresh=True),
            "shadow": shadow.summary(experiment, user_of(request)),
            "most_searches": shadow.MAX_SEARCHES,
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
