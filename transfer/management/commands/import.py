import json
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.exceptions import PermissionDenied
from django.core.management.base import BaseCommand, CommandError
from tqdm import tqdm

from core.cleaning import clean_text
from transfer.importer.services import import_path
from transfer.management.terminal import printable, user_named
from transfer.models import DateOrder, Import, Status
from transfer.readers import NeedsAnswer, Unreadable
from transfer.serializers import SummarySerializer

_STAGES = (Status.READING, Status.STORING, Status.EMBEDDING)
_QUIET_SECONDS = 2  # a short stage shows no bar, and so a failure stays one line
_MAX_NAMES = 20
_FLAGS = {
    "date_order": "Add --date-order dmy for the day, or --date-order mdy for the month.",
    "me": "Add --me NAME, or --me '' if you are none of them.",
    "confirm": "Add --yes to do so, or name another --workspace.",
}


class _Bars:
    """One progress bar for each stage. Outside a terminal it updates only every few seconds."""

    def __init__(self) -> None:
        self._bar: tqdm | None = None
        self._status = ""

    def show(self, job: Import) -> None:
        if job.status != self._status:
            self.close(is_complete=job.status in (*_STAGES, Status.DONE))
            self._status = job.status
            if job.status in _STAGES:
                self._bar = tqdm(
                    desc=job.get_status_display().ljust(9),
                    total=1000,
                    bar_format="{desc} {percentage:3.0f}% |{bar}| {elapsed}{postfix}",
                    delay=_QUIET_SECONDS if job.status != Status.EMBEDDING else 0.5,
                    mininterval=0.2 if sys.stderr.isatty() else 5,
                    miniters=0,
                )
        if self._bar is not None:
            left = "" if job.seconds_left is None else f"{tqdm.format_interval(job.seconds_left)} left"
            self._bar.set_postfix_str(left, refresh=False)
            self._bar.update(int(job.progress * 1000) - self._bar.n)

    def close(self, *, is_complete: bool = False) -> None:
        if self._bar is not None:
            if is_complete:
                self._bar.set_postfix_str("", refresh=False)
                self._bar.update(1000 - self._bar.n)
            self._bar.close()
        self._bar = None


class Command(BaseCommand):
    help = "Import a file, zip or folder. Run it again to resume, or to add only what is new."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the user")
        parser.add_argument("path", type=Path)
        parser.add_argument("--workspace", help="put everything there")
        parser.add_argument("--include-forgotten", action="store_true", help="bring back what was forgotten")
        parser.add_argument("--date-order", choices=DateOrder.values, help="for dates such as 3/4/2024")
        parser.add_argument(
            "--me", action="append", metavar="NAME", help="your name among a messenger's speakers, or '' for none"
        )
        parser.add_argument(
            "--yes", action="store_true", help="also what retention will delete, or the file puts in a shared workspace"
        )
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, **options: Any) -> None:
        user, path, bars = user_named(options["name"]), options["path"].expanduser(), _Bars()
        try:
            job = import_path(
                user=user,
                path=path.resolve(strict=True),
                workspace=clean_text(options["workspace"] or "").strip(),
                with_forgotten=options["include_forgotten"],
                date_order=options["date_order"] or "",
                confirm=options["yes"],
                me=options["me"] and list(map(clean_text, options["me"])),
                on_change=bars.show,
            )
        except NeedsAnswer as asked:
            raise CommandError(printable(_question(asked))) from None
        except (Unreadable, PermissionDenied) as error:
            raise CommandError(printable(str(error))) from None
        except OSError as error:
            raise CommandError(printable(f"Cannot read {path}: {error.strerror}.")) from None
        except KeyboardInterrupt:
            bars.close()
            self.stderr.write("Stopped. Run the same command to go on from here.")
            raise
        finally:
            bars.close()
        self.stdout.write(json.dumps(SummarySerializer(job).data) if options["json"] else _summary(job))


def _question(asked: NeedsAnswer) -> str:
    names = ", ".join(f'"{name}"' for name in asked.choices[:_MAX_NAMES])
    more = " and others" if len(asked.choices) > _MAX_NAMES else ""
    return " ".join(filter(None, [str(asked), names and f"They are {names}{more}.", _FLAGS[asked.field]]))


def _summary(job: Import) -> str:
    counts = {kind: getattr(job, kind) for kind in ("conversations", "messages", "notes", "pages", "files")}
    added = ", ".join(f"{count:,} {kind[:-1] if count == 1 else kind}" for kind, count in counts.items() if count)
    reasons = {
        "already stored": job.already_stored,
        "forgotten earlier (--include-forgotten brings them back)": job.forgotten,
        "unreadable": job.unreadable,
    }
    lines = [f"Added {added or 'nothing new'} ({job.format})."]
    lines += [f"Skipped {count:,} {reason}." for reason, count in reasons.items() if count]
    lines += [f"Left out {each['count']:,}: {each['reason']}" for each in job.reasons]
    return "\n".join([*lines, *(f"- {printable(warning)}" for warning in job.warnings)])
