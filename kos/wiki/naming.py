"""Page names, file names and link names, and the rules that resolve a link to a page."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import count

from kos.wiki.models import MAX_PATH_LENGTH, Page
from nlp.links import MARKDOWN_SUFFIX, Reference

Names = tuple[str, ...]

_MAX_FILE_NAME_BYTES = 200
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d", re.IGNORECASE)
_BREAKS_A_LINK = re.compile(r"[\[\]|`]|#(?=\S)|\\$|^\.{0,2}/")


def key(name: str) -> str:
    folded = unicodedata.normalize("NFKC", name[:MAX_PATH_LENGTH]).casefold()[:MAX_PATH_LENGTH]
    return MARKDOWN_SUFFIX.sub("", " ".join(folded.split()))


def file_name(title: str) -> str:
    """The closest name to the title that all file systems and Obsidian allow."""
    name = re.sub(r"[\\/:#^|]", "-", re.sub(r'[?*"<>\[\]`\x00-\x1f]', "", title.replace(": ", " - ")))
    name = name.encode()[:_MAX_FILE_NAME_BYTES].decode(errors="ignore").strip(" .")
    return f"{name}-" if _WINDOWS_DEVICE.fullmatch(name) else name or "Untitled"


def safe_path(path: str) -> str:
    parts = [file_name(part) for part in MARKDOWN_SUFFIX.sub("", path).split("/") if part.strip(" .")]
    while len("/".join(parts)) > MAX_PATH_LENGTH - _MAX_FILE_NAME_BYTES - 20 and len(parts) > 1:
        del parts[0]
    return "/".join(parts) or "Untitled"


def numbered(wanted: str) -> Iterator[str]:
    return (wanted if number == 1 else f"{wanted} {number}" for number in count(1))


def unique_path(wanted: str, taken: Container[str]) -> str:
    return next(path for path in numbered(wanted) if key(path) not in taken)


def path_suffixes(path: str) -> list[str]:
    parts = key(path).split("/")
    return [f"/{key(path)}", *("/".join(parts[start:]) for start in range(len(parts)))]


def names_of(page: Page) -> list[str]:
    folder, name = posixpath.split(page.path)
    as_folder = path_suffixes(folder) if folder and key(name) in ("index", "readme") else []
    return list(dict.fromkeys([key(page.title), *map(key, page.aliases), *path_suffixes(page.path), *as_folder]))


def link_name(page: Page) -> str:
    """The name to write between [[ and ]] to link to the page."""
    return posixpath.basename(page.path) if _BREAKS_A_LINK.search(page.title) else page.title


def label_separator(text: str, offset: int) -> str:
    """The separator between a link's target and its label at `offset`. In a table it must be escaped."""
    return "\\|" if text[text.rfind("\n", 0, offset) + 1 : offset].lstrip().startswith("|") else "|"


def lookup_names(reference: Reference, path: str, definitions: Mapping[str, Reference]) -> Names:
    """The names to look up, in order, for a reference in the page at `path`."""

    def relative(target: str) -> str:
        return key(posixpath.normpath(posixpath.join("/", posixpath.dirname(path), target)))

    target = reference.target
    if target.startswith(("/", "./", "../")):
        return (relative(target),)
    if reference.kind != "wiki":  # Obsidian writes a bare file name wherever the file is
        return relative(target), key(target)
    defined = definitions.get(target.lower())
    return *([relative(defined.target)] if defined else []), key(target.rstrip("/"))


def _match_rank(page: Page, name: str) -> int:
    """Lower is better: 0 for the file's name, 1 for the title, 2 for an alias, 3 for a folder's index."""
    is_title, is_file = name == key(page.title), name in path_suffixes(page.path)
    if is_file and (is_title or posixpath.basename(page.path) != file_name(page.title)):
        return 0
    return 1 if is_title else 2 if is_file or name in map(key, page.aliases) else 3


class PageResolver:
    """Resolves names to pages, with one query for all the names."""

    def __init__(self, workspace_ids: Sequence[int], names: Iterable[str]) -> None:
        self._named: dict[str, list[Page]] = defaultdict(list)
        if wanted := sorted(set(names)):
            for page in Page.objects.filter(workspace__in=workspace_ids, names__overlap=wanted):
                for name in page.names:
                    self._named[name].append(page)

    def find(self, names: Sequence[str], near: Page | None = None, own: Container[int] = ()) -> Page | None:
        """Prefers the same workspace, then one in `own`, the most direct name, the nearest folder, the oldest page."""
        folders = near.path.split("/")[:-1] if near else []

        def distance(found: tuple[int, Page]) -> tuple[int, ...]:
            place, page = found
            is_elsewhere = near is None or page.workspace_id != near.workspace_id
            shared = len(posixpath.commonprefix([folders, page.path.split("/")[:-1]]))
            rank, depth = _match_rank(page, names[place]), page.path.count("/")
            return is_elsewhere, page.workspace_id not in own, place, rank, -shared, depth, page.pk

        found = [(place, page) for place, name in enumerate(names) for page in self._named.get(name, ())]
        return min(found, key=distance)[1] if found else None
