from collections.abc import Mapping

from django import template

from memories.ids import conversation_id
from routing import wording

register = template.Library()
register.filter("counted", wording.counted)
register.filter("as_conversation", conversation_id)


@register.filter
def named_in(workspace_id: int, names: Mapping[int, str]) -> str:
    return names.get(workspace_id, "")
