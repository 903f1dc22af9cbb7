from django.urls import path

from curation import forget_views

urlpatterns = [
    path("memory/forget", forget_views.forget, name="forget-memories"),
    path("memory/forget/<str:token>", forget_views.show, name="forget-preview"),
    path("memory/forget/<str:token>/list", forget_views.listing, name="forget-list"),
]
