from django.urls import path

from kos.tools import views
from kos.tools.api import views as api

urlpatterns = [
    path("tools", views.tools, name="tools"),
    path("tools/calls/<str:id>", views.review_call, name="tool-call"),
    path("v1/tools", api.Tools.as_view()),
    # No tool can be named `calls`, because an MCP tool's name starts with its server's.
    path("v1/tools/calls", api.Calls.as_view()),
    path("v1/tools/calls/<str:id>", api.OneCall.as_view()),
    path("v1/tools/calls/<str:id>/confirm", api.Confirm.as_view()),
    path("v1/tools/calls/<str:id>/decline", api.Decline.as_view()),
    path("v1/tools/<str:name>", api.OneTool.as_view()),
    path("v1/domains", api.Domains.as_view()),
    path("v1/domains/<str:name>", api.OneDomain.as_view()),
]
