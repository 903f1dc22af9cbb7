"""The names of pages, the names in links, and which page a link means."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import count

from kos.wiki.models import LONGEST_PATH, Page
from nlp.links import MARKDOWN_SUFFIX, Reference

Names = tuple[str, ...]

_LONGEST_FILE_NAME = 200  # bytes
_DEVICE = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d", re.IGNORECASE)
_BREAKS_A_LINK = re.compile(r"[\[\]|`]|#(?=\S)|\\$|^\.{0,2}/")


def key(name: str) -> str:
    folded = unicodedata.normalize("NFKC", name[:LONGEST_PATH]).casefold()[:LONGEST_PATH]
    return MARKDOWN_SUFFIX.sub("", " ".join(folded.split()))


def file_name(title: str) -> str:
    """As near to the title as every file system, and Obsidian, allows."""
    name = re.sub(r"[\\/:#^|]", "-", re.sub(r'[?*"<>\[\]`\x00-\x1f]', "", title.replace(": ", " - ")))
    name = name.encode()[:_LONGEST_FILE_NAME].decode(errors="ignore").strip(" .")
    return f"{name}-" if _DEVICE.fullmatch(name) else name or "Untitled"


def safe_path(path: str) -> str:
    parts = [file_name(part) for part in MARKDOWN_SUFFIX.sub("", path).split("/") if part.strip(" .")]
    while len("/".join(parts)) > LONGEST_PATH - _LONGEST_FILE_NAME - 20 and len(parts) > 1:
        del parts[0]
    return "/".join(parts) or "Untitled"


def free_path(wanted: str, taken: Container[str]) -> str:
    paths = (wanted if number == 1 else f"{wanted} {number}" for number in count(1))
    return next(path for path in paths if key(path) not in taken)


def _endings(path: str) -> list[str]:
    parts = key(path).split("/")
    return [f"/{key(path)}", *("/".join(parts[start:]) for start in range(len(parts)))]


def names_of(page: Page) -> list[str]:
    folder, name = posixpath.split(page.path)
    as_folder = _endings(folder) if folder and key(name) in ("index", "readme") else []
    return list(dict.fromkeys([key(page.title), *map(key, page.aliases), *_endings(page.path), *as_folder]))


def link_name(page: Page) -> str:
    """What to put between the brackets."""
    return posixpath.basename(page.path) if _BREAKS_A_LINK.search(page.title) else page.title


def bar_at(text: str, offset: int) -> str:
    """What parts a link's target from its shown text there. In a table, a plain bar would end the cell."""
    return "\\|" if text[text.rfind("\n", 0, offset) + 1 : offset].lstrip().startswith("|") else "|"


def sought(reference: Reference, path: str, definitions: Mapping[str, Reference]) -> Names:
    """The names by which a reference in the page at `path` may mean a page, in the order to try them."""

    def beside(target: str) -> str:
        return key(posixpath.normpath(posixpath.join("/", posixpath.dirname(path), target)))

    target = reference.target
    if target.startswith(("/", "./", "../")):
        return (beside(target),)
    if reference.kind != "wiki":  # Obsidian writes a bare file name wherever the file is
        return beside(target), key(target)
    defined = definitions.get(target.lower())
    return *([beside(defined.target)] if defined else []), key(target.rstrip("/"))


def _directness(page: Page, name: str) -> int:
    is_title, is_file = name == key(page.title), name in _endings(page.path)
    if is_file and (is_title or posixpath.basename(page.path) != file_name(page.title)):
        return 0
    return 1 if is_title else 2 if is_file or name in map(key, page.aliases) else 3


class Directory:
    """The pages that have any of some names, fetched at once."""

    def __init__(self, workspace_ids: Sequence[int], names: Iterable[str]) -> None:
        self._named: dict[str, list[Page]] = defaultdict(list)
        if wanted := sorted(set(names)):
            for page in Page.objects.filter(workspace__in=workspace_ids, names__overlap=wanted):
                for name in page.names:
                    self._named[name].append(page)

    def find(self, names: Sequence[str], near: Page | None = None, own: Container[int] = ()) -> Page | None:
        """The same workspace wins, then an `own` one, then the plainest name, the nearest folder and the oldest."""
        folders = near.path.split("/")[:-1] if near else []

        def distance(found: tuple[int, Page]) -> tuple[int, ...]:
            place, page = found
            is_elsewhere = near is None or page.workspace_id != near.workspace_id
            shared = len(posixpath.commonprefix([folders, page.path.split("/")[:-1]]))
            directness, depth = _directness(page, names[place]), page.path.count("/")
            return is_elsewhere, page.workspace_id not in own, place, directness, -shared, depth, page.pk

        found = [(place, page) for place, name in enumerate(names) for page in self._named.get(name, ())]
        return min(found, key=distance)[1] if found else None
