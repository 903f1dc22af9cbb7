"""Conversations in the admin."""

from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from unfold.views import ChangeList

from accounts.admin import scope_for
from curation.admin.deleting import ForgettingAdmin
from memories import forgetting
from memories.models import Conversation, Memory
from memories.selectors import title_of, with_first_words

_MESSAGES_A_PAGE = 50


class ConversationList(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        """Counted for the page alone: a join would count every conversation's messages before it chose a page."""
        super().get_results(request)
        page = Conversation.objects.filter(pk__in=[row.pk for row in self.result_list])
        sizes = dict(page.annotate(size=Count("messages")).values_list("pk", "size"))
        openings = dict(with_first_words(page).values_list("pk", "first_words"))  # type: ignore[misc]
        for row in self.result_list:
            row.size, row.first_words = sizes.get(row.pk, 0), openings.get(row.pk) or ""


@admin.register(Conversation)
class ConversationAdmin(ForgettingAdmin):
    list_display = ("name", "public_id", "message_count", "workspace", "updated_at")
    list_select_related = ("workspace__owner",)
    list_filter = ("updated_at",)
    search_fields = ("title", "external_id")
    search_help_text = "Title or external id"
    ordering = ("-updated_at",)
    actions = ("delete_selected",)
    fields = ("title", "workspace", "external_id", "created_at", "updated_at")
    change_form_outer_after_template = "admin/curation/transcript.html"

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ConversationList]:
        return ConversationList

    @admin.display(description="conversation")
    def name(self, conversation: Conversation) -> str:
        return title_of(conversation)[:100]

    @admin.display(description="id")
    def public_id(self, conversation: Conversation) -> str:
        return conversation.public_id

    @admin.display(description="messages")
    def message_count(self, conversation: Any) -> int:
        return conversation.size

    def render_change_form(self, request: HttpRequest, context: dict, *args: Any, **kwargs: Any) -> HttpResponse:
        messages = context["original"].messages.order_by("position")
        page = Paginator(messages, _MESSAGES_A_PAGE).get_page(request.GET.get("page"))
        context |= {"transcript": page, "also_shown": list(page)}
        return super().render_change_form(request, context, *args, **kwargs)

    def memories_in(self, rows: QuerySet) -> QuerySet:
        return Memory.objects.filter(conversation__in=rows)

    def empty_among(self, rows: QuerySet) -> QuerySet:
        return rows.filter(messages=None)

    def forget(self, request: HttpRequest, rows: QuerySet) -> int:
        scope = scope_for(request)
        return sum(len(forgetting.forget_conversation(scope=scope, conversation=row)) for row in rows)
