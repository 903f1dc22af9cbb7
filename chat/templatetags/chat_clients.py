from django import template

from accounts.access import scope_of
from accounts.models import User
from chat import selectors

register = template.Library()


@register.inclusion_tag("chat/temporary_chats.html")
def temporary_chats(user: User) -> dict[str, bool]:
    return {"is_affected": selectors.has_client_without_chat_ids(scope_of(user))}
