from django.urls import path

from kos.workspaces import api, pages

urlpatterns = [
    path("workspaces", pages.workspaces, name="workspaces"),
    path("v1/workspaces", api.Workspaces.as_view()),
    # Someone else's has a slash in its name.
    path("v1/workspaces/<path:id>/shares/<str:username>", api.OneShare.as_view()),
    path("v1/workspaces/<path:id>/shares", api.Shares.as_view()),
    path("v1/workspaces/<path:id>", api.OneWorkspace.as_view()),
]
