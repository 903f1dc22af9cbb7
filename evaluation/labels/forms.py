from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict

from evaluation.labels.variants import AS_SERVED, CHOICES, Variant
from memories.ids import memory_pk

_ANSWERS = {"relevant": True, "irrelevant": False, "": None}


class VariantForm(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, choices in CHOICES.items():
            self.fields[name] = forms.ChoiceField(choices={"": AS_SERVED} | choices, required=False)

    @property
    def variant(self) -> Variant:
        return Variant(**self.cleaned_data)

    def clean(self) -> None:
        self.variant.check()


def labels_in(sent: QueryDict) -> dict[int, bool | None]:
    """From fields that are named by memories' ids."""
    said = {}
    for name in (name for name in sent if name.startswith("mem_")):
        if (pk := memory_pk(name)) is None or sent[name] not in _ANSWERS:
            raise ValidationError("A label must name a memory, and be “relevant”, “irrelevant” or empty.")
        said[pk] = _ANSWERS[str(sent[name])]
    return said
