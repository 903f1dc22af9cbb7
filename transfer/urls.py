from django.urls import path

from transfer import api, views

urlpatterns = [
    path("import", views.import_page, name="import"),
    path("v1/imports", api.Imports.as_view()),
    path("v1/imports/<str:id>", api.OneImport.as_view()),
    path("v1/export", api.Export.as_view(), name="export"),
]
