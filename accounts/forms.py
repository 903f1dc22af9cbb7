from django import forms
from django.contrib.auth.forms import UserCreationForm

from accounts.models import User, timezone_names


def _zones() -> list[tuple[str, str]]:
    return [(name, name.replace("_", " ")) for name in timezone_names()]


class OwnerForm(UserCreationForm):
    """For whoever makes their own account: the owner, or someone invited."""

    timezone = forms.ChoiceField(
        label="Time zone", choices=_zones, initial="UTC", widget=forms.Select({"data-guess-zone": True})
    )

    field_order = ("username", "password1", "password2", "timezone")

    class Meta:
        model = User
        fields = ("username", "timezone")
        help_texts = {"username": ""}
        widgets = {"username": forms.TextInput({"autocomplete": "username"})}


class ZoneForm(forms.ModelForm):
    timezone = forms.ChoiceField(
        label="Time zone", choices=_zones, help_text="Decides what “today” and “last week” mean."
    )

    class Meta:
        model = User
        fields = ("timezone",)
