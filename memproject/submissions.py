"""Makes a form that is sent twice act once, and tells static/forms.js whether what was typed has been saved.

Django masks the CSRF token anew for each page, so the token with the fields identifies one submission of one rendered
form. A script identifies its request with an `Idempotency-Key` header instead.
"""

import hashlib
import json
import logging
import re
import time
from base64 import b64decode, b64encode
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import REDIRECT_FIELD_NAME
from django.contrib.auth.views import redirect_to_login
from django.db import DatabaseError
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme

from core import executors
from core.api.errors import error_body
from core.crypto import decrypt, encrypt, hmac_hex
from memproject.middleware import Handler
from memproject.models import Submission

logger = logging.getLogger(__name__)

_RESPONSE_TTL = timedelta(hours=1)
_PAGE_TTL = timedelta(seconds=30)  # a page, such as a preview, goes stale where a redirect does not
_CLAIM_TTL = timedelta(minutes=5)  # after this, the server that claimed it is presumed dead
_WAIT_SECONDS, _POLL_SECONDS = 30, 0.05
_DRAFT_ID = re.compile(r"[0-9a-f]{16}")
_STILL_RUNNING = "This was already sent, and is still being handled. Reload in a moment to see the result."


@dataclass(frozen=True)
class _Identity:
    browser: str
    key: str
    secret: str  # encrypts the response, so that only the same request can read it


def _hmac(purpose: str, value: object) -> str:
    return hmac_hex(f"recollect.submissions.{purpose}", json.dumps(value))


def _is_form(request: HttpRequest) -> bool:
    is_for_a_page = request.method == "POST" and not request.path.startswith(("/v1/", "/api/"))
    return is_for_a_page and len(request.POST.get("csrfmiddlewaretoken", "")) == CSRF_TOKEN_LENGTH


def _form_contents(request: HttpRequest) -> list[object]:
    files = []
    for name, uploads in request.FILES.lists():
        for upload in uploads:
            digest = hashlib.sha256()
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
            files.append([name, upload.name, digest.hexdigest()])
    return [sorted(request.POST.lists()), files]


def _identify(request: HttpRequest) -> _Identity | None:
    cookies = [request.COOKIES.get(name) for name in (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)]
    is_by_login = request.method == "POST" and cookies[0] and "Authorization" not in request.headers
    contents: object
    if _is_form(request):
        contents = _form_contents(request)
    elif not (is_by_login and (contents := request.headers.get("Idempotency-Key"))):
        return None
    whole = [cookies, request.get_full_path(), request.headers.get("X-Recollect-Workspace"), contents]
    return _Identity(_hmac("browser", cookies), _hmac("key", whole), _hmac("secret", whole))


def _claim(identity: _Identity) -> HttpResponse | None:
    """None if this request is the first. Otherwise waits for the first one's response, or for its failure."""
    outdated_pages = Q(browser=identity.browser, is_page=True) & ~Q(key=identity.key)
    Submission.objects.filter(Q(expires_at__lt=timezone.now()) | outdated_pages).delete()
    deadline = time.monotonic() + _WAIT_SECONDS
    while time.monotonic() < deadline:
        defaults = {"browser": identity.browser, "expires_at": timezone.now() + _CLAIM_TTL}
        submission, is_first = Submission.objects.get_or_create(key=identity.key, defaults=defaults)
        if is_first:
            return None
        if submission.response and (stored := decrypt(bytes(submission.response), identity.secret)):
            return _deserialize(stored)
        with executors.waiting():  # or waiting duplicates could starve the first request
            time.sleep(_POLL_SECONDS)
    raise TimeoutError


def _serialize(response: HttpResponse) -> bytes:
    cookies = [cookie.OutputString() for cookie in response.cookies.values()]
    return json.dumps(
        [response.status_code, dict(response.headers), cookies, b64encode(response.content).decode()]
    ).encode()


def _deserialize(stored: bytes) -> HttpResponse:
    status, headers, cookies, content = json.loads(stored)
    response = HttpResponse(b64decode(content), status=status, headers=headers)
    for cookie in cookies:
        response.cookies.load(cookie)
    return response


def _finish(identity: _Identity, response: HttpResponse | None) -> None:
    """Store the response. A failure is not stored, so that the form can be retried."""
    submission = Submission.objects.filter(key=identity.key)
    try:
        if response is None or response.status_code >= 400 or response.streaming:
            submission.delete()
            return
        is_page = response.status_code == 200 and response.get("Content-Type", "").startswith("text/html")
        expires_at = timezone.now() + (_PAGE_TTL if is_page else _RESPONSE_TTL)
        submission.update(
            response=encrypt(_serialize(response), identity.secret), is_page=is_page, expires_at=expires_at
        )
    except DatabaseError:  # the user must still get the response
        logger.exception("The result of a submission could not be stored.")


def _report_to_form(request: HttpRequest, response: HttpResponse) -> None:
    target = urlsplit(response.get("Location", ""))
    if target.path in (reverse("login"), reverse("admin:login")) and REDIRECT_FIELD_NAME in parse_qs(target.query):
        # The session has expired. After login, return to the form's page, since its action may accept only POST.
        page = request.headers.get("Referer", "")
        if url_has_allowed_host_and_scheme(page, request.get_host()):
            path = urlsplit(page)._replace(scheme="", netloc="").geturl()
            response["Location"] = redirect_to_login(path, target.path).url
        return
    is_refused = response.status_code >= 400 or any(m.level >= messages.ERROR for m in messages.get_messages(request))
    if not is_refused and _DRAFT_ID.fullmatch(draft := request.POST.get("_draft", "")):
        response.set_cookie(f"saved-{draft}", "1", samesite="Lax", secure=settings.CSRF_COOKIE_SECURE)


def submit_once(get_response: Handler) -> Handler:
    """Must precede SessionMiddleware, so that a duplicate also gets the first response's cookies."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if (identity := _identify(request)) is None:
            return get_response(request)
        try:
            if first := _claim(identity):
                return first
        except TimeoutError:
            if _is_form(request):
                return render(None, "error.html", {"message": _STILL_RUNNING}, status=409)
            return JsonResponse(error_body(409, _STILL_RUNNING, "still_running"), status=409)
        except DatabaseError:  # the view will hit the same error, and report it
            return get_response(request)
        response = None
        try:
            response = get_response(request)
            if _is_form(request):
                _report_to_form(request, response)
            return response
        finally:
            _finish(identity, response)

    return middleware
