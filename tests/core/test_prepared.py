import pytest
from django.db import DataError, connection

from core.db import fetch
from evaluation.corpus_loader import scratch_store


def test_a_statement_survives_a_migration_made_while_serving(ada):
    saved = ada.save("The key is under the mat.", metadata={"room": "hall"})
    assert ada.get(f"/v1/memories/{saved['id']}").json() == saved
    with connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE; ALTER TABLE memories_memory ADD COLUMN later int")
    assert ada.get(f"/v1/memories/{saved['id']}").json() == saved


def test_a_statement_prepared_earlier_does_not_see_past_a_scratch_store(ada):
    with connection.cursor() as cursor:
        cursor.execute("CREATE TEMPORARY TABLE so_that_the_schema_exists ()")
    ada.save("The key is under the mat.")
    assert ada.search("key") == ["The key is under the mat."]
    with scratch_store():
        assert ada.search("key") == []
    assert ada.search("key") == ["The key is under the mat."]


def test_errors_are_djangos(db):
    with pytest.raises(DataError):
        fetch("SELECT 1 / %(n)s::int", {"n": 0})
