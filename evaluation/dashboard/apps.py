from django.apps import AppConfig


class DashboardConfig(AppConfig):
    name = "evaluation.dashboard"
