"""Recollect's own export, edited and with true checksums. Other formats are in `transfer/test_read_source.py`."""

import hashlib
import json

import pytest
from django.db import connection, transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.transfer.importing import imported, zipped
from tests.transfer.test_export import VERSION_1

FILES = {path.name: path.read_text() for path in sorted(VERSION_1.glob("*.jsonl"))}
RECORDS = {name: [json.loads(line) for line in text.split("\n") if line] for name, text in FILES.items()}
PLACES = [(name, line, key) for name, records in RECORDS.items() for line, each in enumerate(records) for key in each]
FROM_ELSEWHERE = st.sampled_from(PLACES).map(lambda place: RECORDS[place[0]][place[1]][place[2]])
ODD = [
    None,
    True,
    -1,
    2**31,
    2**63,
    1e300,
    "",
    " ",
    "\0",
    "\ud83d",
    "x" * 600,
    "0001-01-01T00:00:00+14:00",
    [],
    [[]],
    {},
]


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(PLACES), st.sampled_from(ODD) | FROM_ELSEWHERE)
def test_any_value_in_any_field_is_imported_or_refused_with_its_cause(ada, caplog, place, value):
    name, line, key = place
    records = [each | {key: value} if number == line else each for number, each in enumerate(RECORDS[name])]
    text = "".join(f"{json.dumps(each)}\n" for each in records)
    manifest = json.loads((VERSION_1 / "recollect.json").read_text())
    manifest["files"][name]["sha256"] = hashlib.sha256(text.encode()).hexdigest()
    caplog.clear()
    with transaction.atomic():
        job = imported(ada, zipped(FILES | {name: text, "recollect.json": json.dumps(manifest)}), "recollect.zip")
        connection.check_constraints()
        transaction.set_rollback(True)
    assert job["status"] in ("embedding", "done") or job["error"]
    assert "checksum" not in job["error"] and not [each for each in caplog.records if each.levelname == "ERROR"]
