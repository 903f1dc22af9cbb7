import json

from django.core.management import call_command

from tests.transfer.importing import imported


def test_the_benchmarks_export_is_read_whole_as_chatgpts(ada, tmp_path, capsys):
    call_command("bench_import", "--megabytes", "0.2", "--keep", tmp_path / "made.json")
    job = imported(ada, (tmp_path / "made.json").read_bytes())
    assert (job["format"], job["skipped"]) == ("chatgpt", 0)
    assert job["messages"] == json.loads(capsys.readouterr().out)["messages"] > 20
