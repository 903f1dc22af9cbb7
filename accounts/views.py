"""Setting up the owner, logging in, and the user's own settings."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_required
from django.contrib.messages.views import SuccessMessageMixin
from django.db import IntegrityError, connection, transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache

from accounts import invitations
from accounts.access import scope_of
from accounts.authentication import user_of
from accounts.forms import SettingsForm, SignupForm
from accounts.login_links import has_owner, is_open_setup_token
from accounts.models import User
from accounts.oauth.connections import active_connections


@transaction.atomic
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if request.method == "POST" and is_open_setup_token(token):
        with connection.cursor() as cursor:  # two submissions must not make two owners
            cursor.execute("LOCK TABLE accounts_user IN SHARE ROW EXCLUSIVE MODE")
    if not is_open_setup_token(token):
        message = "This link has been used or has expired. While there is no owner, each start prints a new one."
        return render(request, "error.html", {"message": message}, status=404)
    form = SignupForm(request.POST or None, instance=User(is_staff=True, is_superuser=True))
    if form.is_valid():
        login(request, form.save())
        return redirect("home")
    return render(request, "accounts/setup.html", {"form": form})


@never_cache
def join(request: HttpRequest, token: str) -> HttpResponse:
    form = SignupForm(request.POST or None)
    try:
        invitation = invitations.get_invitation(token)
        if form.is_valid():
            login(request, invitations.accept(invitation=invitation, user=form.save(commit=False)))
            return redirect("home")
    except Http404:
        message = "This invitation has been used or has expired. Ask for a new one."
        return render(request, "error.html", {"message": message}, status=404)
    except IntegrityError:
        form.add_error("username", "Someone has just taken this name.")
    return render(request, "accounts/join.html", {"form": form, "invitation": invitation})


class Login(auth_views.LoginView):
    template_name = "accounts/login.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(has_owner=has_owner(), **kwargs)


class ChoosePassword(auth_views.PasswordResetConfirmView):
    template_name = "accounts/password.html"
    post_reset_login = True
    success_url = reverse_lazy("home")


class ChangePassword(SuccessMessageMixin, auth_views.PasswordChangeView):
    template_name = "accounts/change_password.html"
    success_url = reverse_lazy("settings")
    success_message = "Your password is changed, and your other logins have ended. Your keys and apps still work."


@login_required
def settings_page(request: HttpRequest) -> HttpResponse:
    form = SettingsForm(request.POST or None, instance=user_of(request))
    if form.is_valid():
        form.save()
        messages.success(request, "Saved.")
        return redirect("settings")
    workspaces = sorted(scope_of(user_of(request)).names.values(), key=str.lower)
    context = {"form": form, "workspaces": workspaces, "connections": active_connections(user_of(request))}
    return render(request, "accounts/settings.html", context)
