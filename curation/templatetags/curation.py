from collections.abc import Mapping

from django import template

from curation import reading
from curation.services import has_versions
from memories.ids import conversation_id
from memories.models import Memory
from routing import formatting

register = template.Library()
register.filter("counted", formatting.counted)
register.filter("as_conversation", conversation_id)
register.filter("has_versions", has_versions)
register.filter("title_of", reading.title_of)
register.filter("file_of", reading.file_of)
register.filter("address_of", reading.address)


@register.filter
def is_long(memory: Memory) -> bool:
    return len(memory.content) > reading.CARD_CHARS


@register.filter
def excerpt_in(memory: Memory, excerpts: Mapping[int, str]) -> str:
    return excerpts.get(memory.pk, "") if is_long(memory) else ""


@register.filter
def named_in(workspace_id: int, names: Mapping[int, str]) -> str:
    return names.get(workspace_id, "")
