"""Changes to the models that are chosen in the browser."""

from django.db import transaction

from core.crypto import encrypt_credential
from inference.llm.configuration import Endpoint, endpoint_of
from inference.llm.retries import close_breaker
from inference.models import ChosenModel, LocalModel

Role = ChosenModel.Role


def saved_key(*, role: Role, base_url: str) -> str:
    """The key saved for this address, if any. The fallback may use the main model's."""
    chosen = ChosenModel.objects.filter(base_url=base_url, role__lte=role).last()
    return endpoint_of(chosen).api_key if chosen else ""


@transaction.atomic
def save_model(*, role: Role, endpoint: Endpoint) -> None:
    if role == Role.MAIN:
        LocalModel.objects.all().delete()
    sealed = encrypt_credential(endpoint.api_key, endpoint.base_url)
    ChosenModel(role=role, base_url=endpoint.base_url, sealed_key=sealed, name=endpoint.name).save()
    close_breaker(endpoint)


@transaction.atomic
def disconnect(*, role: Role) -> None:
    """Disconnecting the main model also disconnects the fallback."""
    if role == Role.MAIN:
        LocalModel.objects.all().delete()
    ChosenModel.objects.filter(role__gte=role).delete()
