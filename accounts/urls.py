from django.contrib.auth.views import LogoutView
from django.urls import path

from accounts import api, pages
from accounts.throttling import throttled

urlpatterns = [
    path("setup/<token>", pages.setup, name="setup"),
    path("join/<token>", pages.join, name="join"),
    path("login", throttled(pages.Login.as_view()), name="login"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("password/<uidb64>/<token>", pages.ChoosePassword.as_view(), name="choose-password"),
    path("settings", pages.settings_page, name="settings"),
    path("settings/password", pages.ChangePassword.as_view(), name="change-password"),
    path("api/v1/auth/login", api.Login.as_view()),
    path("api/v1/auth/logout", api.Logout.as_view()),
    path("api/v1/auth/me", api.Me.as_view()),
    path("api/v1/auth/keys", api.Keys.as_view()),
    path("api/v1/auth/keys/<int:id>", api.Key.as_view()),
]
