import json

import pytest
from django.core.management import CommandError, call_command

from memories.models import Memory
from tests.transfer.importing import chat, texts, zipped
from transfer.models import Import


def test_import_returns_once_all_is_found_by_meaning(ada, tmp_path, capsys):
    (tmp_path / "export").write_text(json.dumps([chat("a", "My bicycle is green.", "Noted.")]))
    call_command("import", "ada", tmp_path / "export", "--workspace", "old", "--json")
    counts = {"conversations": 1, "messages": 2, "notes": 0, "pages": 0, "skipped": 0}
    assert json.loads(capsys.readouterr().out).items() >= {"format": "chatgpt", **counts, "warnings": []}.items()
    assert ada.search("bike colour", strategy="semantic", workspace="old")[0] == "My bicycle is green."


def test_a_folder_is_imported_and_summed_up_in_words(ada, tmp_path, capsys):
    (tmp_path / "tea.md").write_text("# Tea\nGreen, at four.")
    call_command("import", "ada", tmp_path)
    call_command("import", "ada", tmp_path)
    assert capsys.readouterr().out.splitlines() == [
        "Added 1 note (markdown).",
        "Added nothing new (markdown).",
        "Skipped 1 already stored.",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b'{"x": 1}', "bad.json"), (b"", "empty"), (zipped({"a.md": "Tea." * 99})[:-30], "zip"), (None, "No such file")],
)
def test_a_bad_file_fails_in_one_line_and_leaves_nothing(ada, tmp_path, capsys, content, cause):
    if content is not None:
        (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(CommandError, match=cause) as failure:
        call_command("import", "ada", tmp_path / "bad.json")
    assert "\n" not in str(failure.value) and capsys.readouterr().out == ""
    assert not Memory.objects.exists() and not Import.objects.exists()


def test_export_writes_a_private_file_that_import_reads(ada, bob, tmp_path):
    ada.save("Tea at four.")
    call_command("export", "ada", str(tmp_path))
    (path,) = tmp_path.iterdir()
    assert (path.name, path.stat().st_mode & 0o777) == ("recollect-ada.zip", 0o600)
    call_command("import", "bob", path)
    assert texts(bob) == ["Tea at four."]


@pytest.mark.parametrize("command", ["import", "export"])
def test_an_unknown_user_or_folder_is_named(ada, tmp_path, command):
    with pytest.raises(CommandError, match="no user named 'eve'"):
        call_command(command, "eve", str(tmp_path))
    with pytest.raises(CommandError, match=r"missing/a\.zip: No such file"):
        call_command(command, "ada", str(tmp_path / "missing" / "a.zip"))
