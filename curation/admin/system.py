"""Fitted rankers, and the worker's jobs."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from procrastinate.contrib.django.models import ProcrastinateJob
from unfold.admin import ModelAdmin

from curation.models import Job
from memories.models import FittedRanker

admin.site.unregister(ProcrastinateJob)


@admin.register(FittedRanker)
class FittedRankerAdmin(ModelAdmin):
    list_display = ("encoder", "fitted_on", "created_at")
    readonly_fields = (*list_display, "weights")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False


@admin.register(Job)
class JobAdmin(ModelAdmin):
    """A job that succeeds is deleted, so these are waiting, running or failed."""

    list_display = ("task_name", "status", "attempts", "scheduled_at")
    list_filter = ("status", "task_name")
    fields = (*list_display, "args")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
