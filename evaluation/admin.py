from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from unfold.admin import ModelAdmin

from evaluation.models import Run


@admin.register(Run)
class RunAdmin(ModelAdmin):
    list_display = ("dataset", "strategy", "recall", "questions", "cross_validated", "encoder", "created_at")
    list_filter = ("dataset", "strategy", "cross_validated")

    @admin.display(description="recall@5")
    def recall(self, run: Run) -> float:
        return run.metrics["recall@5"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
