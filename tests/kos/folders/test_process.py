"""The real command, as a process with no server, on the tests' database."""

import signal
import subprocess

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from memproject.launcher import postgres
from tests.kos.wiki.editing import history, pages
from tests.memproject.instances import ROOT, Instance, wait_for


@pytest.mark.django_db(transaction=True)
def test_sync_follows_a_folder_until_it_is_stopped(ada, tmp_path, settings):
    root, log = tmp_path / "vault", tmp_path / "sync.log"
    root.mkdir()
    (root / "Tea.md").write_text("Green.")
    address = f"{postgres.address().rpartition('/')[0]}/{connection.settings_dict['NAME']}"
    instance = Instance(tmp_path, DATABASE_URL=address, RECOLLECT_SECRET_KEY=settings.SECRET_KEY)
    with log.open("w") as output:
        command = [*instance.program, "sync", "ada", str(root)]
        process = subprocess.Popen(command, cwd=ROOT, env=instance.environment, stdout=output, stderr=output)

    def expect(line):
        wait_for(lambda: line in log.read_text() or process.poll() is not None, 120)
        assert line in log.read_text()

    try:
        expect("Following")
        with pytest.raises(CommandError, match="Another sync is following"):
            call_command("sync", "ada", root, "--once")
        (root / "Tea.md").rename(root / "Chai.md")
        expect("renamed   Tea.md -> Chai.md")
        root.rename(tmp_path / "away")
        expect(f"missing   {root}")
        (tmp_path / "away").rename(root)
        expect(f"back      {root}")
        (root / "Chai.md").write_text("Spiced.")
        expect("changed   Chai.md")
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 130
    finally:
        process.kill()
    (page,) = pages(ada)
    assert (page["title"], history(ada, page)) == ("Chai", ["Spiced.", "Green.", "Green."])
    assert "Traceback" not in log.read_text()
