"""The command line behind `./run`, `recollect` and `manage.py`."""

import argparse
import errno
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from core.cleaning import first_line
from inference.local.names import RECOMMENDED, LocalModelError, validate_name
from memproject.instance import SetupError
from memproject.launcher import postgres, server, tests

COMMANDS = {
    "serve": "set up what is missing and serve (the default)",
    "adduser": "create a user and print their API key",
    "import": "import a file, zip or folder for a user",
    "sync": "import a folder, and follow its changes until stopped",
    "export": "write all that a user owns as one zip",
    "ask": "answer a question in the terminal",
    "connect": "give Claude Code or Codex a user's memory",
    "reindex": "embed whatever the current encoder has not",
    "doctor": "check the set-up, and say how to fix it",
    "backup": "write the whole instance to one file, also while serving",
    "restore": "fill an empty instance from a backup",
    "mcp_server": "add, list or remove MCP servers",
    "evaluate": "score retrieval, answers or routing on labelled sets",
    "evaluate_tools": "score the choice of tools on MetaTool or BFCL",
    "refit": "fit the ranker on labelled sets",
    "bench": "measure speed through HTTP, on a scratch instance",
    "bench_faults": "kill the parts of a scratch deployment under load, and check what is left",
    "manage": "run one of Django's own commands, such as changepassword",
    "test": "run the tests",
}


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] in (["-h"], ["--help"], ["help"]):
        print("usage: recollect [COMMAND] [--help]\n")
        print("\n".join(f"  {name:<16}{summary}" for name, summary in COMMANDS.items()))
        return
    name, *rest = arguments if arguments and not arguments[0].startswith("-") else ["serve", *arguments]
    with _failures_in_one_line():
        if name not in COMMANDS:
            raise SetupError(f"Unknown command {name!r}. The commands are {', '.join(COMMANDS)}.")
        own = {"serve": _serve, "doctor": _doctor, "backup": _backup, "restore": _restore, "test": tests.run}
        if name in own:
            own[name](rest)
        elif name == "manage":
            _manage(["recollect manage", *rest])
        elif name in ("bench", "bench_faults") or "--help" in rest or "-h" in rest:
            _run_django_command(name, rest, migrate=False)
        else:
            with postgres.database():
                _run_django_command(name, rest, migrate=True)


def manage() -> None:
    with _failures_in_one_line():
        _manage(sys.argv)


def _manage(arguments: list[str]) -> None:
    from django.core.management import execute_from_command_line

    with postgres.database():
        execute_from_command_line(arguments)


class _Parser(argparse.ArgumentParser):
    def __init__(self, name: str) -> None:
        super().__init__(prog=f"recollect {name}", description=COMMANDS[name])

    def error(self, message: str) -> NoReturn:
        raise SetupError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def _serve(arguments: list[str]) -> None:
    parser = _Parser("serve")
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    parser.add_argument("--port", default=8000, type=int, help="port to listen on (default: %(default)s)")
    parser.add_argument(
        "--local-model",
        nargs="?",
        const=RECOMMENDED,
        metavar="NAME",
        help="fetch and run a language model, now and from now on: a name from Ollama's library, or owner/name from "
        "Hugging Face (without NAME: %(const)s)",
    )
    parser.add_argument(
        "--only", choices=["server", "worker"], default="", help="run just that part, as one of several processes"
    )
    options = parser.parse_args(arguments)
    if options.only and options.local_model is not None:
        parser.error("--local-model cannot go with --only: give all processes one model server with OPENAI_BASE_URL")
    local_model = "" if options.local_model is None else validate_name(options.local_model)
    server.serve(options.host, options.port, local_model, only=options.only)


def _doctor(arguments: list[str]) -> None:
    import django

    _Parser("doctor").parse_args(arguments)
    django.setup()  # raises SetupError for a bad variable
    from memproject.doctor.report import examine  # needs Django's apps

    examine()


def _backup(arguments: list[str]) -> None:
    from memproject.backups import create

    parser = _Parser("backup")
    parser.add_argument("path", type=Path, metavar="PATH", help="a file, or a folder to put a dated file in")
    path = create.back_up(parser.parse_args(arguments).path)
    print(f"Wrote {path} ({path.stat().st_size / 1000:,.0f} kB). {create.WARNING}")


def _restore(arguments: list[str]) -> None:
    from memproject.backups.restore import restore

    parser = _Parser("restore")
    parser.add_argument("path", type=Path, metavar="PATH", help="a file that `backup` wrote")
    manifest = restore(parser.parse_args(arguments).path)
    print(f"Restored the backup of {manifest.created_at:%Y-%m-%d %H:%M %Z}. Whatever was forgotten since then is back.")


def _run_django_command(name: str, arguments: list[str], *, migrate: bool) -> None:
    import django
    from django.core.exceptions import ValidationError
    from django.core.management import CommandError, get_commands, load_command_class
    from django.db import OperationalError
    from django.http import Http404

    from inference.downloads import ModelUnavailable
    from memproject.upgrade import migrate_if_needed

    django.setup()
    from memproject import key_check  # it needs Django's apps

    command = load_command_class(get_commands()[name], name)
    try:
        options = vars(command.create_parser("recollect", name).parse_args(arguments))
        if migrate:
            migrate_if_needed()
            key_check.check_safe()
        command.execute(**{**options, "skip_checks": True})
    except ValidationError as error:
        raise SetupError(" ".join(error.messages)) from None
    except (CommandError, Http404, ModelUnavailable) as error:
        raise SetupError(str(error).removeprefix("Error: ")) from None
    except OperationalError as error:
        raise SetupError(f"The database failed: {first_line(error)}") from None


@contextmanager
def _failures_in_one_line() -> Iterator[None]:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memproject.settings")
    for stop in (signal.SIGTERM, signal.SIGHUP):  # unwind as for Ctrl-C, so that what was started is stopped
        if signal.getsignal(stop) is not signal.SIG_IGN:
            signal.signal(stop, signal.default_int_handler)
    try:
        yield
    except (SetupError, LocalModelError) as error:
        sys.exit(str(error))
    except PermissionError as error:
        sys.exit(f"No permission for {error.filename}. Run as its owner, or set RECOLLECT_HOME to another folder.")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.exit("The disk is full. Free some space and try again.")
    except KeyboardInterrupt:
        sys.exit(130)
