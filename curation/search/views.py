from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.access import Scope
from accounts.decorators import scoped_page
from core.cleaning import clean_text
from curation.search.selectors import KINDS, search_everything

_MAX_CHARS = 200
_UNDER_THE_BOX, _ON_THE_PAGE, _OF_ONE_KIND = 4, 10, 100  # results of each kind


def _searched(request: HttpRequest) -> str:
    text = " ".join(clean_text(request.GET.get("q", "")).split())
    if len(text) > _MAX_CHARS:
        raise ValidationError(f"A search can have at most {_MAX_CHARS} characters.")
    return text


@require_safe
@scoped_page
def page(request: HttpRequest, scope: Scope) -> HttpResponse:
    """`?in=KIND` lists more of one kind."""
    text, name = _searched(request), request.GET.get("in")
    only = next((kind for kind in KINDS if kind.name == name), None)
    if name and not only:
        raise ValidationError(f"You can search in {', '.join(kind.name for kind in KINDS)}.")
    groups = search_everything(scope, text, [only] if only else KINDS, _OF_ONE_KIND if only else _ON_THE_PAGE)
    return render(request, "search/page.html", {"searched": text, "only": only, "groups": groups})


@require_safe
@scoped_page
def results(request: HttpRequest, scope: Scope) -> HttpResponse:
    """The fragment under the box."""
    text = _searched(request)
    groups = search_everything(scope, text, KINDS, _UNDER_THE_BOX)
    return render(request, "search/results.html", {"searched": text, "groups": groups})
