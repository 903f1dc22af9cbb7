from typing import Any, TypeVar, cast

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from accounts.access import Scope
from accounts.authentication import user_of
from accounts.decorators import scoped_page
from curation import audit
from curation.forms import first_error
from curation.models import Action
from evaluation.dashboard import csv_export, explanations, knowledge
from evaluation.dashboard import runs as dashboard_runs
from evaluation.dashboard import traces as dashboard_traces
from evaluation.dashboard.filters import PRESETS, Filters
from evaluation.dashboard.forms import CallsForm, FiltersForm, HeadlineForm, PricesForm, TracesForm
from evaluation.dashboard.overview import overview_of
from evaluation.dashboard.panels import duration
from evaluation.dashboard.traffic import set_prices
from evaluation.runs import services
from evaluation.runs.selectors import active_runs
from routing import model_reranker
from routing.deletion import FORGOTTEN
from routing.models import Trace

_PAGE_SIZE = 50
_Form = TypeVar("_Form", bound=FiltersForm)


def _filters(form: FiltersForm) -> Filters:
    if not form.is_valid():
        raise ValidationError(first_error(form))
    return form.filters()


def _without_invalid(form: _Form) -> tuple[_Form, str]:
    """Drops invalid filters, so that the page can still be shown. Also returns a message about them."""
    if form.is_valid():
        return form, ""
    rest = cast(QueryDict, form.data).copy()
    for name in form.errors:
        rest.pop(name, None)
    return type(form)(rest, form.viewer), f"{first_error(form)} That filter was left out."


def _show(request: HttpRequest, template: str, filters: Filters, problem: str = "", **values: Any) -> HttpResponse:
    frame = {"filters": filters, "presets": PRESETS.items(), "home": filters.url("dashboard"), "problem": problem}
    return render(request, f"dashboard/{template}.html", frame | values, status=400 if problem else 200)


def _paged(form: FiltersForm, rows: QuerySet) -> tuple[list, dict[str, int | None]]:
    """Paginates without a COUNT, which would scan every row."""
    page = form.cleaned_data["page"] or 1
    found = list(rows[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE + 1])
    return found[:_PAGE_SIZE], {"newer": page - 1, "older": page + 1 if len(found) > _PAGE_SIZE else None}


@require_safe
@scoped_page
def overview(request: HttpRequest, scope: Scope) -> HttpResponse:
    return _overview(request)


def _overview(request: HttpRequest, problem: str = "", prices_form: PricesForm | None = None) -> HttpResponse:
    form, left_out = _without_invalid(FiltersForm(request.GET, user_of(request)))
    filters = _filters(form)
    found = overview_of(filters)
    return _show(
        request,
        "overview",
        filters,
        problem or left_out,
        overview=found,
        panels=found.panels,
        days_kept=settings.RECOLLECT_TRACE_DAYS,
        export=filters.url("dashboard-export"),
        prices_form=prices_form or PricesForm(instance=found.prices, label_suffix=""),
        headline_form=HeadlineForm() if filters.viewer.is_staff else None,
        running=active_runs() if filters.viewer.is_staff else (),
        may_open_runs=dashboard_runs.may_open_runs(filters.viewer),
        failed=dashboard_runs.last_failure() if filters.viewer.is_staff else None,
    )


@require_safe
@scoped_page
def export(request: HttpRequest, scope: Scope) -> HttpResponse:
    panels = overview_of(_filters(FiltersForm(request.GET, scope.user))).panels
    if not (key := request.GET.get("panel")):
        return csv_export.download("dashboard", csv_export.long(panels.values()))
    if key not in panels:
        raise Http404("There is no such panel.")
    return csv_export.download(key, csv_export.wide(panels[key]))


def _audit_listing(filters: Filters, shown: list[Trace]) -> None:
    audit.record_reading(reader=filters.viewer, action=Action.LIST, shown=shown)


@require_safe
@scoped_page
def traces(request: HttpRequest, scope: Scope) -> HttpResponse:
    form, problem = _without_invalid(TracesForm(request.GET, scope.user))
    filters = _filters(form)
    found, pages = _paged(form, dashboard_traces.find_traces(filters, form.criteria(filters)))
    _audit_listing(filters, found)
    thumbs = dashboard_traces.thumbs_on(found)
    rows = [(each, duration(each.latency_ms).text, thumbs.get(each.pk)) for each in found]
    is_partial = filters.owner is None and not dashboard_traces.reads_others(filters.viewer)
    return _show(
        request, "traces", filters, problem, form=form, rows=rows, pages=pages, is_partial=is_partial, cleared=FORGOTTEN
    )


@require_safe
@scoped_page
def export_traces(request: HttpRequest, scope: Scope) -> HttpResponse:
    form = TracesForm(request.GET, scope.user)
    filters = _filters(form)
    found = list(dashboard_traces.find_traces(filters, form.criteria(filters))[: dashboard_traces.MAX_EXPORTED])
    _audit_listing(filters, found)
    return csv_export.download("traces", dashboard_traces.as_rows(filters, found))


@require_safe
@scoped_page
def trace(request: HttpRequest, scope: Scope, pk: int) -> HttpResponse:
    reader = scope.user
    found = dashboard_traces.get_trace(reader, pk)
    placed = explanations.ranked_memories(reader, found)
    audit.record_reading(reader=reader, action=Action.READ, shown=[found, *(p.memory for p in placed if p.memory)])
    values = {
        "trace": found,
        "placed": placed,
        "families": explanations.families(placed),
        "stages": explanations.stages(found),
    }
    values["was_reranked"] = model_reranker.STAGE in found.stages
    more = {"took": duration(found.latency_ms).text, "failure": dashboard_traces.failure_of(found)}
    return render(request, "dashboard/trace.html", values | more)


@require_safe
@scoped_page
def calls(request: HttpRequest, scope: Scope) -> HttpResponse:
    form = CallsForm(request.GET, scope.user)
    filters, tool = _filters(form), form.cleaned_data["tool"]
    found, pages = _paged(form, knowledge.calls_of(filters, tool=tool, failed=form.cleaned_data["failed"]))
    rows = [(each, duration(each.latency_ms).text) for each in found]
    return _show(request, "calls", filters, tool=tool, failed=form.cleaned_data["failed"], rows=rows, pages=pages)


def _back(request: HttpRequest, anchor: str = "") -> HttpResponse:
    return redirect(_filters(FiltersForm(request.GET, user_of(request))).url("dashboard") + anchor)


@require_POST
@scoped_page
def prices(request: HttpRequest, scope: Scope) -> HttpResponse:
    form = PricesForm(request.POST, label_suffix="")
    if not form.is_valid():
        return _overview(request, f"The prices were not saved. {first_error(form)}", form)
    set_prices(user=scope.user, **form.cleaned_data)
    return _back(request, "#cost")


@require_POST
@scoped_page
def choose_headline(request: HttpRequest, scope: Scope) -> HttpResponse:
    form = HeadlineForm(request.POST)
    if not form.is_valid():
        return _overview(request, "That set's run has been deleted or replaced. Choose again.")
    services.choose_headline(user=scope.user, run=form.cleaned_data["run"])
    return _back(request)


@require_POST
@scoped_page
def start(request: HttpRequest, scope: Scope) -> HttpResponse:
    dashboard_runs.start_starter_runs(user=scope.user)
    return _back(request)


@require_safe
@scoped_page
def progress(request: HttpRequest, scope: Scope) -> HttpResponse:
    runs = active_runs() if scope.user.is_staff else ()
    return JsonResponse({run.pk: {"stage": run.doing, "progress": run.progress} for run in runs})
