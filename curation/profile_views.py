"""The POST views of “About me”."""

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse

from accounts.access import Scope, scope_of
from curation import profile
from curation.actions import action, confirmation_page, validated
from curation.forget_views import shown
from curation.forms import ContentForm, ItemForm, PersonForm
from memories.deletion import offers
from memories.profile.facts import Entry


def _ask_to_forget(request: HttpRequest, scope: Scope, fact: Entry) -> HttpResponse:
    everywhere = scope_of(scope.user)
    offer = offers.propose(scope=everywhere, selection=profile.to_forget(scope, fact))
    return confirmation_page(request, "ask_forget", preview=shown(everywhere, offer))


@action
def change_fact(request: HttpRequest, scope: Scope, id: str) -> HttpResponse | str:
    match request.POST.get("do"):
        case "edit":
            text = validated(ContentForm(request.POST))["content"]
            is_pinned = profile.correct(scope=scope, fact=profile.get_fact(scope, id), text=text)
            return "Saved, and pinned so that it stays in your profile." if is_pinned else "Saved."
        case "end":
            profile.end(scope=scope, fact=profile.get_fact(scope, id))
            return "Marked as no longer true."
        case "take-out":
            profile.take_out(scope=scope, fact=profile.get_fact(scope, id))
            return "Taken out of your profile. It can still be found."
        case "forget":
            return _ask_to_forget(request, scope, profile.get_fact(scope, id))
        case "put-back":
            profile.put_back(scope=scope, id=id)
            return "It is in your profile again."
        case "undo-end":
            profile.undo_end(scope=scope, id=id)
            return "It is current again."
    raise ValidationError("Say what to do: edit, end, take-out, forget, put-back or undo-end.")


@action
def add_person(request: HttpRequest, scope: Scope) -> str:
    given = validated(PersonForm(request.POST))
    profile.add_person(scope=scope, name=given["name"], relation=given["relation"], text=given["content"])
    return "Added."


@action
def add_item(request: HttpRequest, scope: Scope) -> str:
    given = validated(ItemForm(request.POST))
    profile.add_item(scope=scope, name=given["name"], text=given["content"])
    return "Added."


@action
def change_item(request: HttpRequest, scope: Scope, id: str) -> HttpResponse | str:
    name, item = profile.get_item(scope, id)
    match request.POST.get("do"):
        case "tick":
            profile.tick(scope=scope, name=name, item=item)
            return f"Crossed off: {item.text}"
        case "edit":
            profile.reword(scope=scope, clauses=[item], text=validated(ItemForm(request.POST))["content"])
            return "Saved."
        case "forget":
            return _ask_to_forget(request, scope, Entry([item]))
    raise ValidationError("Say what to do: tick, edit or forget.")
