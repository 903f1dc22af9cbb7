from django.urls import path

from kos.images import api

urlpatterns = [
    path("v1/images", api.Images.as_view()),
    path("v1/images/<str:id>", api.OneImage.as_view()),
]
