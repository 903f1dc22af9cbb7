"""Memories in the admin: the list with its search form, the bulk actions, and the edit page."""

from datetime import datetime
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.forms import BooleanField, ModelForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import Truncator
from rest_framework import exceptions
from unfold.views import ChangeList
from unfold.widgets import UnfoldBooleanWidget

from accounts.admin import scope_for
from core.api.fields import Metadata
from curation import merge, moves, review, selectors, services
from curation.admin.base import AuditedAdmin, errors_as_messages
from curation.admin.deletion import ForgettingAdmin
from curation.forms import ContentForm, CriteriaForm, first_error
from curation.relations import connections_of
from curation.selectors import tier_of
from memories.api.fields import MAX_CONTENT_CHARS, Moment
from memories.models import Memory
from nlp.dates import EARLIEST, LATEST
from routing.formatting import counted


class MemoryList(ChangeList):
    queryset: QuerySet
    result_list: Any

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet:
        scope = scope_for(request)
        self.form = CriteriaForm(request.GET, scope)
        if self.get_filters_params().keys() - self.form.fields.keys():
            raise IncorrectLookupParameters  # ignoring an unknown filter would select more than was meant
        self.filter_specs, self.has_filters, self.has_active_filters = (), False, self.form.has_changed()
        self.problem = "" if self.form.is_valid() else first_error(self.form)
        return self.root_queryset.none() if self.problem else selectors.find(scope, self.form.criteria()).memories

    def get_results(self, request: HttpRequest) -> None:
        # Page by id alone, which an index can do, and then load only the page's rows.
        everything = self.queryset
        self.queryset = everything.values_list("pk", flat=True)
        super().get_results(request)
        pks: list[int] = list(self.result_list)
        rows = self.root_queryset.defer("content", "metadata").annotate(opening=Left("content", 240)).in_bulk(pks)
        names, now = scope_for(request).names, timezone.now()
        for memory in rows.values():
            memory.place, memory.tier = names[memory.workspace_id], tier_of(memory, now)
        self.queryset, self.result_list = everything, [rows[pk] for pk in pks if pk in rows]
        self.full_result_count = self.result_count


def _posted_int(request: HttpRequest, name: str) -> int:
    given = request.POST.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 19 else 0


class BulkActions(AuditedAdmin):
    @admin.action(description="Pin")
    def pin(self, request: HttpRequest, memories: QuerySet[Memory]) -> None:
        count = services.set_pinned(scope=scope_for(request), memories=memories, pinned=True)
        self.message_user(request, f"Pinned {counted(count, 'memory')}.")

    @admin.action(description="Unpin")
    def unpin(self, request: HttpRequest, memories: QuerySet[Memory]) -> None:
        count = services.set_pinned(scope=scope_for(request), memories=memories, pinned=False)
        self.message_user(request, f"Unpinned {counted(count, 'memory')}.")

    @admin.action(description="Move…")
    @errors_as_messages
    def move(self, request: HttpRequest, memories: QuerySet[Memory]) -> HttpResponse | None:
        scope = scope_for(request)
        if not request.POST.get("post"):
            memory_ids, conversation_ids = moves.ids_to_move(memories)
            counts = {"count": len(memory_ids), "conversations": len(conversation_ids)}
            return self.page(request, "move", "Move", workspaces=moves.destinations(scope), **counts)
        planned = moves.plan_move(scope=scope, memories=memories, destination=request.POST.get("destination", ""))
        if planned.agreement not in ("", request.POST.get("agreed")):
            return self.page(request, "move", "Move", move=planned)
        count = moves.move(scope=scope, memories=memories, planned=planned)
        self.message_user(request, f"Moved {counted(count, 'memory')}.")
        return None

    @admin.action(description="Merge…")
    @errors_as_messages
    def merge(self, request: HttpRequest, memories: QuerySet[Memory]) -> HttpResponse:
        scope = scope_for(request)
        chosen = services.combinable(scope, memories, "merge")
        sent = request.POST if request.POST.get("post") else None
        form = ContentForm(sent, initial={"content": merge.proposed_text(chosen)})
        from_queue = request.POST.get("from_queue")
        if not form.is_valid():
            self.log_reading(request, chosen)
            return self.page(request, "merge", "Merge", memories=chosen, form=form, from_queue=from_queue)
        kept = merge.merge(scope=scope, memories=memories, content=form.cleaned_data["content"])
        self.message_user(request, f"Merged {len(chosen)} memories into {kept.public_id}.")
        if from_queue:
            return redirect("admin:curation_duplicate_changelist")
        return redirect("admin:memories_memory_change", kept.pk)

    @admin.action(description="Supersede…")
    @errors_as_messages
    def supersede(self, request: HttpRequest, memories: QuerySet[Memory]) -> HttpResponse | None:
        scope = scope_for(request)
        if not request.POST.get("post"):
            chosen = services.combinable(scope, memories, "supersede")
            self.log_reading(request, chosen)
            return self.page(request, "supersede", "Supersede", memories=chosen)
        count = review.supersede(scope=scope, memories=memories, current=_posted_int(request, "current"))
        self.message_user(request, f"Superseded {counted(count, 'memory')}.")
        return None

    @admin.action(description="Make current again")
    def restore(self, request: HttpRequest, memories: QuerySet[Memory]) -> None:
        count = review.restore(scope=scope_for(request), memories=memories)
        self.message_user(request, f"Made {counted(count, 'memory')} current again.")


class MemoryForm(ModelForm):
    forgets = BooleanField(
        label="Forget the old text",
        required=False,
        widget=UnfoldBooleanWidget,
        help_text="Replies that repeat the words you remove go too. Otherwise it is kept as an earlier version.",
    )

    def clean_content(self) -> str:
        sent = self.cleaned_data["content"].replace("\r\n", "\n")
        if len(sent) > MAX_CONTENT_CHARS:
            raise ValidationError(f"Must be at most {MAX_CONTENT_CHARS:,} characters.")
        return sent

    def clean_timestamp(self) -> datetime:
        moment = self.cleaned_data["timestamp"]
        if not EARLIEST <= moment <= LATEST:
            raise ValidationError(Moment.default_error_messages["range"])
        return moment

    def clean_metadata(self) -> dict[str, Any]:
        try:
            return Metadata().run_validation(self.cleaned_data["metadata"] or {})
        except exceptions.ValidationError as error:
            raise ValidationError(list(error.detail)) from None


@admin.register(Memory)
class MemoryAdmin(BulkActions, ForgettingAdmin):
    form = MemoryForm
    list_display = ("text", "kind", "tier_tag", "workspace_name", "said")
    list_display_links = None
    sortable_by = ()
    list_before_template = "admin/curation/criteria.html"
    change_form_outer_after_template = "admin/curation/connections.html"
    actions = ("pin", "unpin", "move", "merge", "supersede", "restore", "delete_selected")
    readonly_fields = ("about",)

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        has_choice = obj and self.has_change_permission(request, obj) and services.has_versions(obj)
        return (
            (None, {"fields": ("content", *(["forgets"] if has_choice else []), "about", "timestamp", "anchor")}),
            ("Speaker and metadata", {"fields": ("speaker", "metadata"), "classes": ("collapse",)}),
        )

    def offer_actions(self, request: HttpRequest, context: dict[str, Any]) -> None:
        super().offer_actions(request, context)
        owner_ids = {row.owner_id for row in context["cl"].result_list}
        if context["action_form"] and not any(moves.may_move_from(scope_for(request), pk) for pk in owner_ids):
            field = context["action_form"].fields["action"]
            field.choices = [choice for choice in field.choices if choice[0] != "move"]

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[MemoryList]:
        return MemoryList

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if db_field.name in ("content", "metadata"):
            field.widget.attrs |= {"rows": 5, "dir": "auto"}
        return field

    @admin.display(description="memory")
    def text(self, memory: Any) -> str:
        address = reverse("admin:memories_memory_change", args=[memory.pk])
        markup = '<a class="cur-opening" dir="auto" href="{}">{} <small>{}</small></a>'
        return format_html(markup, address, Truncator(memory.opening).chars(160), memory.public_id)

    @admin.display(description="type")
    def kind(self, memory: Memory) -> str:
        who = memory.speaker or memory.role
        return f"{memory.type} · {Truncator(who).chars(20)}" if who else memory.type

    @admin.display(description="tier")
    def tier_tag(self, memory: Any) -> str:
        name = memory.tier.value
        if memory.pinned:
            name = "pinned" if memory.tier == "anchor" else f"{name}, pinned"
        return format_html('<span class="cur-tag cur-{}">{}</span>', memory.tier.value, name)

    @admin.display(description="workspace")
    def workspace_name(self, memory: Any) -> str:
        return Truncator(memory.place).chars(40)

    @admin.display(description="time")
    def said(self, memory: Memory) -> str:
        return f"{timezone.localtime(memory.timestamp):%Y-%m-%d %H:%M}"

    @admin.display(description="About")
    def about(self, memory: Memory) -> str:
        tier = tier_of(memory, timezone.now()).value
        facts = [self.kind(memory), f"in {memory.workspace}", memory.external_id and f"known as {memory.external_id}"]
        return format_html('<span class="cur-tag cur-{}">{}</span> {}', tier, tier, ", ".join(filter(None, facts)))

    def render_change_form(self, request: HttpRequest, context: dict, *args: Any, **kwargs: Any) -> HttpResponse:
        connections = connections_of(scope_for(request), Memory.objects.get(pk=context["original"].pk))
        context |= {"connections": connections, "also_shown": connections.shown}
        return super().render_change_form(request, context, *args, **kwargs)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_delete_permission(request, obj)

    def save_model(self, request: HttpRequest, obj: Memory, form: ModelForm, change: bool) -> None:
        changes = {name: form.cleaned_data[name] for name in form.changed_data}
        forgets = changes.pop("forgets", False)
        services.edit(scope=scope_for(request), memory=obj, changes=changes, forgets=forgets)

    def memories_in(self, rows: QuerySet) -> QuerySet:
        return rows
