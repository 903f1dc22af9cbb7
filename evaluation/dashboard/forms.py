from datetime import date
from typing import Any, cast

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q
from django.http import QueryDict
from django.utils import timezone

from accounts.models import User
from curation.forms import DayField
from evaluation.dashboard.feedback import NO_DOMAIN, STEPS
from evaluation.dashboard.filters import DEFAULT_PRESET, PRESETS, Filters, Period, between, hour_from, preset
from evaluation.dashboard.models import Prices
from evaluation.dashboard.panels import counted
from evaluation.dashboard.traces import KINDS
from evaluation.dashboard.traffic import LEVELS
from evaluation.runs.selectors import chosen_set, headline_choices
from routing.models import Trace

_FIRST_DAY = date(2000, 1, 1)
_LIMITS = [MinValueValidator(_FIRST_DAY), MaxValueValidator(date(2099, 12, 31))]
_ANY = [("", "Any")]


class FiltersForm(forms.Form):
    period = forms.ChoiceField(choices=PRESETS.items(), required=False)
    date_from = DayField(label="From", required=False, validators=_LIMITS)
    date_to = DayField(label="To", required=False, validators=_LIMITS)
    hour = forms.IntegerField(required=False, min_value=10**9, max_value=4 * 10**9)
    whose = forms.ChoiceField(choices=[("all", "all"), ("mine", "mine")], required=False)
    page = forms.IntegerField(required=False, min_value=1, max_value=1000)

    def __init__(self, query: QueryDict, viewer: User) -> None:
        super().__init__(query, label_suffix="")
        self.viewer = viewer

    def clean(self) -> dict[str, Any]:
        first, last = self.cleaned_data.get("date_from"), self.cleaned_data.get("date_to")
        if first and last and first > last:
            self.add_error("date_to", "It lies before the first day.")
        return self.cleaned_data

    def filters(self) -> Filters:
        owner = None if self.viewer.is_staff and self.cleaned_data["whose"] != "mine" else self.viewer
        return Filters(self.viewer, owner, self._period(owner))

    def _period(self, owner: User | None) -> Period:
        chosen, zone = self.cleaned_data, self.viewer.zone
        if chosen["hour"]:
            return hour_from(chosen["hour"], zone)
        traces = Trace.objects.filter(user=owner) if owner else Trace.objects.all()
        times = traces.order_by("created_at").values_list("created_at", flat=True)
        if not (chosen["date_from"] or chosen["date_to"]):
            name = chosen["period"] or DEFAULT_PRESET
            return preset(name, zone, times.first() if name == "all" else None)
        last = chosen["date_to"] or max(timezone.localdate(timezone=zone), chosen["date_from"])
        first = chosen["date_from"] or min(timezone.localdate(times.first(), zone), last)
        return between(first, last, zone, {"date_from": first, "date_to": last})


class TracesForm(FiltersForm):
    level = forms.TypedChoiceField(choices=[*_ANY, *LEVELS.items()], coerce=int, empty_value=None, required=False)
    only = forms.ChoiceField(label="Kind", choices=_ANY + [(k, name) for k, (name, _) in KINDS.items()], required=False)
    steps = forms.ChoiceField(choices=_ANY + [(name, name) for name in STEPS], required=False)
    domain = forms.CharField(max_length=50, required=False)
    least_ms = forms.IntegerField(label="At least, in ms", min_value=0, max_value=10**9, required=False)

    def criteria(self, filters: Filters) -> Q:
        chosen = self.cleaned_data
        lookups = {
            "level": chosen["level"],
            "steps__range": STEPS.get(chosen["steps"]),
            "latency_ms__gte": chosen["least_ms"],
        }
        wanted = Q(**{lookup: value for lookup, value in lookups.items() if value})
        if chosen["domain"]:
            wanted &= Q(domain="" if chosen["domain"] == NO_DOMAIN else chosen["domain"])
        return wanted & KINDS[chosen["only"]][1](filters) if chosen["only"] else wanted


class CallsForm(FiltersForm):
    tool = forms.CharField(max_length=64)
    failed = forms.BooleanField(required=False)


class PricesForm(forms.ModelForm):
    class Meta:
        model = Prices
        fields = ("input", "output", "output_percent", "currency")


class SetField(forms.ModelChoiceField):
    def label_from_instance(self, run: Any) -> str:
        return f"{run.dataset}, {counted(run.questions, 'question')}, {timezone.localtime(run.created_at):%Y-%m-%d}"


class HeadlineForm(forms.Form):
    run = SetField(None, label="The headline's set", required=False, empty_label="Starter, or else the first scored")

    def __init__(self, data: QueryDict | None = None) -> None:
        super().__init__(data, label_suffix="")
        runs, chosen = headline_choices(), chosen_set()
        cast(SetField, self.fields["run"]).queryset = runs
        self.has_choices = runs.exists()
        self.initial["run"] = chosen and runs.filter(dataset=chosen.dataset, digest=chosen.digest).first()
