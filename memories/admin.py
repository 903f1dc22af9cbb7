"""The store in the admin. Changes and deletions take the same paths as over REST."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db.models import Count, QuerySet
from django.forms import ModelForm
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html_join
from django.utils.text import Truncator
from rest_framework import exceptions
from unfold.admin import ModelAdmin, TabularInline

from accounts.access import admin_scope
from accounts.admin import ScopedAdmin
from accounts.authentication import user_of
from memories import forgetting
from memories.api.fields import Moment
from memories.ids import memory_id, memory_pk
from memories.models import Conversation, FittedRanker, Memory, Passage
from memories.selectors import holds_every_word
from memories.text.dates import EARLIEST, LATEST
from memories.writing import update_memory
from restapi.fields import Metadata


def memory_links(pks: Iterable[int]) -> str:
    links = ((reverse("admin:memories_memory_change", args=[pk]), memory_id(pk)) for pk in pks)
    return format_html_join(", ", '<a class="text-primary-600" href="{}">{}</a>', links) or "-"


class ForgettingAdmin(ScopedAdmin):
    """Staff may delete wherever they may write."""

    def may_write(self, request: HttpRequest, obj: Any) -> bool:
        return obj is None or admin_scope(user_of(request)).can_write(obj.workspace_id)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.may_write(request, obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[list, dict, set, list]:
        """Django would list every posting, and ask for a permission on each."""
        objs = list(objs)
        scope, plural = admin_scope(user_of(request)), self.opts.verbose_name_plural
        lacking = set() if all(scope.can_write(obj.workspace_id) for obj in objs) else {plural}
        return [f"{obj}, and all that was derived from it" for obj in objs], {plural: len(objs)}, lacking, []

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self.delete_queryset(request, self.model.objects.filter(pk=obj.pk))


class ReadOnlyInline(TabularInline):
    extra = 0
    can_delete = False

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True  # the parent has been checked

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class PassageInline(ReadOnlyInline):
    model = Passage
    fields = readonly_fields = ("start", "end", "term_count", "encoder")
    ordering = ("ordinal",)
    per_page = 20


class MemoryForm(ModelForm):
    def clean_content(self) -> str:
        """A browser rewrites line endings and Django trims the ends, and neither is an edit."""
        sent, stored = (text.replace("\r\n", "\n") for text in (self.cleaned_data["content"], self.instance.content))
        return self.instance.content if sent == stored.strip() else sent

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
class MemoryAdmin(ForgettingAdmin):
    form = MemoryForm
    list_display = ("__str__", "opening", "type", "speaker", "workspace", "timestamp")
    list_display_links = ("__str__", "opening")
    list_filter = ("type", "role", "timestamp")
    list_select_related = ("workspace__owner",)
    search_fields = ("content",)
    search_help_text = "Words that it holds, or an id"
    show_full_result_count = False
    ordering = ("-timestamp", "-pk")
    readonly_fields = ("type", "workspace", "conversation", "role", "external_id", "derived_from", "created_at")
    fields = ("content", "timestamp", "speaker", "anchor", "metadata", *readonly_fields)
    inlines = (PassageInline,)

    @admin.display(description="content")
    def opening(self, memory: Memory) -> str:
        return Truncator(memory.content[:200]).chars(110)

    def derived_from(self, memory: Memory) -> str:
        return memory_links(memory.sources.values_list("pk", flat=True))

    def get_search_results(self, request: HttpRequest, queryset: QuerySet, search_term: str) -> tuple[QuerySet, bool]:
        if pk := memory_pk(search_term.strip()):
            return queryset.filter(pk=pk), False
        if search_term.strip():
            queryset = queryset.filter(holds_every_word(admin_scope(user_of(request)), search_term[:1000]))
        return queryset, False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.may_write(request, obj)

    def save_model(self, request: HttpRequest, obj: Memory, form: ModelForm, change: bool) -> None:
        changes = {name: form.cleaned_data[name] for name in form.changed_data}
        update_memory(scope=admin_scope(user_of(request)), memory=Memory.objects.get(pk=obj.pk), changes=changes)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet) -> None:
        forgetting.forget_memories(scope=admin_scope(user_of(request)), memories=queryset)


class MessageInline(ReadOnlyInline):
    model = Memory
    fields = readonly_fields = ("role", "speaker", "content", "timestamp")
    ordering = ("position",)
    verbose_name_plural = "messages"
    per_page = 50
    show_change_link = True


@admin.register(Conversation)
class ConversationAdmin(ForgettingAdmin):
    list_display = ("__str__", "title", "message_count", "workspace", "updated_at")
    list_select_related = ("workspace__owner",)
    search_fields = ("title", "external_id")
    ordering = ("-updated_at",)
    inlines = (MessageInline,)

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).annotate(message_count=Count("messages"))

    @admin.display(description="messages", ordering="message_count")
    def message_count(self, conversation: Any) -> int:
        return conversation.message_count

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet) -> None:
        scope = admin_scope(user_of(request))
        for conversation in queryset:
            forgetting.forget_conversation(scope=scope, conversation=conversation)


@admin.register(FittedRanker)
class FittedRankerAdmin(ModelAdmin):
    list_display = ("encoder", "fitted_on", "created_at")
    readonly_fields = (*list_display, "weights")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False
