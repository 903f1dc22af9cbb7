import os
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from transfer.archive.records import CONVERSATIONS, MEMORIES
from transfer.archive.writer import write_archive
from transfer.management.terminal import printable, user_named


class Command(BaseCommand):
    help = "Write all that a user owns as one zip, which `import` reads back."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the user")
        parser.add_argument("path", help="the zip, or a folder to put it in")

    def handle(self, *args: Any, **options: Any) -> None:
        user, path = user_named(options["name"]), Path(options["path"]).expanduser()
        try:
            if path.is_dir() or options["path"].endswith(os.sep):
                path /= f"recollect-{user.username}.zip"
            if path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
                raise CommandError(printable(f"{path} is not a plain file."))
            # Written beside the target first, so that a failure leaves an earlier export intact.
            with tempfile.TemporaryDirectory(dir=path.parent, prefix=".recollect-") as folder:
                partial = Path(folder, "export.zip")
                partial.touch(0o600)
                with partial.open("wb") as file:
                    lines = write_archive(user=user, file=file)
                partial.replace(path)
        except OSError as error:
            raise CommandError(printable(f"Cannot write {path}: {error.strerror}.")) from None
        self.stdout.write(
            printable(f"Wrote {path} (memories: {lines[MEMORIES]:,}; conversations: {lines[CONVERSATIONS]:,}).")
        )
