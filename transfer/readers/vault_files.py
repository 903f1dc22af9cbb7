"""The files of a vault, each with what was read from it. They take a second walk: only the first tells a vault."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from transfer.readers import files
from transfer.readers.files import File, Meter
from transfer.readers.spool import Spool
from transfer.readers.types import Chat, Note, Skipped
from transfer.readers.vaults import Vault


@dataclass(frozen=True)
class VaultFile:
    path: str
    file: File
    items: list[Chat | Note]
    offsets: list[int]  # of the items in the spool


def walk(path: Path, name: str, scratch: Path, vault: Vault, spool: Spool, only: Sequence[Path]) -> Iterator[VaultFile]:
    """Read each file before requesting the next. A zip is one file, unless the vault is inside it."""
    meter = Meter(name, None)
    meter.opens_zip = lambda zipped: any(folder.startswith(f"{zipped}/") for folder in vault.marked)
    with closing(files.walk(path, name=name, meter=meter, scratch=scratch, only=only)) as found:
        for file in found:
            if not isinstance(file, File):
                continue
            places = [spool.place(number) for number in vault.items_from(file.name)]
            read = {offset: vault.placed(spool.get(offset, size)) for offset, size in places}
            items = {offset: item for offset, item in read.items() if not isinstance(item, Skipped)}
            # An export of chats that lies beside a vault holds more than was imported, such as private chats.
            is_export = file.name in vault.side_files or any(isinstance(item, Chat) for item in items.values())
            if file.name.startswith(tuple(vault.marked)) or not is_export:
                yield VaultFile(vault.path_of(file.name), file, list(items.values()), list(items))
