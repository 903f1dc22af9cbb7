"""Django's delete pages, replaced by ones that show what will go."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.admin import scope_for
from curation import forget_views
from curation.admin.base import AuditedAdmin, errors_as_messages
from memories.deletion import forgetting, offers
from memories.deletion.plans import Plan
from memories.deletion.selection import select_named
from routing.formatting import counted


class ForgettingAdmin(AuditedAdmin):
    """Staff may forget wherever they may write."""

    def memories_in(self, rows: QuerySet) -> QuerySet:
        raise NotImplementedError

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is None or scope_for(request).can_write(obj.workspace_id)

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse | None:
        row = self.get_object(request, object_id)
        if row is None:
            return self._get_obj_does_not_exist_redirect(request, self.opts, object_id)
        return self.delete_selected(request, self.model.objects.filter(pk=row.pk))

    @admin.action(description="Forget…")
    @errors_as_messages
    def delete_selected(self, request: HttpRequest, rows: QuerySet) -> HttpResponse:
        scope, rows = scope_for(request), rows.order_by()
        if not all(map(scope.can_write, rows.values_list("workspace", flat=True).distinct())):
            raise PermissionDenied
        if not request.POST.get("post"):
            chosen = list(self.memories_in(rows).order_by("-timestamp", "-pk").values_list("pk", flat=True))
            offer = offers.propose(scope=scope, selection=select_named(scope, chosen), in_admin=True)
            return self.page(request, "forget", "Forget", preview=forget_views.shown(scope, offer))
        if request.POST.get("token"):  # just what was shown, whatever came since
            done = forget_views.accept(request)
            if not isinstance(done, Plan):
                return self.page(request, "forget", "Forget", preview=done)
            outcome = forget_views.outcome(done)
        elif request.POST.get("select_across") == "1":
            raise Http404("Nothing was forgotten, because nothing had been shown. Choose the action again.")
        else:  # Django's own confirmation, which names the rows
            gone = forgetting.forget_all(scope=scope, memories=self.memories_in(rows))
            outcome = f"Forgot {counted(len(gone), 'memory')}. {forgetting.BACKUPS}"
        self.empty_among(rows).delete()
        self.message_user(request, outcome)
        return redirect(self.list_address(request))

    def empty_among(self, rows: QuerySet) -> QuerySet:
        """Rows that hold no memory, and so were not part of the offer."""
        return rows.none()
