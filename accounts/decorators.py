from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache

from accounts.access import scope_of
from accounts.authentication import user_of
from core.errors import error_text


def scoped_page(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Requires a login, passes the user's scope, activates their time zone, and renders errors as a page."""

    @login_required
    @never_cache
    @wraps(view)
    def wrapper(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        scope = scope_of(user_of(request))
        try:
            with timezone.override(scope.user.zone):
                return view(request, scope, **kwargs)
        except (ValidationError, PermissionDenied, Http404) as error:
            status = 404 if isinstance(error, Http404) else 403 if isinstance(error, PermissionDenied) else 400
            return render(request, "error.html", {"message": error_text(error)}, status=status)

    return wrapper
