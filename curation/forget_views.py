"""Forgetting from “My memory”: the preview, and then the deletion."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse

from accounts.access import Scope
from curation import browsing
from curation.forms import CriteriaForm
from curation.page_actions import action, ask, cleaned
from memories import offers
from memories.forgetting import BACKUPS
from memories.selectors import Filters, get_memory
from restapi.cleaning import clean_text
from routing.wording import counted

_SHOWN = 25


def _offer(request: HttpRequest, scope: Scope, memory_ids: list[int], versions: Sequence[int] = ()) -> HttpResponse:
    preview = offers.preview(scope=scope, memory_ids=memory_ids, most=_SHOWN, versions=versions)
    return ask(request, "ask_forget", preview=preview)


@action
def forget(request: HttpRequest, scope: Scope) -> HttpResponse | str:
    if token := clean_text(request.POST.get("token", "")):
        gone = len(offers.accept_offer(scope=scope, token=token))
        return f"Forgot {counted(gone, 'memory')}. {BACKUPS}" if gone else f"Forgotten. {BACKUPS}"
    if id := request.POST.get("id"):
        return _offer(request, scope, [get_memory(scope, id).pk])
    form = CriteriaForm(request.POST, scope)
    cleaned(form)
    wanted = form.criteria()
    if not (wanted.q or wanted.date_from or wanted.date_to or wanted.workspace):
        raise ValidationError("Name a topic, a date or a workspace.")
    filters = Filters(date_from=wanted.date_from, date_to=wanted.date_to)
    within = browsing.narrowed(scope, workspace=wanted.workspace)
    chosen = offers.choose(within, filters, wanted.q)
    return _offer(request, scope, chosen, offers.choose_versions(within, filters, wanted.q, chosen))
