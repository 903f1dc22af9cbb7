from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.db.models.fields.json import KeyTransform
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from accounts.authentication import user_of
from evaluation import hypotheses
from evaluation.admin_base import PagesAdmin
from evaluation.metrics import LOWER_IS_BETTER
from evaluation.models import Run, ScoredQuestion
from evaluation.runs import services
from evaluation.runs import views as run_views
from evaluation.runs.forms import StartForm
from evaluation.runs.reports import MAIN, label_of, shown
from evaluation.runs.selectors import active_runs, compare

_RUNS = "admin:evaluation_run_changelist"


class RecordAdmin(PagesAdmin):
    """Read-only rows. The permission to view runs also covers their questions."""

    list_per_page = 50

    class Media:
        css = {"all": ["evaluation/runs.css"]}
        js = [forms.Script("evaluation/runs.js", type="module")]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return any(map(request.user.has_perm, ("evaluation.view_run", "evaluation.change_run")))

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if any("\0" in value for value in request.GET.values()):  # which PostgreSQL would refuse
            return redirect(request.path)
        return super().changelist_view(request, extra_context)


@admin.register(Run)
class RunAdmin(RecordAdmin):
    list_display = ("run", "state", "recall", "also", "asked", "started")
    list_filter = ("kind", "status", "dataset", "strategy", "cross_validated")
    actions = ("compare_two", "cancel")
    list_before_template = "admin/evaluation/above.html"

    @admin.display(ordering="dataset")
    def run(self, run: Run) -> str:
        return f"{run}, cross-validated" if run.cross_validated else str(run)

    @admin.display(description="questions", ordering="questions")
    def asked(self, run: Run) -> int | None:
        return run.questions or None

    @admin.display(ordering="created_at")
    def started(self, run: Run) -> str:
        return f"{timezone.localtime(run.created_at):%Y-%m-%d %H:%M}"

    @admin.display(description="status", ordering="status")
    def state(self, run: Run) -> str:
        return render_to_string("admin/evaluation/state.html", {"run": run})

    @admin.display(description="recall@5")
    def recall(self, run: Run) -> float | None:
        return round(run.metrics["recall@5"], 3) if "recall@5" in run.metrics else None

    def also(self, run: Run) -> str:
        name = next(name for name in MAIN[run.kind] if name != "recall@5")
        return f"{label_of(name)}: {shown(name, run.metrics.get(name))}" if run.status == Run.Status.DONE else "-"

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request, obj) and not (obj and obj.is_active)

    def get_deleted_objects(self, runs: Iterable[Run], request: HttpRequest) -> tuple[list, dict, set, list]:
        """Leaves out the runs' questions, which are deleted too but are too many to list."""
        names = [str(run) for run in runs]
        return names, {"runs": len(names)}, set(), [f"{run} (cancel it first)" for run in runs if run.is_active]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"verdicts": hypotheses.from_runs})

    def extra_views(self) -> dict:
        return {
            "progress": ("progress/", self.progress_view),
            "starter": ("starter/", require_POST(self.starter_view)),
            "compare": ("<int:pk>/compare/", self.compare_view),
            "cancel": ("<int:pk>/cancel/", require_POST(self.cancel_view)),
        }

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        self.require(request, "add")
        sent = (request.POST, request.FILES) if request.method == "POST" else ()
        form = StartForm(*sent, may_name_a_path=user_of(request).is_superuser)
        if form.is_valid():
            try:
                runs = form.queue()
            except ValidationError as error:
                form.add_error(None, error)
            else:
                return redirect(runs[0].url if len(runs) == 1 else _RUNS)
        if form.is_bound:
            form.keep_file()
        return self.page(request, "start", "Start a run", form=form)

    def detail_view(self, request: HttpRequest, run: Run) -> HttpResponse:
        return self.page(request, "run", str(run), **run_views.run_context(run))

    def starter_view(self, request: HttpRequest) -> HttpResponse:
        self.require(request, "add")
        services.queue_starter_runs()
        return redirect(_RUNS)

    def progress_view(self, request: HttpRequest) -> HttpResponse:
        self.require(request, "view")
        services.fail_abandoned_runs()  # the worker does so too, but may be the one that died
        return JsonResponse({run.pk: {"stage": run.doing, "progress": run.progress} for run in active_runs()})

    def compare_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        candidate, baseline = self.viewed(request, str(pk)), self.viewed(request, request.GET.get("with", ""))
        try:
            comparison = compare(baseline, candidate)
        except ValidationError as error:
            messages.error(request, error.messages[0])
            return redirect(_RUNS)
        values = run_views.comparison_context(comparison, request.GET.get("metric", ""))
        return self.page(request, "comparison", "Two runs compared", **values)

    def cancel_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        run = self.viewed(request, str(pk))
        self.require(request, "add")
        self.cancel(request, Run.objects.filter(pk=pk))
        return redirect(run.url)

    @admin.action(description="Compare the two selected runs", permissions=["view"])
    def compare_two(self, request: HttpRequest, runs: QuerySet[Run]) -> HttpResponse | None:
        pks = list(runs.order_by("pk").values_list("pk", flat=True)[:3])
        if len(pks) != 2:
            messages.error(request, "Select exactly two runs.")
            return None
        return redirect(f"{reverse('admin:evaluation_run_compare', args=[pks[1]])}?with={pks[0]}")

    @admin.action(description="Cancel the selected runs", permissions=["add"])
    def cancel(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        if not services.cancel_runs(runs=runs):
            messages.warning(request, "Only a run that is queued or running can be cancelled.")


class WorstBy(admin.SimpleListFilter):
    title, parameter_name = "worst", "metric"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, label_of(name)) for name in dict.fromkeys(name for names in MAIN.values() for name in names)]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        return queryset.filter(metrics__has_key=self.value()) if self.value() else queryset


@admin.register(ScoredQuestion)
class ScoredQuestionAdmin(RecordAdmin):
    list_filter = (WorstBy, "category", "level")
    list_select_related = ("run",)
    search_fields = ("text",)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_list_display(self, request: HttpRequest) -> tuple:
        asked = request.GET.get("metric")

        @admin.display(description=label_of(asked) if asked else "score")
        def score(row: ScoredQuestion) -> str:
            name = asked or MAIN[row.run.kind][0]
            return shown(name, row.metrics[name]) if name in row.metrics else "-"

        return ("question", score, "category", "level", "history", "run")

    def get_ordering(self, request: HttpRequest) -> tuple:
        if not (name := request.GET.get("metric")):
            return ("-run", "number")
        score = KeyTransform(name, "metrics")
        return (score.desc() if name in LOWER_IS_BETTER else score.asc(), "-run", "number")

    def question(self, row: ScoredQuestion) -> str:
        return row.text if len(row.text) <= 140 else f"{row.text[:140]}…"

    def detail_view(self, request: HttpRequest, row: ScoredQuestion) -> HttpResponse:
        return self.page(request, "question", str(row), **run_views.question_context(row))
