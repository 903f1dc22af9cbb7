"""Users and workspaces. They are registered here because deleting an account and retention belong to curation."""

from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.core.exceptions import PermissionDenied, ValidationError
from django.forms import ModelForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from unfold import forms
from unfold.admin import TabularInline

from accounts import login_links
from accounts.admin import PermissionChoicesAdmin, ScopedAdmin, link_page
from accounts.authentication import user_of
from accounts.models import Share, User, Workspace
from curation import account_deletion, retention
from memories.deletion.forgetting import BACKUPS
from routing.formatting import counted


def may_manage(actor: User, user: User) -> bool:
    """Only a superuser may change an account that has permissions, so that staff cannot gain more."""
    if actor.is_superuser:
        return True
    is_privileged = user.is_staff or user.is_superuser or user.groups.exists() or user.user_permissions.exists()
    return actor.has_perm("accounts.change_user") and not is_privileged


def may_reset_password(actor: User, user: User) -> bool:
    """Needs `memories.read_others`, since setting someone's password gives access to all their data."""
    return may_manage(actor, user) and actor.has_perm("memories.read_others")


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin, PermissionChoicesAdmin):
    form = forms.UserChangeForm
    add_form = forms.UserCreationForm
    change_password_form = forms.AdminPasswordChangeForm
    list_display = ("username", "timezone", "is_staff", "is_active", "last_login")
    actions = None  # Django's bulk delete would cascade, and skip the deletion handlers
    privilege_fields = ("is_staff", "is_superuser", "groups", "user_permissions")

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj is None:
            return self.add_fieldsets
        password = ("password", "forgotten_password") if may_reset_password(user_of(request), obj) else ()
        return (
            (None, {"fields": ("username", *password, "timezone")}),
            ("Permissions", {"fields": ("is_active", *self.privilege_fields)}),
        )

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ("forgotten_password", *(() if user_of(request).is_superuser else self.privilege_fields))

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return may_manage(user_of(request), obj) if obj else super().has_change_permission(request)

    def forgotten_password(self, user: User) -> str:
        address = reverse("admin:accounts_user_password_link", args=[user.pk])
        return format_html('<a class="cur-link" href="{}">Make a link to choose a new one</a>', address)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.password_link_view)
        return [path("<int:pk>/password-link/", view, name="accounts_user_password_link"), *super().get_urls()]

    def _get_user_to_reset(self, request: HttpRequest, pk: str) -> User:
        user = self.get_object(request, pk)
        if user is None or not may_reset_password(user_of(request), user):
            raise PermissionDenied
        return user

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        self._get_user_to_reset(request, id)
        return super().user_change_password(request, id, form_url)

    def password_link_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        user, link_path = self._get_user_to_reset(request, str(pk)), ""
        if request.method == "POST":
            link_path = login_links.password_path(user)
            self.log_change(request, user, "Made a password link.")
        return link_page(
            self,
            request,
            link_path,
            title=f"A password link for {user}",
            about=f"Whoever opens it chooses a new password for {user}. That ends their logins; their keys stay.",
            days=settings.PASSWORD_RESET_TIMEOUT // 86_400,
            back=reverse("admin:accounts_user_change", args=[pk]),
        )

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


class ShareInline(TabularInline):
    model = Share
    extra = 0


@admin.register(Workspace)
class WorkspaceAdmin(ScopedAdmin):
    workspace_field = "pk"
    list_display = ("name", "owner", "retention_days", "created_at")
    list_select_related = ("owner",)
    fields = ("name", "owner", "created_at", "retention_days")
    readonly_fields = ("name", "owner", "created_at")
    search_fields = ("name", "owner__username")
    inlines = (ShareInline,)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is None or retention.may_set_retention(user_of(request), obj)

    def save_model(self, request: HttpRequest, obj: Workspace, form: ModelForm, change: bool) -> None:
        if "retention_days" in form.changed_data:
            retention.set_retention(user=user_of(request), workspace=obj, days=obj.retention_days)
            if due := retention.describe_expired(obj, obj.retention_days):
                messages.warning(request, f"Within ten minutes this will forget {due}. {BACKUPS}")
