"""Files at and past the limits of an import, uploaded to a real server under a cap.

`transfer/test_read_source.py` tries the same limits at small values, and those that are too large to reach here.
"""

import io
import json
import zipfile

import pytest

from tests.limits.capping import capped
from tests.limits.test_requests import MB, prose
from tests.memproject.instances import wait_for
from tests.transfer.importing import chat

pytestmark = pytest.mark.slow
OWN_EXPORT = dict.fromkeys(["workspaces.jsonl", "conversations.jsonl", "memories.jsonl"], "")


def packed(files, compression=zipfile.ZIP_DEFLATED, claims=None, comment=b""):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
        for entry in archive.infolist():
            entry.file_size, entry.comment = claims or entry.file_size, comment
    return buffer.getvalue()


def nested(depth):
    return packed({"inner.zip": nested(depth - 1)} if depth > 1 else {"tea.txt": "Tea."})


def many(count):
    return packed({"tea.txt": "Tea.", **{f".{number}": "" for number in range(count - 1)}}, zipfile.ZIP_STORED)


def record(size, piece='"x",'):
    """One conversation, with a field that no reader uses."""
    start = json.dumps(chat("c", "Tea."))[:-1] + ', "unused": ['
    return packed({"a.json": f"[{(start + piece * ((size - len(start) - 3) // len(piece))).ljust(size - 3)}0]}}]"})


FILES = {
    "4 zips deep": (lambda: nested(4), ""),
    "5 zips deep": (lambda: nested(5), "more than 4 deep"),
    "200,000 files": (lambda: many(200_000), ""),
    "200,001 files": (lambda: many(200_001), "more than 200,000 files"),
    "a vast list of files": (
        lambda: packed(OWN_EXPORT | dict.fromkeys(map(str, range(1100)), ""), comment=bytes(65_000)),
        "200,000 files",
    ),
    "a bomb": (lambda: packed({"a.txt": "Tea."}, claims=20 * 2**30 + 1), "more than 20 GB"),
    "a bomb that lies": (lambda: packed({"a.txt": "a" * 300 * MB}, claims=100), "damaged"),
    "a bzip2 bomb": (lambda: packed({"a.txt": bytes(50 * MB)}, zipfile.ZIP_BZIP2), "Deflate"),
    "a bzip2 bomb as an export": (
        lambda: packed(OWN_EXPORT | {"recollect.json": bytes(50 * MB)}, zipfile.ZIP_BZIP2),
        "Deflate",
    ),
    "a long line in an export": (lambda: packed(OWN_EXPORT | {"recollect.json": " " * 16 * MB}), "too long"),
    "a record of 64 MB": (lambda: record(64 * MB), ""),
    "a record of empty lists": (lambda: record(64 * MB, "[],"), "2,000,000 lists"),
    "a larger record": (lambda: record(64 * MB + 1), "larger than 64 MB"),
    "deep JSON": (lambda: packed({"a.json": "[" * 10 * MB}), "nested"),
    "a larger PDF": (lambda: packed({"a.pdf": b"%PDF-1.4\n".ljust(100 * MB + 1)}), "100 MB"),
    "a larger text": (lambda: packed({"a.txt": prose(50 * MB + 1)}), "50 MB"),
    "a text of 50 MB": (lambda: packed({"a.txt": prose(50 * MB)}), ""),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_stored_or_is_refused_with_its_limit(caller, name):
    make, cause = FILES[name]
    content = make()
    with capped(caller.instance, seconds=30 if cause else 300):
        address = caller.http.post("/v1/imports", files={"file": ("upload.zip", content)}).headers["Location"]
        wait_for(lambda: caller.http.get(address).json()["status"] in ("embedding", "done", "failed"), 1800, pause=1)
    job = caller.http.get(address).json()
    assert cause in job["error"] and bool(cause) != bool(job["messages"] + job["notes"]), job
