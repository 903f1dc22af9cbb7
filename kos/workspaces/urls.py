from django.urls import path

from kos.workspaces import api, views

urlpatterns = [
    path("workspaces", views.workspaces, name="workspaces"),
    path("v1/workspaces", api.Workspaces.as_view()),
    # `path`, because someone else's workspace is named owner/name.
    path("v1/workspaces/<path:id>/shares/<str:username>", api.OneShare.as_view()),
    path("v1/workspaces/<path:id>/shares", api.Shares.as_view()),
    path("v1/workspaces/<path:id>", api.OneWorkspace.as_view()),
]
