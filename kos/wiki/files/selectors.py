"""Reads of files. Which pages use a file is read from their texts when it is needed, so it is never out of date."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from urllib.parse import unquote

from django.db.models import QuerySet
from django.http import Http404

from accounts.access import Scope
from core.db import fetch
from core.ids import pk_of
from kos.wiki import syntax
from kos.wiki.files.naming import FileResolver
from kos.wiki.models import Attachment, Page
from kos.wiki.naming import Names, lookup_names
from memories.deletion.leaks import among

_READ = """
    SELECT substr(content, %(start)s::int, %(length)s::int) FROM wiki_attachment
    WHERE id = %(id)s::bigint AND sha256 = %(sha256)s
"""
_WORD = re.compile(r"[^\W_]+")
MAY_LINK = r"\[\[|\][(:]|src="  # a text without a match uses no file


def visible_files(scope: Scope) -> QuerySet[Attachment]:
    return Attachment.objects.filter(workspace__in=scope.workspace_ids)


def list_files(scope: Scope, q: str = "") -> QuerySet[Attachment]:
    return visible_files(scope).filter(path__icontains=q).order_by("path", "pk")


def get_file(scope: Scope, public_id: str) -> Attachment:
    try:
        return visible_files(scope).get(pk=pk_of("file", public_id) or 0)
    except Attachment.DoesNotExist:
        raise Http404("There is no such file.") from None


def content_of(file: Attachment, start: int = 0, end: int | None = None) -> bytes:
    """Read apart from the row, so that a list of files never holds more than one's bytes."""
    part = {"start": start + 1, "length": (file.size if end is None else end) - start}
    if not (rows := fetch(_READ, {"id": file.pk, "sha256": file.sha256, **part}, binary=True)):
        raise Http404("A file was changed or deleted just now. Try again.")
    return rows[0][0]


def files_used(texts: Iterable[tuple[Page, str]]) -> set[Attachment]:
    """The files that these texts show or link to, each read as the text of its page."""
    links: dict[int, list[tuple[Names, Page]]] = defaultdict(list)
    for page, text in texts:
        links[page.workspace_id] += [(lookup_names(each, page.path, {}), page) for each in syntax.references(text)]
    used = set[Attachment]()
    for workspace_id, own in links.items():
        resolver = FileResolver(workspace_id, (names for names, _ in own))
        used.update(filter(None, (resolver.find(names, page) for names, page in own)))
    return used


def texts_of(pages: QuerySet[Page]) -> Iterator[tuple[Page, str]]:
    """Only those that could use a file."""
    rows = pages.filter(memory__content__regex=MAY_LINK).values_list("pk", "workspace", "path", "memory__content")
    for pk, workspace_id, path, content in rows.iterator(100):
        yield Page(pk=pk, workspace_id=workspace_id, path=path), content


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def still_used(
    files: Set[Attachment], *, without: Collection[int] = (), edited: Mapping[int, str] | None = None
) -> set[Attachment]:
    """Those that a page would use if the pages `without` were gone, and the `edited` ones had those texts."""
    if not files:
        return set()
    pages = Page.objects.filter(workspace__in={file.workspace_id for file in files}).exclude(pk__in=among(without))
    texts = ((page, (edited or {}).get(page.pk, text)) for page, text in texts_of(pages))
    # Parsing is slow, so a page is parsed only if it has the longest word of a file's name.
    clues = {max(_words(file.name), key=len, default="") for file in files}
    likely = (each for each in texts if not clues.isdisjoint(["", *_words(f"{each[1]} {unquote(each[1])}")]))
    return files_used(likely).intersection(files)
