"""Wiki pages in the admin. To edit or move a page here, use its memory."""

from collections.abc import Iterable
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import linebreaksbr
from django.utils.html import format_html

from accounts.admin import scope_for
from curation.admin.base import change_links, memory_links
from curation.admin.deletion import ForgettingAdmin
from kos.wiki.models import Page
from kos.wiki.selectors import neighbours_of
from memories.models import Memory


@admin.register(Page)
class PageAdmin(ForgettingAdmin):
    list_display = ("title", "public_id", "workspace", "version", "origin", "updated_at")
    list_select_related = ("workspace__owner",)
    list_filter = ("origin", "updated_at")
    search_fields = ("title", "path")
    search_help_text = "Title or path"
    ordering = ("-updated_at",)
    actions = ("delete_selected",)
    fields = readonly_fields = (
        *("title", "edit", "workspace", "path", "aliases", "tags", "links_to", "linked_from"),
        *("version", "origin", "editor", "updated_at", "text"),
    )

    @admin.display(description="id")
    def public_id(self, page: Page) -> str:
        return page.public_id

    def text(self, page: Page) -> str:
        return format_html('<div dir="auto">{}</div>', linebreaksbr(page.content))

    def edit(self, page: Page) -> str:
        return format_html('As {}, or <a class="cur-link" href="{}">in the wiki</a>', memory_links([page.pk]), page.url)

    def links_to(self, page: Any) -> str:
        return change_links("wiki_page", ((each.pk, each.title) for each in page.near.links))

    def linked_from(self, page: Any) -> str:
        return change_links("wiki_page", ((each.pk, each.title) for each in page.near.backlinks))

    def log_reading(self, request: HttpRequest, shown: Iterable[Any], *args: Any, **kwargs: Any) -> None:
        memories = Memory.objects.filter(pk__in=[each.pk for each in shown]).only("owner")
        super().log_reading(request, memories, *args, **kwargs)

    def render_change_form(self, request: HttpRequest, context: dict, *args: Any, **kwargs: Any) -> HttpResponse:
        page = context["original"]
        page.near = neighbours_of(scope_for(request), [page])[page.pk]
        context["also_shown"] = [*page.near.links, *page.near.backlinks]
        return super().render_change_form(request, context, *args, **kwargs)

    def memories_in(self, rows: QuerySet) -> QuerySet:
        return Memory.objects.filter(pk__in=rows.values("pk"))
