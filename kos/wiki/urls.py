from django.urls import path

from kos.wiki import api, views
from kos.wiki.files import api as files

urlpatterns = [
    path("v1/pages", api.Pages.as_view()),
    path("v1/pages/graph", api.Graph.as_view()),
    path("v1/pages/export", api.Vault.as_view(), name="wiki-export"),
    path("v1/pages/files", files.Files.as_view()),
    path("v1/pages/files/<str:id>", files.OneFile.as_view()),
    path("v1/pages/<str:id>", api.OnePage.as_view()),
    path("v1/pages/<str:id>/history", api.History.as_view()),
    path("v1/pages/<str:id>/history/<int:version>", api.OneVersion.as_view()),
    path("v1/pages/<str:id>/history/<int:version>/restore", api.Restore.as_view()),
    path("v1/pages/<str:id>/suggestions", api.Suggestions.as_view()),
    path("v1/pages/<str:id>/links", api.Links.as_view()),
    path("wiki", views.index, name="wiki"),
    path("wiki/new", views.new, name="wiki-new"),
    path("wiki/graph", views.graph, name="wiki-graph"),
    path("wiki/files", views.files, name="wiki-files"),
    path("wiki/preview", views.preview),
    path("wiki/titles", views.titles),
    path("wiki/<str:id>", views.read),
    path("wiki/<str:id>/edit", views.edit),
    path("wiki/<str:id>/history", views.versions),
    path("wiki/<str:id>/graph", views.graph),
    path("wiki/<str:id>/suggestions", views.suggestions),
]
