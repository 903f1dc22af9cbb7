"""The consent page, and revoking a connection."""

from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import DataError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST
from oauth2_provider.exceptions import FatalClientError, OAuthToolkitError
from oauth2_provider.oauth2_backends import get_oauthlib_core
from oauthlib.common import add_params_to_uri
from oauthlib.oauth2 import AccessDeniedError, OAuth2Error

from accounts.access import DEFAULT_WORKSPACE, Scope, writable_workspace
from accounts.decorators import scoped_page
from accounts.keys import revoke_keys
from accounts.oauth import tokens

_CONNECT_AGAIN = "Remove Recollect from the app, and add it again."


class ConsentForm(forms.Form):
    workspace = forms.ChoiceField(
        label="It may use",
        required=False,
        help_text="With one workspace, it sees nothing outside it, not even your plan.",
    )
    read_only = forms.BooleanField(label="Read-only", required=False)

    def __init__(self, data: Any, scope: Scope, asked: list[str]) -> None:
        only_reads = tokens.READ in asked and tokens.WRITE not in asked
        super().__init__(data, initial={"read_only": only_reads}, label_suffix="")
        self.fields["read_only"].disabled = only_reads
        names = [*scope.names.values(), *([] if scope.find(DEFAULT_WORKSPACE) else [DEFAULT_WORKSPACE])]
        choices = [("", "All your workspaces"), *((name, f"Only {name}") for name in sorted(names, key=str.lower))]
        self.fields["workspace"].choices = choices  # type: ignore[attr-defined]


def _address_with(request: HttpRequest, error: OAuth2Error) -> str:
    return add_params_to_uri(error.redirect_uri, [*error.twotuples, ("iss", tokens.issuer(request.get_host()))])


def _refusal(request: HttpRequest, failure: OAuthToolkitError) -> HttpResponse:
    """Offers a link back, and never redirects unasked: anyone can register an address, and send a user there."""
    error = failure.oauthlib_error
    context = {"message": error.description or f"The request was refused ({error.error})."}
    if isinstance(failure, FatalClientError):
        context["advice"] = _CONNECT_AGAIN
    else:
        context |= {"back": _address_with(request, error), "host": urlsplit(error.redirect_uri).netloc}
    return render(request, "accounts/consent_refused.html", context, status=400)


@require_http_methods(["GET", "POST"])
@scoped_page
def consent(request: HttpRequest, scope: Scope) -> HttpResponse:
    """The form posts to the page's own address, so both requests pass the same checks. It is never skipped."""
    core = get_oauthlib_core()
    try:
        asked, details = core.validate_authorization_request(request)
    except OAuthToolkitError as failure:
        return _refusal(request, failure)
    except (ValueError, DataError):  # from the library, for text that it cannot decode or look up
        raise ValidationError(f"The app's request is malformed. {_CONNECT_AGAIN}") from None
    checked = details.pop("request")
    if request.method == "POST" and "allow" not in request.POST:
        return HttpResponseRedirect(_address_with(request, AccessDeniedError(request=checked)))
    form = ConsentForm(request.POST or None, scope, asked)
    if not form.is_valid():
        context = {"form": form, "client": checked.client, "host": urlsplit(checked.redirect_uri).netloc}
        return render(request, "accounts/consent.html", context)
    name = form.cleaned_data["workspace"]
    grant = (scope.find(name) or writable_workspace(scope.user, name)) if name else None
    # The code keeps its claims until it is exchanged, which makes the connection. A nonce is only for OpenID Connect.
    details |= {"claims": {"workspace": grant.workspace_id if grant else None}, "nonce": None}
    granted = [tokens.READ] if form.cleaned_data["read_only"] else [tokens.READ, tokens.WRITE]
    return HttpResponseRedirect(core.create_authorization_response(request, granted, details, allow=True)[0])


@require_POST
@scoped_page
def revoke(request: HttpRequest, scope: Scope, id: int) -> HttpResponse:
    keys = scope.user.keys.filter(connection=id)
    if (key := keys.first()) is None:
        raise Http404("There is no such connection.")
    revoke_keys(keys)
    messages.success(request, f"Revoked “{key.name}”.")
    return redirect("settings")
