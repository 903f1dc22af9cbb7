"""Django's delete pages, replaced by ones that show what will go."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.admin import scope_for
from curation.admin.base import ReadingAdmin, with_refusals
from memories import offers
from memories.forgetting import BACKUPS
from routing.wording import counted

_SHOWN = 20


class ForgettingAdmin(ReadingAdmin):
    """Staff may forget wherever they may write."""

    def memories_in(self, rows: QuerySet) -> QuerySet:
        raise NotImplementedError

    def forget(self, request: HttpRequest, rows: QuerySet) -> int:
        raise NotImplementedError

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is None or scope_for(request).can_write(obj.workspace_id)

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse | None:
        row = self.get_object(request, object_id)
        if row is None:
            return self._get_obj_does_not_exist_redirect(request, self.opts, object_id)
        return self.delete_selected(request, self.model.objects.filter(pk=row.pk))

    @admin.action(description="Forget…")
    @with_refusals
    def delete_selected(self, request: HttpRequest, rows: QuerySet) -> HttpResponse:
        scope, rows = scope_for(request), rows.order_by()
        if not all(map(scope.can_write, rows.values_list("workspace", flat=True).distinct())):
            raise PermissionDenied
        if not request.POST.get("post"):
            chosen = list(self.memories_in(rows).order_by("-timestamp").values_list("pk", flat=True))
            preview = offers.preview(scope=scope, memory_ids=chosen, most=_SHOWN)
            self.note_reading(request, [*preview.memories, *preview.derived])
            return self.page(request, "forget", "Forget", preview=preview, backups=BACKUPS)
        if token := request.POST.get("token", "").replace("\0", ""):  # just what was shown, whatever came since
            gone = len(offers.accept_offer(scope=scope, token=token))
            self.forget(request, self.empty_among(rows))
        elif request.POST.get("select_across") == "1":
            raise Http404("Nothing was forgotten, because nothing had been shown. Choose the action again.")
        else:
            gone = self.forget(request, rows)
        self.message_user(request, f"Forgot {counted(gone, 'memory')}. {BACKUPS}")
        return redirect(self.list_address(request))

    def empty_among(self, rows: QuerySet) -> QuerySet:
        """Rows that hold no memory, and so were not part of the offer."""
        return rows.none()
