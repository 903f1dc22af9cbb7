"""Forms that the admin and “My memory” share."""

from datetime import date, datetime, time
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator

from accounts.access import Scope
from curation.selectors import Criteria, Tier
from memories.api.fields import MAX_CONTENT_CHARS, MAX_TOPIC_CHARS
from memories.models import MemoryType
from nlp.dates import EARLIEST, LATEST


def first_error(form: forms.BaseForm) -> str:
    name, errors = next(iter(form.errors.items()))
    return f"{form[name].label}: {errors[0]}" if name in form.fields else str(errors[0])


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
    default_validators = [MinValueValidator(EARLIEST.date()), MaxValueValidator(LATEST.date())]


class ContentField(forms.CharField):
    widget = forms.Textarea({"rows": 8, "dir": "auto"})

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_CONTENT_CHARS, **options)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class ContentForm(forms.Form):
    content = ContentField(label="Text")


class PersonForm(forms.Form):
    name = forms.CharField(label="Name", max_length=100, required=False)
    relation = forms.CharField(label="Who they are", max_length=100, required=False)
    content = forms.CharField(label="What to know", max_length=500, required=False)

    def clean(self) -> None:
        if not self.errors and sum(bool(value.strip(" :")) for value in self.cleaned_data.values()) < 2:
            raise ValidationError("Give at least two of: their name, who they are to you, and what to know.")


class ItemForm(forms.Form):
    name = forms.CharField(label="List", max_length=60, required=False)
    content = forms.CharField(label="Item", max_length=200)


def _choice(label: str, choices: Any = (), coerce: Any = str) -> forms.TypedChoiceField:
    return forms.TypedChoiceField(label=label, choices=choices, coerce=coerce, required=False, empty_value=None)


class CriteriaForm(forms.Form):
    q = forms.CharField(label="Search", required=False, max_length=MAX_TOPIC_CHARS, widget=forms.SearchInput)
    by = _choice("Match", [("", "By meaning"), ("words", "Every word")])
    owner = _choice("Owner", coerce=int)
    workspace = _choice("Workspace", coerce=int)
    type = _choice("Type", [("", "Any"), *MemoryType.choices])
    tier = _choice("Tier", [("", "Any"), *Tier.choices], Tier)
    date_from = DayField(label="From", required=False)
    date_to = DayField(label="To", required=False)

    def __init__(self, data: Any, scope: Scope) -> None:
        super().__init__(data, label_suffix="")
        self.zone = scope.user.zone
        grants = sorted(scope.grants, key=lambda grant: grant.name.lower())
        owners = {grant.owner_id: grant.name.rpartition("/")[0] or scope.user.username for grant in grants}
        fields: Any = self.fields
        fields["by"].widget.attrs["aria-label"] = "Match"
        fields["owner"].choices = [("", "Anyone"), *owners.items()]
        fields["workspace"].choices = [("", "All"), *((grant.workspace_id, grant.name) for grant in grants)]

    def clean(self) -> None:
        first, last = self.cleaned_data.get("date_from"), self.cleaned_data.get("date_to")
        if first and last and first > last:
            raise ValidationError("The last day must not be before the first.")

    def _moment(self, day: date | None, at: time) -> datetime | None:
        return datetime.combine(day, at, self.zone) if day else None

    def criteria(self) -> Criteria:
        given = self.cleaned_data
        return Criteria(
            q=given["q"],
            by_words=given["by"] == "words",
            owner=given["owner"],
            workspace=given["workspace"],
            type=given["type"] or "",
            tier=given["tier"],
            date_from=self._moment(given["date_from"], time.min),
            date_to=self._moment(given["date_to"], time.max),
        )


class RetentionForm(forms.Form):
    days = forms.IntegerField(label="Days", required=False, min_value=1, max_value=36_500)
