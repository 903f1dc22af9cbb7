from collections.abc import Mapping

from django import template

from curation.services import has_versions
from memories.ids import conversation_id
from routing import formatting

register = template.Library()
register.filter("counted", formatting.counted)
register.filter("as_conversation", conversation_id)
register.filter("has_versions", has_versions)


@register.filter
def named_in(workspace_id: int, names: Mapping[int, str]) -> str:
    return names.get(workspace_id, "")
