"""The page on which a person answers a call that a model made over MCP. It takes a login, which no key is."""

from asgiref.sync import async_to_sync
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods
from markdown_it import MarkdownIt

from accounts.access import scope_of
from accounts.authentication import user_of
from kos.tools import builtin, calls, execution, selectors
from kos.tools.models import ToolCall

# A preview quotes a model's words, which must not become links, images or tags.
_markdown = MarkdownIt("zero").enable(["list", "escape", "backticks", "fence", "newline"])


def _answer(request: HttpRequest, call: ToolCall) -> None:
    user = user_of(request)
    if request.POST.get("answer") == "yes":
        async_to_sync(execution.confirm)(selectors.caller_of_waiting(scope_of(user), call), [call.pk])
    elif request.POST.get("answer") == "no":
        execution.decline(user, [call.pk])


@login_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def review_call(request: HttpRequest, id: str) -> HttpResponse:
    call = selectors.get_call(user_of(request), id)
    if not call.over_mcp:
        raise Http404("There is no such call.")
    is_waiting = calls.waiting(user_of(request)).filter(pk=call.pk).exists()
    tool = builtin.BUILT_IN.get(call.name)
    if is_waiting and tool and tool.review_url and request.method != "POST":
        return redirect(tool.review_url(call.arguments))
    if request.method == "POST":
        _answer(request, call)
        return redirect(call.url)
    preview = _markdown.render(f"This would {call.preview}") if is_waiting else ""
    return render(request, "tools/call.html", {"call": call, "preview": preview})
