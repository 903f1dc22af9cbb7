import pytest
from django.core.management import call_command
from django.db import connection, transaction
from procrastinate.contrib.django.models import ProcrastinateJob

from memories import tasks
from memories.indexing import hnsw, maintenance
from memories.models import Statement
from memproject.doctor import checks
from tests.transfer.importing import imported

NOTES = ["My bicycle is green.", "Taxes are due in April.", "The soup needs salt.", "Sam has three pets."]

# An index is built concurrently, which no transaction allows.
pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def four_is_large(transactional_db, monkeypatch):
    monkeypatch.setattr(hnsw, "LARGE", len(NOTES))
    yield
    for name in indexes(""):
        run(f"DROP INDEX {name}")
    for table in ("memories_passage", "memories_statement"):
        run(f"ALTER TABLE {table} RESET (vacuum_index_cleanup)")
    run("DELETE FROM procrastinate_jobs")


def run(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return [row[0] for row in cursor.fetchall()] if cursor.description else []


def indexes(table="passage"):
    return run(f"SELECT indexname FROM pg_indexes WHERE indexdef LIKE '%{table} USING hnsw%'")


def jobs():
    return list(ProcrastinateJob.objects.values_list("task_name", flat=True))


def test_a_build_is_queued_once_when_a_workspace_grows_large(ada):
    ada.save_all(NOTES[:-1])
    assert jobs() == []
    ada.save(NOTES[-1])
    ada.save("One more.")
    assert jobs() == [tasks.build_indexes.name]


def test_a_large_workspace_is_searched_through_an_index_of_its_own(ada, bob):
    ada.save_all(NOTES)
    bob.save("My bicycle is red.")
    unindexed = ada.search("bike colour", strategy="semantic")
    tasks.build_indexes()
    (name,) = indexes()
    with transaction.atomic():
        run("SET LOCAL enable_sort = off")  # four rows are cheaper to sort
        assert ada.search("bike colour", strategy="semantic") == unindexed
        assert run(f"SELECT pg_stat_get_xact_numscans('{name}'::regclass)") == [1]
        assert run("SHOW hnsw.iterative_scan") == ["relaxed_order"]
    assert unindexed[0] == NOTES[0]
    assert bob.search("bike colour", strategy="semantic") == ["My bicycle is red."]


def test_its_statements_have_an_index_too(ada):
    ada.save_all(NOTES)
    tasks.build_indexes()
    (name,) = indexes("statement")
    first = Statement.objects.earliest("pk")
    size, vector = len(first.vector), first.vector
    with transaction.atomic():
        run("SET LOCAL enable_sort = off")
        nearest = run(
            f"SELECT id FROM memories_statement WHERE workspace_id = {first.workspace_id} "
            f"AND encoder = '{first.encoder}' ORDER BY vector::halfvec({size}) <#> '{vector}' LIMIT 1"
        )
        assert (nearest, run(f"SELECT pg_stat_get_xact_numscans('{name}'::regclass)")) == ([first.pk], [1])


def test_the_index_yields_more_rows_than_its_default_breadth(ada):
    ada.save_all([f"Note number {number}." for number in range(120)])
    tasks.build_indexes()
    with transaction.atomic():
        run("SET LOCAL enable_sort = off")
        assert len(ada.search("notes", strategy="semantic", limit=100)) == 100


def test_large_and_small_workspaces_are_searched_together(ada):
    ada.save_all(NOTES)
    tasks.build_indexes()
    ada.save("My bicycle has a bell.", workspace="small")
    assert set(ada.search("bicycle", strategy="semantic", limit=2)) == {NOTES[0], "My bicycle has a bell."}


def test_a_build_that_never_ran_is_queued_again_until_it_has(ada):
    ada.save_all(NOTES)
    run("DELETE FROM procrastinate_jobs")
    maintenance.schedule_maintenance()
    assert len(jobs()) == 1
    call_command("reindex")
    maintenance.schedule_maintenance()
    assert len(jobs()) == len(indexes()) == 1


def test_the_index_is_dropped_once_the_workspace_is_small_again(ada):
    first, *_ = ada.save_all(NOTES)
    tasks.build_indexes()
    ada.send("DELETE", f"/v1/memories/{first['id']}")
    tasks.build_indexes()
    assert indexes("") == []


def test_the_first_build_waits_for_an_imports_vectors_but_a_built_index_stays(ada):
    imported(ada, [{"content": note} for note in NOTES])
    tasks.build_indexes()
    assert (indexes(), maintenance.schedule_maintenance()) == ([], 0)
    run("DELETE FROM procrastinate_jobs")
    tasks.catch_up()
    assert jobs() == [tasks.build_indexes.name]
    tasks.build_indexes()
    imported(ada, [{"content": "One more."}])
    tasks.build_indexes()
    assert len(indexes()) == 1
    assert ada.search("bike colour", strategy="semantic")[0] == NOTES[0]


def file_and_size():
    """The file of the passages' index, and its number of entries."""
    (name,) = indexes()
    return tuple(run(f"SELECT ARRAY[relfilenode::int, reltuples::int] FROM pg_class WHERE relname = '{name}'")[0])


def delete(api, memories):
    for memory in memories:
        assert api.send("DELETE", f"/v1/memories/{memory['id']}").status_code == 204
    run("SELECT pg_stat_force_next_flush()")  # this connection's own counts can lag by a second


def test_no_vacuum_enters_an_index_and_it_is_built_again_once_many_rows_are_dead(ada):
    saved = ada.save_all([*NOTES, *(f"Note number {number}." for number in range(8))])
    tasks.build_indexes()
    built = file_and_size()
    delete(ada, saved[-1:])
    tasks.build_indexes()
    assert file_and_size()[0] == built[0]

    delete(ada, saved[4:-1])
    reports = []
    connection.connection.add_notice_handler(listen := lambda notice: reports.append(notice.message_primary))
    run("VACUUM (VERBOSE) memories_passage")
    connection.connection.remove_notice_handler(listen)
    assert "index scan bypassed" in "".join(reports) and "hnsw" not in "".join(reports)

    tasks.build_indexes()
    renewed = file_and_size()
    assert renewed[0] != built[0] and renewed[1] == len(NOTES)
    tasks.build_indexes()
    assert file_and_size() == renewed
    with transaction.atomic():
        run("SET LOCAL enable_sort = off")
        assert ada.search("bike colour", strategy="semantic")[0] == NOTES[0]

    delete(ada, saved[:1])
    tasks.build_indexes()
    assert run("SELECT reloptions FROM pg_class WHERE relname = 'memories_passage'") == [None]


def test_an_index_that_vacuums_could_enter_is_reported_and_replaced(ada):
    ada.save_all(NOTES)
    tasks.build_indexes()
    built = file_and_size()
    run("ALTER TABLE memories_passage RESET (vacuum_index_cleanup)")  # as earlier releases left it
    run("DELETE FROM procrastinate_jobs")
    assert [finding.state for finding in checks.extension()] == ["warn"]
    maintenance.schedule_maintenance()
    assert jobs() == [tasks.build_indexes.name]
    tasks.build_indexes()
    assert file_and_size()[0] != built[0]
    assert [finding.state for finding in checks.extension()] == ["ok"]
