from django.urls import path

from routing.api import views

urlpatterns = [
    *views.protocol_routes,
    path("v1/context", views.ContextText.as_view()),
    path("v1/route", views.Route.as_view()),
]
