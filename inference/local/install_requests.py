"""Requests to install a local model: the settings page makes them, and the worker reports progress.

The current model stays in use until the new one answers, so a mistyped name or a long download interrupts nothing.
"""

from django.db import transaction

from inference.local.names import validate_name
from inference.models import ChosenModel, LocalModel

State = LocalModel.State


def name_in_use() -> str:
    return ChosenModel.objects.filter(is_local=True).values_list("name", flat=True).first() or ""


def latest() -> LocalModel | None:
    return LocalModel.objects.order_by("pk").last()


@transaction.atomic
def request_install(*, name: str) -> None:
    name = validate_name(name)
    LocalModel.objects.exclude(name__in=[name, name_in_use()]).delete()
    LocalModel.objects.filter(name=name, state=State.FAILED).delete()
    if not LocalModel.objects.filter(name=name).exists():
        LocalModel.objects.create(name=name)


def cancel() -> None:
    LocalModel.objects.exclude(name=name_in_use()).delete()


def reset_states() -> None:
    """At start-up no model is running yet. The model in use is retried even if it failed."""
    rows = LocalModel.objects.exclude(state=State.FAILED) | LocalModel.objects.filter(name=name_in_use())
    rows.update(state=State.PREPARING, detail="Starting Ollama", percent=None)


def report(*, install_id: int, state: str, detail: str, percent: int | None = None) -> None:
    LocalModel.objects.filter(pk=install_id).update(state=state, detail=detail, percent=percent)


@transaction.atomic
def activate(*, install_id: int, base_url: str) -> None:
    """Makes it the main model, unless the request was cancelled meanwhile."""
    if install := LocalModel.objects.select_for_update().filter(pk=install_id).first():
        report(install_id=install_id, state=State.READY, detail=f"{install.name} is running")
        LocalModel.objects.filter(pk__lt=install_id).delete()
        ChosenModel(role=ChosenModel.Role.MAIN, base_url=base_url, name=install.name, is_local=True).save()
