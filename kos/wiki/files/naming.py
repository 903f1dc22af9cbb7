"""What a file is called in links, and which file a link means."""

import posixpath
from collections import defaultdict
from collections.abc import Container, Iterable
from itertools import count

from kos.wiki.models import Attachment, Page
from kos.wiki.naming import Names, key, path_suffixes
from nlp.links import MARKDOWN_SUFFIX
from transfer.readers import canvas

# The only types that a browser is allowed to show. Every other file is a download.
_MEDIA_TYPES = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
    ".flac": "audio/flac",
    ".m4a": "audio/mp4",
    ".mp3": "audio/mpeg",
    ".ogg": "audio/ogg",
    ".opus": "audio/ogg",
    ".wav": "audio/wav",
    ".mkv": "video/x-matroska",
    ".mov": "video/quicktime",
    ".mp4": "video/mp4",
    ".ogv": "video/ogg",
    ".webm": "video/webm",
}


def media_type(path: str) -> str | None:
    return _MEDIA_TYPES.get(posixpath.splitext(path)[1].lower())


def is_page_file(path: str) -> bool:
    return bool(MARKDOWN_SUFFIX.search(path)) or path.lower().endswith(canvas.SUFFIX)


def clean_path(path: str) -> str:
    """A path that stays inside the folder where a zip is unpacked, on any system."""
    return "/".join(part for part in path.replace("\\", "/").split("/") if part.strip(". "))


def unique_path(wanted: str, taken: Container[str]) -> str:
    stem, suffix = posixpath.splitext(wanted)
    paths = (wanted if number == 1 else f"{stem} {number}{suffix}" for number in count(1))
    return next(path for path in paths if path not in taken)


def names_of(path: str) -> list[str]:
    """A link to a page's file leads to the page, and so does a bare name that has no extension."""
    if is_page_file(path):
        return []
    return path_suffixes(path) if "." in posixpath.basename(path) else [f"/{key(path)}"]


class FileResolver:
    """Resolves names to the files of one workspace, with one query for all the names."""

    def __init__(self, workspace_id: int, links: Iterable[Names]) -> None:
        self._named: dict[str, list[Attachment]] = defaultdict(list)
        if wanted := sorted({name for names in links for name in names}):
            for file in Attachment.objects.filter(workspace=workspace_id, names__overlap=wanted):
                for name in file.names:
                    self._named[name].append(file)

    def find(self, names: Names, near: Page) -> Attachment | None:
        """As Obsidian does: the exact path, then one under the page's folder, then the shortest."""
        folder = posixpath.join(posixpath.dirname(near.path), "")
        for name in names:
            if found := self._named.get(name):
                return min(
                    found,
                    key=lambda file: (
                        key(file.path) != name,
                        not file.path.startswith(folder),
                        len(file.path),
                        file.pk,
                    ),
                )
        return None
