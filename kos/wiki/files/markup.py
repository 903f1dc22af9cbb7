"""A file as it appears in a page."""

import re

from django.forms.utils import flatatt
from django.utils.html import format_html

from kos.wiki.files.naming import media_type
from kos.wiki.models import Attachment

_SIZE = re.compile(r"(?:^|\|)\s*([0-9]{1,5})(?:x([0-9]{1,5}))?\s*$")


def link(file: Attachment, words: str) -> str:
    return format_html('<a class="file" href="{}">{}</a>', file.url, words or file.name)


def without_size(label: str) -> str:
    return _SIZE.sub("", label).strip()


def embed(file: Attachment, label: str) -> str:
    """`label` may end in a size, as in `A pond|300` or `300x200`. What a page cannot show is a link."""
    size, words = _SIZE.search(label), without_size(label)
    attributes = {"src": file.url, "width": size and size[1], "height": size and size[2]}
    match (media_type(file.path) or "").partition("/")[0]:
        case "image":
            return format_html('<img{} alt="{}" loading="lazy">', flatatt(attributes), words or file.name)
        case "audio" | "video" as tag:
            return format_html('<{0}{1} controls preload="none">{2}</{0}>', tag, flatatt(attributes), link(file, words))
    return link(file, words)
