"""Forgetting on the pages: the preview with its ticks, and then the deletion."""

from dataclasses import replace

from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from accounts.access import Scope, admin_scope, scope_of
from accounts.audience import audience_of
from accounts.authentication import user_of
from core.cleaning import clean_text
from curation import audit
from curation.actions import action, confirmation_page, validated
from curation.forms import CriteriaForm
from curation.models import Action
from memories.deletion import offers, previews
from memories.deletion.forgetting import BACKUPS
from memories.deletion.plans import Plan
from memories.deletion.selection import Selection, select, select_named
from memories.models import Offer
from memories.selectors import Filters, get_memory


def _offer(request: HttpRequest, token: str) -> tuple[Scope, Offer]:
    scope = scope_of(user_of(request))
    offer = offers.get_offer(scope, clean_text(token))
    return admin_scope(scope.user) if offer.in_admin and scope.user.is_staff else scope, offer


def _read_ticks(request: HttpRequest, offer: Offer) -> None:
    """A form sends only the boxes that are ticked, so it also names all that it showed."""
    if "listed" in request.POST:
        offers.set_ticks(offer, request.POST.getlist("ids"), request.POST["listed"].split())
        offers.set_whole(offer, request.POST.getlist("whole"), request.POST["listed"].split())


def shown(scope: Scope, offer: Offer, offset: int = 0) -> previews.Preview:
    preview = previews.preview(audience_of(scope), offer, offset)
    if offer.in_admin:
        audit.record_reading(reader=scope.user, action=Action.READ, shown=preview.memories)
    return preview


def accept(request: HttpRequest) -> Plan | previews.Preview:
    """What was deleted, or a new preview if more would be deleted than the last one showed."""
    scope, offer = _offer(request, request.POST["token"])
    _read_ticks(request, offer)
    ticked = set(offers.listed_ids(offer)).difference(offer.unticked)
    try:
        return offers.accept(scope=scope, token=offer.token, ticked=ticked, whole=offers.whole_ids(offer))
    except offers.PreviewChanged:
        return replace(shown(scope, offer), has_changed=True)


def outcome(plan: Plan) -> str:
    if plan.is_empty:
        return "Nothing was forgotten."
    return f"Forgot {previews.what_goes(replace(plan, chosen=plan.memory_ids))}. {BACKUPS}"


def _selection(request: HttpRequest, scope: Scope) -> Selection:
    if id := request.POST.get("id"):
        return select_named(scope, [get_memory(scope, id).pk])
    form = CriteriaForm(request.POST, scope)
    validated(form)
    wanted = form.criteria()
    if not (wanted.q or wanted.date_from or wanted.date_to or wanted.workspace):
        raise ValidationError("Name a topic, a date or a workspace.")
    filters = Filters(date_from=wanted.date_from, date_to=wanted.date_to)
    return select(audience_of(scope), filters, wanted.q, scope.names[wanted.workspace] if wanted.workspace else None)


@action
def forget(request: HttpRequest, scope: Scope) -> HttpResponse | str:
    if request.POST.get("token"):
        done = accept(request)
        return outcome(done) if isinstance(done, Plan) else confirmation_page(request, "ask_forget", preview=done)
    selection, everywhere = _selection(request, scope), scope_of(scope.user)
    return confirmation_page(
        request, "ask_forget", preview=shown(everywhere, offers.propose(scope=everywhere, selection=selection))
    )


@login_required
@never_cache
@require_safe
def show(request: HttpRequest, token: str) -> HttpResponse:
    """A preview that was asked for elsewhere, as by a program over MCP. It needs a login, not an API key."""
    try:
        return confirmation_page(request, "ask_forget", preview=shown(*_offer(request, token)))
    except Http404 as error:
        return render(request, "error.html", {"message": str(error)}, status=404)


@login_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def listing(request: HttpRequest, token: str) -> HttpResponse:
    """The preview's list, as an HTML fragment. A POST first saves the ticks."""
    try:
        scope, offer = _offer(request, token)
        _read_ticks(request, offer)
    except Http404 as error:
        return render(request, "error.html", {"message": str(error)}, status=404)
    except ValidationError as error:
        return render(request, "error.html", {"message": " ".join(error.messages)}, status=400)
    offset = request.POST.get("offset", "")[:9]
    preview = shown(scope, offer, int(offset) if offset.isdecimal() else 0)
    return render(request, "curation/forget_list.html", {"preview": preview})
