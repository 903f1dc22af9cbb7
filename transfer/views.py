from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.access import scope_of
from accounts.authentication import user_of
from transfer.shapes import LARGEST_UPLOAD


@login_required
def import_page(request: HttpRequest) -> HttpResponse:
    workspaces = sorted(grant.name for grant in scope_of(user_of(request)).grants if grant.can_write)
    return render(request, "transfer/import.html", {"workspaces": workspaces, "gigabytes": LARGEST_UPLOAD // 2**30})
