from dataclasses import asdict

from django import forms
from django.http import QueryDict

from evaluation.experiments import stages
from evaluation.experiments.models import Experiment
from evaluation.labels.forms import VariantForm


class PlanForm(forms.ModelForm):
    class Meta:
        model = Experiment
        fields = ("name", "unit", "primary", "effect_percent", "planned")


class Draft:
    """The three forms of an experiment that has not started: its plan, and each arm."""

    def __init__(self, sent: QueryDict | None, experiment: Experiment | None = None) -> None:
        users = stages.active_users()
        unit = stages.suggested_unit(users)
        self.plan = PlanForm(sent, instance=experiment, initial=None if experiment else {"unit": unit})
        self.plan.fields[
            "unit"
        ].help_text = f"By user takes about {stages.ENOUGH_USERS} active users. This instance has {users:,}."
        before = [asdict(arm.variant) for arm in experiment.pair] if experiment else [{}, {}]
        self.arms = {
            name: VariantForm(sent, prefix=name, initial=initial)
            for name, initial in zip(("control", "treatment"), before, strict=True)
        }

    def is_valid(self) -> bool:
        return all(form.is_valid() for form in (self.plan, *self.arms.values()))

    def save(self) -> Experiment:
        control, treatment = (form.variant for form in self.arms.values())
        return stages.save_draft(experiment=self.plan.instance, control=control, treatment=treatment)
