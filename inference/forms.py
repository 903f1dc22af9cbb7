from contextlib import suppress
from urllib.parse import SplitResult, urlsplit

from django import forms
from django.http import HttpRequest

from inference import services
from inference.llm.configuration import OPENAI, Endpoint
from inference.local.names import RECOMMENDED, LocalModelError, validate_name
from inference.models import ChosenModel

PRESETS = {
    "OpenAI": OPENAI,
    "Anthropic": "https://api.anthropic.com/v1",
    "Gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
    "Ollama": "http://127.0.0.1:11434/v1",
    "llama.cpp": "http://127.0.0.1:8080/v1",
    "vLLM": "http://127.0.0.1:8000/v1",
    "OpenRouter": "https://openrouter.ai/api/v1",
}
_NO_AUTOCORRECT = {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}


class ServerForm(forms.Form):
    base_url = forms.CharField(
        label="Address",
        max_length=500,
        widget=forms.URLInput({**_NO_AUTOCORRECT, "placeholder": "https://example.org/v1"}),
    )
    key = forms.RegexField(
        r"^[!-~]*\Z",
        label="Key",
        required=False,
        strip=True,
        max_length=4000,
        widget=forms.PasswordInput({"autocomplete": "new-password", "placeholder": "If the server needs one"}),
        error_messages={"invalid": "A key has no spaces or accents. Copy it again."},
    )
    drop_key = forms.BooleanField(label="Remove the saved key", required=False)
    name = forms.CharField(label="Model", max_length=200, widget=forms.TextInput(_NO_AUTOCORRECT))

    def __init__(self, role: ChosenModel.Role, request: HttpRequest | None = None) -> None:
        self.role, self._request = role, request
        data = request.POST if request else None
        chosen = ChosenModel.objects.filter(role=role, is_local=False).first()
        initial = {"base_url": chosen.base_url, "name": chosen.name} if chosen else {}
        super().__init__(data, initial=initial, auto_id=f"{role.name.lower()}-%s", label_suffix="")
        self.keyed_address = chosen.base_url if chosen and chosen.sealed_key else ""
        self.fields["name"].widget.attrs["list"] = f"{role.name.lower()}-names"

    def clean_base_url(self) -> str:
        address = self.cleaned_data["base_url"].rstrip("/").removesuffix("/chat/completions")
        with suppress(ValueError):
            parts = urlsplit(address)
            if "@" in parts.netloc or "?" in address or "#" in address:
                raise forms.ValidationError("Give the address alone, with no password or query. A key goes below.")
            if self._is_recollect(parts):  # vLLM's usual port is ours too, and requests would loop
                raise forms.ValidationError("That is Recollect’s own address. Give the port of the model’s server.")
            is_one_word = address.isprintable() and " " not in address
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_one_word:
                return address
        raise forms.ValidationError(f"The address must look like {PRESETS['Ollama']}.")

    def _is_recollect(self, address: SplitResult) -> bool:
        assert self._request
        is_here = address.hostname in ("localhost", "127.0.0.1", "::1")
        return is_here and str(address.port) == self._request.get_port()

    def endpoint(self) -> Endpoint:
        data = self.cleaned_data
        saved = "" if data["drop_key"] else services.saved_key(role=self.role, base_url=data["base_url"])
        return Endpoint(data["base_url"], data["key"] or saved, data["name"])


class LocalForm(forms.Form):
    name = forms.CharField(label="Model to run", initial=RECOMMENDED, widget=forms.TextInput(_NO_AUTOCORRECT))

    def clean_name(self) -> str:
        try:
            return validate_name(self.cleaned_data["name"])
        except LocalModelError as error:
            raise forms.ValidationError(str(error)) from None
