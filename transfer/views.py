from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.access import scope_of
from accounts.authentication import user_of
from transfer.importer.preflight import destinations
from transfer.serializers import MAX_UPLOAD_BYTES


@login_required
def import_page(request: HttpRequest) -> HttpResponse:
    found = destinations(scope_of(user_of(request)))
    workspaces = [{"name": name, "notice": found[name].notice} for name in sorted(found)]
    return render(request, "transfer/import.html", {"workspaces": workspaces, "gigabytes": MAX_UPLOAD_BYTES // 2**30})
