"""A program: reads a PDF from standard input, and writes its text as JSON. It imports nothing from Recollect."""

import json
import logging
import resource
import sys
from contextlib import suppress
from typing import Any

import pypdf


def extract(most_text: int) -> dict[str, Any]:
    reader = pypdf.PdfReader(sys.stdin.buffer)
    # Many PDFs are encrypted only to forbid printing, and open without a password.
    if reader.is_encrypted and not reader.decrypt(""):
        return {"failure": "encrypted"}
    texts, size, broken = [], 0, 0
    for page in reader.pages:
        try:
            texts.append(page.extract_text().strip())
        except (MemoryError, pypdf.errors.LimitReachedError):
            raise
        except Exception:  # on a damaged file, pypdf raises errors of every kind
            broken += 1
            continue
        size += len(texts[-1])
        if size > most_text:
            return {"failure": "large"}
    if broken and not size:
        return {"failure": "damaged"}
    title = date = None
    with suppress(Exception):
        if details := reader.metadata:
            title = str(details.title or "")
            date = (moment := details.creation_date or details.modification_date) and moment.isoformat()
    return {
        "text": "\n\n".join(filter(None, texts)),
        "title": title,
        "date": date,
        "pages": len(texts) + broken,
        "unread": texts.count("") + broken,
    }


def main() -> None:
    seconds, memory, most_text = map(int, sys.argv[1:])
    logging.disable()
    # The bound on time holds even if the parent is killed. macOS refuses the one on memory.
    for kind, bound in ((resource.RLIMIT_CPU, seconds + 1), (resource.RLIMIT_AS, memory), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (bound, bound))
    try:
        found = extract(most_text)
    except (MemoryError, pypdf.errors.LimitReachedError):
        found = {"failure": "large"}
    except Exception:
        found = {"failure": "damaged"}
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main()
