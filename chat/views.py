from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.access import scope_of
from accounts.authentication import user_of
from chat import sample, selectors
from inference.llm import client
from memories.models import MemoryType
from memories.selectors import Filters, find_memories, visible_memories


@login_required
def home(request: HttpRequest, id: str | None = None) -> HttpResponse:
    """The page loads conversation `id` itself, through the API and its access check."""
    scope = scope_of(user_of(request))
    advice = visible_memories(scope).filter(type__in=(MemoryType.PATTERN, MemoryType.PROCEDURE))
    context = {
        "conversation_id": id,
        "workspaces": sorted(scope.names.values()),
        "readers": selectors.other_readers(scope),
        "has_memories": find_memories(scope, Filters()).exists(),
        "has_advice": advice.exists(),
        "has_sample": sample.sample_memories(scope).exists(),
        "sample_questions": sample.QUESTIONS,
        "has_model": client.is_configured(),
    }
    return render(request, "chat/home.html", context)
