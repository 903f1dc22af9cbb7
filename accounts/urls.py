from django.contrib.auth.views import LogoutView
from django.urls import path

from accounts import api, views
from accounts.login_throttle import throttled

urlpatterns = [
    path("setup/<token>", views.setup, name="setup"),
    path("join/<token>", views.join, name="join"),
    path("login", throttled(views.Login.as_view()), name="login"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("password/<uidb64>/<token>", views.ChoosePassword.as_view(), name="choose-password"),
    path("settings", views.settings_page, name="settings"),
    path("settings/password", views.ChangePassword.as_view(), name="change-password"),
    path("api/v1/auth/login", api.Login.as_view()),
    path("api/v1/auth/logout", api.Logout.as_view()),
    path("api/v1/auth/me", api.Me.as_view()),
    path("api/v1/auth/keys", api.Keys.as_view()),
    path("api/v1/auth/keys/<int:id>", api.Key.as_view()),
]
