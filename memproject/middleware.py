from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from accounts.models import User

Handler = Callable[[HttpRequest], HttpResponse]


def admin_time_zone(get_response: Handler) -> Handler:
    """The admin shows and reads times in its user's zone."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path.startswith("/admin/") and isinstance(request.user, User):
            with timezone.override(request.user.zone):
                return get_response(request)
        return get_response(request)

    return middleware
