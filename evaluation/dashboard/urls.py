from django.urls import path

from evaluation.dashboard import views

urlpatterns = [
    path("dashboard", views.overview, name="dashboard"),
    path("dashboard/figures.csv", views.export, name="dashboard-export"),
    path("dashboard/traces", views.traces, name="dashboard-traces"),
    path("dashboard/traces.csv", views.export_traces, name="dashboard-export-traces"),
    path("dashboard/traces/<int:pk>", views.trace, name="dashboard-trace"),
    path("dashboard/calls", views.calls, name="dashboard-calls"),
    path("dashboard/prices", views.prices, name="dashboard-prices"),
    path("dashboard/headline", views.choose_headline, name="dashboard-headline"),
    path("dashboard/runs", views.start, name="dashboard-start"),
    path("dashboard/progress", views.progress, name="dashboard-progress"),
]
