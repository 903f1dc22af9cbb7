from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import SimpleUploadedFile

from evaluation.datasets import BUNDLED
from evaluation.models import Run
from evaluation.runs import services
from evaluation.runs.judge import judge_named
from memories.retrieval.strategies import STRATEGIES

_MAX_UPLOAD_BYTES = 20 * 1024 * 1024
_SETS = {
    "starter": "starter: conversations that the ranker was never fitted on",
    "notes": "notes: plain notes",
    "chats": "chats: short chats with an assistant",
    "lives": "lives: a year of hasty chats each, with changes, lists and sums (for chat)",
    "lives-held-out": "lives-held-out: seven more, that nothing was fitted on",
    "ambient-test": "ambient-test: requests that a memory bears on, and others (for chat)",
    "retention": "retention: facts told early in very long chats (for chat)",
    "requests": "requests: routing, domains and tool choice (the options below do not apply)",
}


def _boxes(names: Any, **options: Any) -> forms.MultipleChoiceField:
    choices = [(name, name) for name in names]
    return forms.MultipleChoiceField(choices=choices, widget=forms.CheckboxSelectMultiple, required=False, **options)


class StartForm(forms.Form):
    bundled = forms.ChoiceField(label="A bundled set", choices=_SETS, required=False)
    file = forms.FileField(
        label="Or a file",
        required=False,
        help_text="JSON in Recollect’s format or LoCoMo’s, up to 20 MB. The run keeps excerpts, which staff can read.",
    )
    kept = forms.CharField(required=False, widget=forms.HiddenInput)  # the token of a file that was sent before
    path = forms.CharField(
        label="Or a path on the server",
        required=False,
        max_length=1000,
        help_text="A file or folder, as for the command evaluate. BEAM, PrefEval and Memora are read this way.",
    )
    strategies = _boxes(STRATEGIES, initial=["default"], help_text="Each makes a run of its own.")
    gates = _boxes(services.GATES, help_text="A gate decides whether a chat turn searches at all.")
    cross_validate = forms.BooleanField(label="Score each history with weights fitted on the others", required=False)
    chat = forms.BooleanField(
        label="Send each question through chat, and score what the turn had in hand", required=False
    )
    answers = forms.BooleanField(label="Answer a sample of the questions, with the language model", required=False)
    sample = forms.IntegerField(
        label="Questions to draw",
        min_value=1,
        max_value=services.MAX_SAMPLE,
        required=False,
        help_text=f"For chat and answers. If empty, the language model answers {services.SAMPLE}, and chat gets all.",
    )
    judge = forms.CharField(
        label="Judge model",
        required=False,
        max_length=255,
        initial=lambda: settings.RECOLLECT_JUDGE_MODEL,
        help_text="On the server that answers. Without one, the answers are kept but not scored. Chat uses none.",
    )

    def __init__(self, *args: Any, may_name_a_path: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        self._may_name_a_path = may_name_a_path
        self.kept_file: tuple[str, str] | None = None  # its name and token
        if not may_name_a_path:
            del self.fields["path"]

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("kept") and not given.get("file"):
            if (upload := services.kept_upload(given["kept"])) is None:
                raise ValidationError({"file": "The file that you sent before is no longer kept. Choose it again."})
            given["file"] = SimpleUploadedFile(upload.name, bytes(upload.content))
        if self.data.get("path") and not self._may_name_a_path:
            raise ValidationError("Only a superuser may name a path on the server.")
        if given.get("file") and given.get("path"):
            raise ValidationError("Give a file or a path, not both.")
        if given.get("file") and given["file"].size > _MAX_UPLOAD_BYTES:
            raise ValidationError({"file": "It is larger than 20 MB. Score it with the command evaluate."})
        if not (self.errors or given.get("file") or given.get("path") or given.get("bundled")):
            raise ValidationError("Choose a set.")
        judge = given.get("judge") or settings.RECOLLECT_JUDGE_MODEL
        if judge and given.get("answers") and not given.get("chat"):
            judge_named(judge)

    def keep_file(self) -> None:
        """For a form that is shown again with its errors."""
        if file := self.cleaned_data.get("file"):
            file.seek(0)
            token = (
                services.keep_upload(name=file.name, content=file.read()) if "file" in self.files else self.data["kept"]
            )
            self.kept_file = file.name, token

    def queue(self) -> list[Run]:
        """Raises ValidationError if the set is malformed."""
        given = self.cleaned_data
        asked = given["strategies"], given["gates"], given["answers"], given["judge"]
        wanted = services.RunOptions(*asked, given["sample"], given["cross_validate"], given["chat"])
        if file := given["file"]:
            return services.queue_uploaded_runs(name=file.name, content=file.read(), wanted=wanted)
        path = Path(given["path"]) if given.get("path") else BUNDLED / given["bundled"]
        return services.queue_runs(path=path, wanted=wanted)
