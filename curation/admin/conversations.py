"""Conversations in the admin."""

from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from unfold.views import ChangeList

from curation.admin.deletion import ForgettingAdmin
from memories.models import Conversation, Memory
from memories.selectors import title_of, with_first_words
from memories.versions import by_branch

_MESSAGES_PER_PAGE = 50


class ConversationList(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        """Counts messages for this page only. A join would count them for every conversation before paging."""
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
        conversation = context["original"]
        branches = by_branch(
            conversation, list(conversation.messages.order_by("position").only("position", "conversation"))
        )
        page = Paginator([each.pk for _, own in branches for each in own], _MESSAGES_PER_PAGE).get_page(
            request.GET.get("page")
        )
        rows: dict[int, Any] = Memory.objects.in_bulk(list(page))
        for after, (first, *_) in branches[1:]:
            if first.pk in rows:
                rows[first.pk].branches_off = f"after {after.public_id}" if after else "from the start"
        shown = [rows[pk] for pk in page if pk in rows]
        context |= {"transcript": page, "also_shown": shown, "shown": shown}
        return super().render_change_form(request, context, *args, **kwargs)

    def memories_in(self, rows: QuerySet) -> QuerySet:
        return Memory.objects.filter(conversation__in=rows)

    def empty_among(self, rows: QuerySet) -> QuerySet:
        return rows.filter(messages=None)
