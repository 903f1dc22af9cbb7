import time
from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path
from typing import Any

from django.core.exceptions import PermissionDenied
from django.core.management.base import BaseCommand, CommandError

from core.cleaning import clean_text
from kos.folders import watching
from kos.folders.follower import Follower
from kos.folders.models import SyncedFile
from transfer.importer.progress import Cancelled
from transfer.management.terminal import printable, user_named

_INDEXING_SECONDS = 10  # at a time, so that a large first import does not hold up later changes


class Command(BaseCommand):
    help = "Import a folder, and follow its changes until stopped. Nothing is written to the folder."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the user")
        parser.add_argument("path", type=Path)
        parser.add_argument("--workspace", help="put everything there")
        parser.add_argument("--once", action="store_true", help="catch up, and then stop")
        parser.add_argument(
            "--delete-missing", action="store_true", help="remove the pages of files that are missing now, however many"
        )
        parser.add_argument("--me", action="append", metavar="NAME", help="your name in chats among people")
        parser.add_argument("--yes", action="store_true", help="also import what retention will delete")

    def handle(self, *args: Any, **options: Any) -> None:
        user, root = user_named(options["name"]), options["path"].expanduser().resolve()
        if root.is_file():
            raise CommandError(printable(f"{root} is not a folder. Use `import` for one file."))
        may_wait = not (options["once"] or options["delete_missing"])
        if not root.is_dir() and not (may_wait and SyncedFile.objects.filter(folder=str(root)).exists()):
            raise CommandError(printable(f"There is no folder {root}."))
        try:
            workspace = clean_text(options["workspace"] or "").strip()
            follower = Follower(
                user=user, root=root, workspace=workspace, report=self._say, confirm=options["yes"], me=options["me"]
            )
            with follower.claim() as is_ours:
                if not is_ours:
                    raise CommandError(printable(f"Another sync is following {root} already."))
                if options["delete_missing"]:
                    follower.look()
                    follower.delete_missing()
                (self._catch_up if options["once"] else self._follow)(follower)
        except PermissionDenied as error:
            raise CommandError(printable(str(error))) from None
        except Cancelled:
            raise CommandError("The import was cancelled. Run the same command to go on.") from None

    def _say(self, line: object) -> None:
        self.stdout.write(printable(str(line)))
        self.stdout.flush()

    def _catch_up(self, follower: Follower) -> None:
        follower.look()
        while follower.index():
            pass
        while follower.is_waiting:
            time.sleep(0.2)
            follower.look(())
        if follower.is_away:
            raise CommandError(printable(f"Cannot read {follower.root}."))
        while follower.index():
            pass
        self._say(f"Up to date with {follower.root}.")

    def _follow(self, follower: Follower) -> None:
        is_announced = False
        with closing(watching.changes(follower.root)) as changes:
            for paths in changes:
                follower.look(paths)
                until = time.monotonic() + _INDEXING_SECONDS
                while (is_behind := follower.index()) and time.monotonic() < until:
                    pass
                if not (is_announced or is_behind or follower.is_away):
                    is_announced = True
                    self._say(f"Following {follower.root}. Ctrl-C stops.")
