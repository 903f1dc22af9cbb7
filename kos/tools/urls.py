from django.urls import path

from kos.tools import confirmation, views
from kos.tools.api import domains, tools

urlpatterns = [
    path("tools", views.tools, name="tools"),
    path("tools/calls/<str:id>", confirmation.review_call, name="tool-call"),
    path("v1/tools", tools.Tools.as_view()),
    # No tool is named `calls`: those of MCP servers have their server's name before their own.
    path("v1/tools/calls", tools.Calls.as_view()),
    path("v1/tools/calls/<str:id>", tools.OneCall.as_view()),
    path("v1/tools/calls/<str:id>/confirm", tools.Confirm.as_view()),
    path("v1/tools/calls/<str:id>/decline", tools.Decline.as_view()),
    path("v1/tools/<str:name>", tools.OneTool.as_view()),
    path("v1/domains", domains.Domains.as_view()),
    path("v1/domains/<str:name>", domains.OneDomain.as_view()),
]
