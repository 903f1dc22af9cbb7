from typing import Any, cast

from django import forms

from kos.wiki.attributes import MAX_NAMES
from kos.wiki.models import MAX_TITLE_LENGTH


class PageForm(forms.Form):
    title = forms.CharField(max_length=MAX_TITLE_LENGTH)
    content = forms.CharField(required=False, strip=False)
    aliases = forms.CharField(required=False, max_length=MAX_NAMES * MAX_TITLE_LENGTH)
    workspace = forms.ChoiceField(required=False, error_messages={"invalid_choice": "Choose one from the list."})
    version = forms.IntegerField(required=False)
    share_history = forms.BooleanField(required=False)

    def __init__(self, *args: Any, workspaces: list[tuple[str, str]], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        cast(forms.ChoiceField, self.fields["workspace"]).choices = self.workspaces = workspaces

    def clean_content(self) -> str:
        return self.cleaned_data["content"].replace("\r\n", "\n")

    def clean_aliases(self) -> list[str]:
        return [name for each in self.cleaned_data["aliases"].split(",") if (name := each.strip())]

    def edits(self, aliases: list[str]) -> dict[str, Any]:
        """The cleaned data, without aliases if they are unchanged: splitting would break one that holds a comma."""
        is_same = self.data.get("aliases", "").strip() == ", ".join(aliases)
        return {name: value for name, value in self.cleaned_data.items() if not (name == "aliases" and is_same)}
