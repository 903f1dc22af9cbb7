from benchmarks.speed.chatgpt_export import Generator
from tests.transfer.importing import imported


def test_the_benchmarks_export_is_read_whole_as_chatgpts(ada, tmp_path):
    generator = Generator(["The ferry leaves at nine.", "Bring a coat, since it may rain on the crossing."])
    generator.write(tmp_path / "made.json", 100_000)
    job = imported(ada, (tmp_path / "made.json").read_bytes())
    assert (job["format"], job["skipped"]) == ("chatgpt", 0)
    assert job["messages"] == generator.messages > 10
