"""Adds account deletion and retention to the admin pages of users and workspaces."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.forms import ModelForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from accounts import admin as accounts_admin
from accounts.authentication import user_of
from accounts.models import User, Workspace
from curation import account_deletion, retention
from memories.deletion.forgetting import BACKUPS
from routing.formatting import counted

admin.site.unregister([User, Workspace])


@admin.register(User)
class UserAdmin(accounts_admin.UserAdmin):
    actions = None  # Django's bulk delete would cascade, and skip the deletion handlers

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return (
            obj is not None
            and request.user.has_perm("accounts.delete_user")
            and account_deletion.may_delete(user_of(request), obj)
        )

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        user = self.get_object(request, object_id)
        if user is None or not self.has_delete_permission(request, user):
            raise PermissionDenied
        problem = refusal = ""
        try:
            account_deletion.check_may_leave(user)
            if request.POST.get("name", "").strip() == user.username:
                gone = account_deletion.delete_account(actor=user_of(request), user=user)
                messages.success(request, f"Deleted the account, and forgot {counted(gone, 'memory')}. {BACKUPS}")
                return redirect("admin:accounts_user_changelist")
            problem = "That is not this account's name. Nothing was deleted." if request.method == "POST" else ""
        except ValidationError as error:
            refusal = " ".join(error.messages)
        context = {"opts": self.opts, "original": user, "title": "Delete account", "backups": BACKUPS}
        context |= {"inventory": account_deletion.inventory(user), "problem": problem, "refusal": refusal}
        return TemplateResponse(
            request, "admin/curation/delete_account.html", self.admin_site.each_context(request) | context
        )


@admin.register(Workspace)
class WorkspaceAdmin(accounts_admin.WorkspaceAdmin):
    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is None or retention.may_set_retention(user_of(request), obj)

    def save_model(self, request: HttpRequest, obj: Workspace, form: ModelForm, change: bool) -> None:
        if "retention_days" in form.changed_data:
            retention.set_retention(user=user_of(request), workspace=obj, days=obj.retention_days)
            if due := retention.describe_expired(obj, obj.retention_days):
                messages.warning(request, f"Within ten minutes this will forget {due}. {BACKUPS}")
