"""The page on which the operator chooses the language model."""

from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from core.api.errors import error_body
from inference import services
from inference.forms import PRESETS, LocalForm, ServerForm
from inference.llm import configuration, transport
from inference.llm.connection_test import diagnose
from inference.llm.errors import ModelFailure
from inference.local import install_requests
from inference.local.names import RECOMMENDED
from inference.models import ChosenModel

Role = ChosenModel.Role
View = Callable[..., HttpResponse]


def _error(request: HttpRequest, status: int, message: str, code: str) -> HttpResponse:
    if request.headers.get("Accept") == "application/json":
        return JsonResponse(error_body(status, message, code), status=status)
    return render(request, "error.html", {"message": message}, status=status)


def _superuser_required(view: View) -> View:
    """Superusers only: whoever sets the address receives everyone's prompts."""

    @wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if not request.user.is_authenticated:
            if request.headers.get("Accept") == "application/json":
                return _error(request, 401, "You are logged out. Reload the page to log in.", "missing_key")
            return redirect_to_login(reverse("model-settings"))
        if not request.user.is_superuser:
            return _error(request, 403, "Only the owner of this Recollect can choose its model.", "permission_denied")
        return view(request, **arguments)

    return never_cache(checked)


def _edits_settings(view: View) -> View:
    @wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if configuration.from_environment():
            return _error(request, 409, "The environment sets the model. Unset RECOLLECT_MODEL first.", "read_only")
        return view(request, **arguments) if request.method == "POST" else redirect("model-settings")

    return _superuser_required(checked)


def _page(request: HttpRequest, status: int = 200, **bound: ServerForm | LocalForm) -> HttpResponse:
    in_use = [
        {"name": each.name, "place": urlsplit(each.base_url).netloc.rpartition("@")[2], "role": role.name.lower()}
        for role, each in zip(Role, configuration.endpoints(), strict=False)
    ]
    context = {
        "in_use": in_use,
        "from_environment": bool(configuration.from_environment()),
        "presets": PRESETS,
        "recommended": RECOMMENDED,
        "main": ServerForm(Role.MAIN),
        "fallback": ServerForm(Role.FALLBACK),
        "local": LocalForm(),
        "local_name": install_requests.name_in_use(),
        "wish": install_requests.latest(),
    }
    return render(request, "inference/settings.html", context | bound, status=status)


@_superuser_required
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    return _page(request)


@_edits_settings
def save(request: HttpRequest, role: Role) -> HttpResponse:
    if role == Role.FALLBACK and not configuration.endpoints():
        return _error(request, 409, "Choose a model before its fallback.", "no_model")
    form = ServerForm(role, request)
    if not form.is_valid():
        return _page(request, 400, **{role.name.lower(): form})
    services.save_model(role=role, endpoint=form.endpoint())
    messages.success(request, "Saved. It applies from the next message.")
    return redirect("model-settings")


@_edits_settings
def disconnect(request: HttpRequest, role: Role) -> HttpResponse:
    services.disconnect(role=role)
    messages.success(request, "Disconnected.")
    return redirect("model-settings")


@_edits_settings
def run_local(request: HttpRequest) -> HttpResponse:
    form = LocalForm(request.POST)
    if not form.is_valid():
        return _page(request, 400, local=form)
    install_requests.request_install(name=form.cleaned_data["name"])
    return redirect("model-settings")


@_edits_settings
def cancel_local(request: HttpRequest) -> HttpResponse:
    install_requests.cancel()
    return redirect("model-settings")


@_superuser_required
@require_safe
def local_progress(request: HttpRequest) -> HttpResponse:
    install = install_requests.latest()
    return JsonResponse({name: getattr(install, name, None) for name in ("state", "detail", "percent")})


def _first_error(request: HttpRequest, form: ServerForm) -> HttpResponse:
    name, errors = next(iter(form.errors.items()))
    return _error(request, 400, f"{form.fields[name].label}: {errors[0]}", "invalid")


@_edits_settings
def test_form(request: HttpRequest, role: Role) -> HttpResponse:
    form = ServerForm(role, request)
    return JsonResponse(asdict(diagnose(form.endpoint()))) if form.is_valid() else _first_error(request, form)


@_superuser_required
@require_POST
def test_in_use(request: HttpRequest, role: Role) -> HttpResponse:
    endpoints = configuration.endpoints()
    if role >= len(endpoints):
        return _error(request, 409, "That model is no longer set up. Reload the page.", "no_model")
    return JsonResponse(asdict(diagnose(endpoints[role])))


@_edits_settings
def names(request: HttpRequest, role: Role) -> HttpResponse:
    form = ServerForm(role, request)
    form.fields["name"].required = False
    if not form.is_valid():
        return _first_error(request, form)
    endpoint = form.endpoint()
    configuration.release_database()
    try:
        return JsonResponse({"names": sorted(transport.list_models(endpoint.base_url, endpoint.api_key, timeout=5))})
    except ModelFailure as failure:
        return _error(request, 400, f"No suggestions: {failure}.", "no_list")
