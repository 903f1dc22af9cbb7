from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.access import scope_of
from accounts.authentication import user_of
from inference import language
from memories.selectors import Filters, find_memories


@login_required
def home(request: HttpRequest) -> HttpResponse:
    scope = scope_of(user_of(request))
    context = {
        "workspaces": sorted(scope.names.values()),
        "stored": find_memories(scope, Filters()).count(),
        "has_model": language.is_configured(),
    }
    return render(request, "chat/home.html", context)
