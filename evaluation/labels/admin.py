from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.admin import StaffReadOnlyAdmin, scope_for
from accounts.authentication import user_of
from core.cleaning import clean_text
from curation import audit
from curation.models import Action
from curation.relations import visible_traces
from evaluation.admin_base import PagesAdmin, parse_id
from evaluation.labels import selectors, services
from evaluation.labels.forms import VariantForm, labels_in
from evaluation.labels.models import Label, Trial
from routing.models import Trace

_TRIALS = "admin:labels_trial_changelist"
_MAX_SEARCH_LENGTH = 500


class StaffAdmin(StaffReadOnlyAdmin, PagesAdmin):
    """Open to all staff, and limited to what each may read."""

    class Media:
        css = {"all": ["experiments/admin.css"]}

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Label)
class LabelAdmin(StaffAdmin):
    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return Label.objects.filter(trace__in=visible_traces(user_of(request)))

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Django asks it before it deletes a labelled trace."""
        return obj is not None and services.may_label(user_of(request), obj.trace)

    def extra_views(self) -> dict:
        return {"trace": ("trace/<str:pk>/", self.trace_view)}

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        reader, queue = user_of(request), selectors.queue_named(request.GET.get("show"))
        listed, older = selectors.queue_page(reader, queue, parse_id(request.GET.get("before")))
        audit.record_reading(reader=reader, action=Action.LIST, shown=[each.trace for each in listed])
        values = {"listed": listed, "older": older, "queue": queue, "queues": selectors.QUEUES}
        return self.page(request, "questions", "Labelling", **values)

    def detail_view(self, request: HttpRequest, label: Label) -> HttpResponse:
        return redirect("admin:labels_label_trace", label.trace_id)

    def trace_view(self, request: HttpRequest, pk: str) -> HttpResponse:
        from evaluation.labels.candidates import candidates_for  # imports the whole pipeline, which start-up skips

        reader, queue = user_of(request), selectors.queue_named(request.GET.get("show"))
        if (trace := visible_traces(reader).filter(pk=parse_id(pk)).select_related("user").first()) is None:
            raise Http404("There is no such trace.")
        said: dict[int, bool | None] = {}
        if request.method == "POST":
            try:
                said = labels_in(request.POST)
                return self._save(request, trace, queue, said)
            except ValidationError as error:
                messages.error(request, error.messages[0])
        search = clean_text(request.GET.get("q", "")).strip()[:_MAX_SEARCH_LENGTH]
        is_askable = selectors.askable(Trace.objects.filter(pk=trace.pk)).exists()
        candidates = candidates_for(scope_for(request), trace, search) if is_askable else []
        candidates = [each.ticked(said[each.memory.pk]) if each.memory.pk in said else each for each in candidates]
        shown: list[audit.Readable] = [trace, *(each.memory for each in candidates)]
        audit.record_reading(reader=reader, action=Action.SEARCH if search else Action.READ, shown=shown)
        values = {"trace": trace, "candidates": candidates, "search": search, "queue": queue, "is_askable": is_askable}
        return self.page(request, "question", str(trace), may_label=services.may_label(reader, trace), **values)

    def _save(self, request: HttpRequest, trace: Trace, queue: str, said: dict[int, bool | None]) -> HttpResponse:
        services.label(scope=scope_for(request), trace=trace, said=said)
        messages.success(request, "The labels are saved.")
        following = selectors.next_in_queue(user_of(request), queue, trace) if "next" in request.POST else trace
        address = reverse("admin:labels_label_trace", args=[following.pk]) if following else None
        return redirect(f"{address or reverse('admin:labels_label_changelist')}?show={queue}")


@admin.register(Trial)
class TrialAdmin(StaffAdmin):
    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return selectors.visible_trials(user_of(request)).select_related("by")

    def extra_views(self) -> dict:
        return {"act": ("act/", require_POST(self.act_view))}

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return self._overview(request, VariantForm())

    def _overview(self, request: HttpRequest, form: VariantForm) -> HttpResponse:
        reader = user_of(request)
        values = {
            "count": len(selectors.questions_for(reader)),
            "least": services.MIN_TO_REFIT,
            "is_curator": services.is_curator(reader),
            "serving": selectors.serving(),
            "trials": self.get_queryset(request).order_by("-pk")[:50],
        }
        return self.page(request, "trials", "Replays and refits", form=form, **values)

    def detail_view(self, request: HttpRequest, trial: Trial) -> HttpResponse:
        values = {"trial": trial, "serving": selectors.serving(), "is_curator": services.is_curator(user_of(request))}
        response = self.page(request, "trial", str(trial), **values)
        if trial.is_unfinished:
            response["Refresh"] = "2"
        return response

    def act_view(self, request: HttpRequest) -> HttpResponse:
        by, form = user_of(request), VariantForm(request.POST)
        try:
            if "roll_back" in request.POST:
                services.roll_back(by=by, refit_id=parse_id(request.POST.get("roll_back")))
                messages.success(request, "Rolled back. Every process follows within five seconds.")
                return redirect(_TRIALS)
            if not form.is_valid():
                return self._overview(request, form)
            is_refit = "refit" in request.POST
            trial = services.queue_refit(by=by) if is_refit else services.queue_replay(by=by, variant=form.variant)
        except ValidationError as error:
            messages.error(request, error.messages[0])
            return self._overview(request, form)
        return redirect("admin:labels_trial_change", trial.pk)
