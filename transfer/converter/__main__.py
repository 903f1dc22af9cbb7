"""Reads a document from standard input, and writes what it holds as JSON."""

import json
import resource
import signal
import sys
from dataclasses import asdict
from importlib import import_module

from transfer.converter.types import Converted, Refused


def _size(found: Converted) -> int:
    return len(found.text) + sum(len(cell) + 1 for sheet in found.sheets for row in sheet.rows for cell in row)


def main() -> None:
    module, (seconds, most_text) = sys.argv[1], map(int, sys.argv[2:])
    signal.alarm(seconds + 1)  # in case the parent, which watches time and memory, is killed
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a crash must leave no copy of the document
    convert = import_module(f"transfer.converter.{module}").convert
    try:
        found = convert(sys.stdin.buffer.read())
        report = asdict(found) if _size(found) <= most_text else {"failure": "large"}
    except Refused as error:
        report = {"failure": error.cause}
    except (MemoryError, RecursionError):
        report = {"failure": "large"}
    except BaseException:  # on a damaged file, parsers raise errors of every kind, and Rust's panics
        report = {"failure": "damaged"}
    sys.stdout.write(json.dumps(report))


if __name__ == "__main__":
    main()
