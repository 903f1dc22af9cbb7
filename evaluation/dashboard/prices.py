from decimal import Decimal

from django.core.exceptions import PermissionDenied

from accounts.models import User
from evaluation.dashboard.models import Prices


def current_prices() -> Prices:
    """Unsaved, while they are only the examples."""
    return Prices.objects.first() or Prices()


def set_prices(*, user: User, **values: str | int | Decimal) -> None:
    if not user.is_staff:
        raise PermissionDenied("Only staff may change the prices.")
    Prices.objects.update_or_create(pk=1, defaults=values)
