"""What happens around a migration: the backup before it, that backup's expiry, and a database that is too new."""

import os
from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from memproject.backups import create, retention
from memproject.doctor import checks
from memproject.doctor.checks import State
from memproject.instance import SetupError
from memproject.upgrade import migrate_if_needed


@pytest.fixture
def folder(db, tmp_path, monkeypatch):
    monkeypatch.setattr("memproject.instance.backup_folder", lambda: tmp_path)
    return tmp_path


def backup(folder, days, name="before-upgrade-{time}-schema{days}.zip", copied=False):
    made = datetime.now(UTC) - timedelta(days)
    path = folder / name.format(time=f"{made:%Y%m%dT%H%M%SZ}", days=int(days))
    path.touch()
    if not copied:
        os.utime(path, (made.timestamp(), made.timestamp()))
    return path


def operators_own(folder):
    names = ("recollect-{time}.zip", "before-upgrade-mine.zip", "before-upgrade-{time}-schema1-keep.zip")
    return {backup(folder, 400, name) for name in (*names, ".mine.zip.x1.partial")}


def test_automatic_backups_expire_after_two_weeks_without_another_upgrade(folder):
    kept = {backup(folder, 13.9), *operators_own(folder)}
    backup(folder, 14.1)
    backup(folder, 20, copied=True)
    backup(folder, 30, ".before-upgrade-{time}-schema7.zip.x1.partial")
    migrate_if_needed()
    assert set(folder.iterdir()) == kept


def test_a_new_automatic_backup_never_pushes_out_an_operators_own(folder):
    own, (_, *latest) = operators_own(folder), [backup(folder, days) for days in (3, 2, 1, 0)]
    retention.delete_surplus(latest[-1])
    assert set(folder.iterdir()) == {*own, *latest}


def test_an_operator_cannot_choose_a_name_that_would_expire(folder):
    with pytest.raises(SetupError, match="Choose another name"):
        create.back_up(folder / "before-upgrade-20260310T120000Z-schema5.zip")


def test_djangos_migrate_changes_nothing_without_a_backup(folder, monkeypatch):
    def fail(_):
        raise OSError("No room")

    monkeypatch.setattr(create, "back_up_before_upgrade", fail)
    call_command("migrate", verbosity=0, skip_checks=True)  # nothing to do, so no backup
    MigrationRecorder(connection).record_unapplied("sessions", "0001_initial")
    with pytest.raises(SetupError, match="the backup failed"):
        call_command("migrate", verbosity=0, skip_checks=True)


def test_a_database_that_a_newer_version_has_used_is_refused(db):
    MigrationRecorder(connection).record_applied("memories", "9999_next")
    with pytest.raises(SetupError, match="A newer Recollect"):
        migrate_if_needed()
    assert [finding.state for finding in checks.migrations()] == [State.FAILURE]


def test_doctor_notices_a_database_log_that_quotes_statements(db):
    def is_noticed():
        return any("quote memories" in finding.detail for finding in checks.postgresql())

    assert not is_noticed()
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL log_min_error_statement = error")
    assert is_noticed()
