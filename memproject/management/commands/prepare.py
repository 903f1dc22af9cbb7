import json
import signal
import sys
from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser
from django.db import DatabaseError

from accounts.login_links import owner_setup_path
from core.cleaning import first_line
from inference import downloads
from inference.classifier import load_classifiers
from inference.encoder import encoder_name
from inference.llm import configuration
from inference.local import install_requests
from kos.tools import encoder as tool_encoder
from kos.tools.seed import install as install_tools
from memories.changes import judge
from memories.indexing.maintenance import schedule_maintenance
from memproject import key_check
from memproject.instance import SetupError
from memproject.launcher.server import Prepared
from memproject.upgrade import migrate_if_needed
from routing.domains import embed_domains
from transfer.importer import queue


class Command(BaseCommand):
    help = "Do what must precede serving, and print what the launcher needs to know, as JSON."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--local-model", default="")
        parser.add_argument("--only", default="", choices=["", "server", "worker"])

    def handle(self, *args: Any, local_model: str, only: str = "", **options: Any) -> None:
        if local_model and configuration.from_environment():
            sys.exit("RECOLLECT_MODEL names a model already, and the environment wins. Unset it to use --local-model.")
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwinds, so that half a download is removed
        try:
            migrate_if_needed()
            _check_secret_key(is_one_of_several=bool(only))
            downloads.ensure_model(encoder_name(), "encoder")
            downloads.ensure_model(settings.RECOLLECT_RERANKER, "reranker")
        except (downloads.ModelUnavailable, SetupError) as error:
            sys.exit(str(error))
        except DatabaseError as error:
            sys.exit(f"The database could not be updated: {first_line(error)}")
        load_classifiers()
        judge.fetch()
        tool_encoder.fetch()
        install_tools()  # an upgrade may bring a tool without a migration
        embed_domains()
        queue.sweep()
        if stale := schedule_maintenance():
            print(
                f"The encoder is now {encoder_name()}: {stale:,} passages are being embedded again "
                "in the background. Until then they are found by keyword.",
                file=sys.stderr,
            )
        awaited = "" if only == "server" else _request_local_model(local_model)  # a worker elsewhere may be running it
        has_model = bool(awaited or configuration.endpoints())
        self.stdout.write(json.dumps(asdict(Prepared(owner_setup_path() or "", awaited, encoder_name(), has_model))))


def _request_local_model(name: str) -> str:
    """Returns the name of the one to wait for."""
    install_requests.reset_states()
    if name:
        install_requests.request_install(name=name)
    return "" if configuration.from_environment() else name or install_requests.name_in_use()


def _check_secret_key(*, is_one_of_several: bool) -> None:
    key_check.claim_database()
    if key_check.is_foreign():
        if is_one_of_several or key_check.is_unsafe():
            raise SetupError(f"{key_check.PROBLEM} {key_check.REMEDY}")
        print(key_check.PROBLEM, key_check.REMEDY, file=sys.stderr)
