from typing import Any

from django import template
from django.conf import settings

from accounts.access import scope_of
from accounts.models import User
from chat import selectors

register = template.Library()


@register.inclusion_tag("chat/clients.html")
def client_setup(user: User) -> dict[str, Any]:
    url = settings.RECOLLECT_URL
    return {
        "user": user,
        "lacks_chat_ids": selectors.has_client_without_chat_ids(scope_of(user)),
        "public_url": url if url.startswith("https://") else "",
    }
