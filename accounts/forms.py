from django import forms
from django.contrib.auth.forms import UserCreationForm

from accounts.models import User, timezone_names


def _timezone_choices() -> list[tuple[str, str]]:
    return [(name, name.replace("_", " ")) for name in timezone_names()]


class SignupForm(UserCreationForm):
    """Creates the account of the instance's owner, or of an invited user."""

    timezone = forms.ChoiceField(
        label="Time zone", choices=_timezone_choices, initial="UTC", widget=forms.Select({"data-guess-zone": True})
    )

    field_order = ("username", "password1", "password2", "timezone")

    class Meta:
        model = User
        fields = ("username", "timezone")
        help_texts = {"username": ""}
        widgets = {"username": forms.TextInput({"autocomplete": "username"})}


class SettingsForm(forms.ModelForm):
    timezone = forms.ChoiceField(
        label="Time zone", choices=_timezone_choices, help_text="Decides what “today” and “last week” mean."
    )
    always_write_answers = forms.BooleanField(
        label="Always write an answer",
        required=False,
        help_text="The language model answers even when a quote from your memory would do. That takes more time and "
        "tokens, and needs a model to be connected.",
    )

    class Meta:
        model = User
        fields = ("timezone", "always_write_answers")
