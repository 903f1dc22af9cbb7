import os
import shutil

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from docx import Document

from kos.folders import follower as following
from kos.folders.follower import Follower
from kos.wiki.models import Attachment
from tests.kos.wiki.editing import at, edges, edit, history, pages, read, titles
from tests.transfer.importing import forget, memories, texts
from transfer.models import Import

TEA = "Green tea at four, from the tin on the top shelf."
VAULT = {"Tea.md": TEA, "Menu.md": "First [[Tea]], then cake.", "garden/Beds.md": "Fill them.", "Shed.md": "A rake."}
PNG = b"\x89PNG\r\n\x1a\n\0\0"


class Folder:
    """A folder with a running sync. Each change returns the lines that it causes."""

    def __init__(self, api, root, files):
        self.api, self.root, self.lines = api, root, []
        self.put(files)
        self.first = self.restart()

    def put(self, files):
        for name, content in files.items():
            (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def restart(self):
        self.follower = Follower(user=self.api.user, root=self.root, workspace="", report=self.lines.append)
        return self.look()

    def look(self, *names):
        self.lines.clear()
        self.follower.look([self.root / name for name in names] or None)
        return [" ".join(str(line).split()) for line in self.lines]

    def write(self, name, content):
        self.put({name: content})
        return self.look(name)

    def move(self, old, new):
        (self.root / old).rename(self.root / new)
        return self.look(old, new)

    def delete(self, *names):
        for name in names:
            (self.root / name).unlink()
        return self.look(*names)


@pytest.fixture(autouse=True)
def no_grace(monkeypatch):
    monkeypatch.setattr(following, "GRACE_SECONDS", 0)


@pytest.fixture
def folder(ada, tmp_path):
    return Folder(ada, tmp_path / "vault", VAULT)


def page(api, title):
    (found,) = pages(api, title=title)
    return found


def current(api):
    return sorted(each["content"] for each in memories(api) if not each["superseded_by"])


def test_new_changed_and_deleted_files_are_followed(ada, folder):
    assert folder.first == ["new Menu.md", "new Shed.md", "new Tea.md", "new garden/Beds.md"]
    assert folder.write("Cake.md", "") == ["new Cake.md"]
    assert folder.write("Tea.md", "Black.") == ["changed Tea.md"]
    assert history(ada, page(ada, "Tea")) == ["Black.", TEA]
    assert folder.write("Tea.md", "Black.") == folder.write(".obsidian/workspace.json", "{}") == folder.look() == []
    assert folder.delete("Shed.md") == ["deleted Shed.md"]
    assert sorted(titles(ada)) == ["Beds", "Cake", "Menu", "Tea"]
    assert folder.write("Shed.md", "A rake.") == ["new Shed.md"]  # from the bin: deleting is not forgetting
    assert not Import.objects.exists()


def test_what_changed_while_it_was_stopped_is_reported(ada, folder):
    tea = page(ada, "Tea")
    (folder.root / "Tea.md").unlink()
    (folder.root / "Shed.md").unlink()
    folder.put({"garden/Drinks.md": f"{TEA} No milk.", "garden/Beds.md": "Full.", "Owls.md": "They hoot."})
    assert folder.restart() == [
        "renamed Tea.md -> garden/Drinks.md",
        "new Owls.md",
        "changed garden/Beds.md",
        "changed garden/Drinks.md",
        "deleted Shed.md",
    ]
    assert read(ada, tea)["content"] == f"{TEA} No milk."


def test_a_rename_keeps_the_page_its_history_and_its_links(ada, folder):
    folder.write("Tea.md", "Black, before the [[Menu]].")
    tea = page(ada, "Tea")
    assert folder.move("Tea.md", "garden/Chai.md") == ["renamed Tea.md -> garden/Chai.md"]
    assert (page(ada, "Chai")["id"], page(ada, "Chai")["path"]) == (tea["id"], "garden/Chai.md")
    assert TEA in history(ada, tea)
    assert edges(ada) == [("Chai", "Menu"), ("Menu", "Chai")]
    assert folder.write("Menu.md", "First [[Chai]], then cake.") == ["changed Menu.md"]
    assert folder.move("garden", "yard") == [f"renamed garden/{name} -> yard/{name}" for name in ("Beds.md", "Chai.md")]
    assert folder.write("yard/Chai.md", "Spiced.") == ["changed yard/Chai.md"]
    assert (read(ada, tea)["content"], len(pages(ada)), edges(ada)) == ("Spiced.", 4, [("Menu", "Chai")])


def test_an_editor_may_save_by_deleting_and_renaming(ada, folder, monkeypatch):
    monkeypatch.setattr(following, "GRACE_SECONDS", 1000)
    tea = page(ada, "Tea")
    assert folder.move("Tea.md", "Tea.md~") == folder.write("Tea.md.tmp", "Black.") == []
    assert folder.move("Tea.md.tmp", "Tea.md") == ["changed Tea.md"]
    monkeypatch.setattr(following, "GRACE_SECONDS", 0)
    assert folder.delete("Tea.md~") == []
    assert history(ada, tea) == ["Black.", TEA]


def test_no_page_is_lost_when_the_folder_is_missing_or_emptied(ada, folder):
    before, away = pages(ada), folder.root.with_name("away")
    folder.root.rename(away)
    assert folder.look("Tea.md") == [f"missing {folder.root}: No such file or directory. Nothing is removed."]
    folder.root.mkdir()  # as a mount point looks without its disk
    back, *missing, warning = folder.look()
    assert (back, missing) == (f"back {folder.root}", [f"missing {name}" for name in sorted(VAULT)])
    assert "--delete-missing" in warning
    assert folder.restart()[0].startswith("missing 4 of the files, still: Nothing is removed.")
    shutil.copytree(away, folder.root, dirs_exist_ok=True)
    assert folder.look() == [f"back {name}" for name in sorted(VAULT)]
    assert pages(ada) == before


def test_many_deletions_are_applied_when_the_user_says_so(ada, folder, capsys):
    folder.delete("Tea.md", "Menu.md", "Shed.md")
    assert len(pages(ada)) == 4
    call_command("sync", "ada", folder.root, "--once", "--delete-missing")
    assert "deleted   Tea.md" in capsys.readouterr().out
    assert titles(ada) == ["Beds"]


def test_the_files_of_an_unmounted_subfolder_are_not_taken_for_deleted(ada, folder):
    folder.follower.rows.update(is_mounted=True)
    assert folder.delete("garden/Beds.md")[0] == "missing garden/Beds.md"
    assert len(pages(ada)) == 4


def test_both_texts_are_kept_when_both_sides_changed(ada, folder, client):
    client.force_login(ada.user)
    edit(ada, tea := page(ada, "Tea"), content="Oolong for guests.")
    folder.move("Tea.md", "Chai.md")
    assert folder.write("Chai.md", f"{TEA} No milk.") == [
        "conflict Chai.md: Edited on both sides. The page has your text, and the file's is version 4 "
        f"at {tea['url']}/history."
    ]
    assert read(ada, tea)["content"] == "Oolong for guests."
    assert ada.get(at(tea, "history", 4)).json()["content"] == f"{TEA} No milk."
    assert "/history?version=4" in client.get(tea["url"]).text
    ada.ok(at(tea, "history", 4, "restore"), {})
    assert "both changed" not in client.get(tea["url"]).text
    assert folder.write("Chai.md", f"{TEA} Lemon.") == ["changed Chai.md"]
    assert folder.delete("Chai.md") == [f"deleted Chai.md: It was edited here, so {tea['url']} stays."]
    assert {f"{TEA} Lemon.", "Oolong for guests."} <= set(history(ada, tea))


def test_a_file_that_builds_on_an_edit_says_where_the_edit_is(ada, folder):
    edit(ada, tea := page(ada, "Tea"), content="Oolong for guests.")
    (line,) = folder.write("Tea.md", "Oolong for us.")
    assert "The page has the file's text, and yours is version 2" in line
    assert history(ada, tea)[:2] == ["Oolong for us.", "Oolong for guests."]


def test_a_page_that_was_moved_is_followed_to_its_workspace(ada, folder):
    edit(ada, tea := page(ada, "Tea"), workspace="kitchen")
    assert folder.write("Tea.md", "Black.") == ["changed Tea.md"]
    assert (read(ada, tea)["content"], len(pages(ada))) == ("Black.", 4)


@pytest.mark.parametrize("suffix", ["md", "txt"])
def test_what_was_forgotten_stays_out_however_its_file_changes(ada, folder, dump, suffix):
    old, new, secret = f"Plumtree.{suffix}", f"Safe.{suffix}", "The word for the locker at the pool is plumtree."
    folder.write(old, secret)
    (memory,) = memories(ada, q="locker", type="page" if suffix == "md" else "note")
    ada.send("DELETE", f"/v1/memories/{memory['id']}")
    assert folder.restart() == []
    assert folder.write(old, f"{secret} Still.") == [f"forgotten {old}: You forgot it, so it stays out."]
    assert "plumtre" not in dump()
    folder.move(old, new)
    folder.write(new, f"{secret} Yes.")
    folder.delete(new)
    folder.write(new, f"{secret} Truly.")
    assert "plumtre" not in dump()
    assert folder.write(old, "Another note, of the same name.") == [f"new {old}"]


def test_a_forgotten_line_does_not_return_with_the_next_edit(ada, folder, dump):
    diary = "Walked to the mill.\nThe loan from Quince is due.\nBaked bread.\nRead a book.\n"
    folder.write("Diary.md", diary)
    ada.ok("/v1/forget", {"token": ada.ok("/v1/forget", {"query": "the loan from Quince"})["token"]})
    for more in ("Slept.\n", "Slept well.\n"):
        (line,) = folder.write("Diary.md", diary + more)
        assert line == "changed Diary.md: What you forgot of it is left out."
        assert page(ada, "Diary")["content"] == f"Walked to the mill.\nBaked bread.\nRead a book.\n{more}"
    assert "quinc" not in dump()


def test_a_sentence_that_was_forgotten_from_a_note_does_not_return(ada, folder, dump):
    folder.write("diary.txt", "Walked to the old mill. The loan from Quince is due.")
    ada.send("PATCH", f"/v1/memories/{memories(ada)[0]['id']}", {"content": "Walked to the old mill."})
    (line,) = folder.write("diary.txt", "Walked to the old mill. The loan from Quince is due. Slept.")
    assert line.startswith("conflict diary.txt: Edited on both sides. Yours is mem_")
    assert "Walked to the old mill. Slept." in texts(ada) and "quinc" not in dump()


def test_a_document_has_one_current_version(ada, folder):
    def save(text):
        document = Document()
        document.add_paragraph(text)
        document.save(folder.root / "Lease.docx")
        return folder.look("Lease.docx")

    assert save("The rent is due monthly.") == ["new Lease.docx"]
    for text in ("Pets are welcome.", "The rent is due monthly."):
        assert (save(text), current(ada)) == (["changed Lease.docx"], [text])
    assert folder.move("Lease.docx", "Flat.docx") == ["renamed Lease.docx -> Flat.docx"]
    assert {each["metadata"]["source"] for each in memories(ada)} == {"Flat.docx"}
    assert Attachment.objects.get().path == "Flat.docx"
    assert (folder.delete("Flat.docx"), texts(ada), Attachment.objects.count()) == (["deleted Flat.docx"], [], 0)


def test_pictures_are_followed_and_stay_forgotten(ada, folder):
    assert folder.write("cat.png", PNG + b"1") == ["new cat.png"]
    url = Attachment.objects.get().url
    assert folder.write("cat.png", PNG + b"2") == ["changed cat.png"]
    (folder.root / "cat.png").rename(folder.root / "tom.png")
    assert folder.restart() == ["renamed cat.png -> tom.png"]
    assert ada.get(url).getvalue() == PNG + b"2"
    assert (folder.delete("tom.png"), ada.get(url).status_code) == (["deleted tom.png"], 404)
    folder.write("dog.png", PNG + b"3")
    folder.write("Dog.md", "![[dog.png]]")
    ada.send("DELETE", at(page(ada, "Dog")))
    assert folder.write("dog.png", PNG + b"4") == ["forgotten dog.png: You forgot it, so it stays out."]
    assert not Attachment.objects.exists()


def test_a_bad_file_is_named_and_holds_up_nothing(ada, folder):
    folder.put({"Board.canvas": "{", "days.csv": "date,text\n3/4/2024,Rain.\n", "Owls.md": "They hoot."})
    canvas, owls, days = folder.look()
    assert canvas.startswith("skipped Board.canvas: The canvas is damaged.") and owls == "new Owls.md"
    assert days.startswith("skipped days.csv: ") and "day or the month first" in days
    assert folder.look() == []
    assert folder.write("days.csv", "date,text\n2024-04-03,Rain.\n") == ["new days.csv"]
    assert texts(ada) == ["Rain."]
    forget(ada, "rain")
    folder.write("days.csv", "date,text\n2024-04-03,Rain.\n2024-04-04,Sun.\n")
    assert texts(ada) == ["Sun."]


def test_it_takes_over_from_an_import_and_from_the_folders_old_place(ada, tmp_path):
    first = Folder(ada, tmp_path / "first", {})
    first.put(VAULT | {"list.txt": "Milk and eggs."})
    call_command("import", "ada", first.root)
    before = pages(ada)
    assert first.restart() == []
    other = Folder(ada, tmp_path / "other", {"Tea.md": "Quite another."})
    assert other.first[0].startswith(f"skipped Tea.md: {first.root} has a file of that name")
    moved = Folder(ada, first.root.rename(tmp_path / "moved"), {})
    assert (moved.first, pages(ada)) == ([], before)
    assert (moved.delete("list.txt"), texts(ada)) == (["deleted list.txt"], [])


def test_one_file_costs_the_same_rows_in_a_larger_vault(ada, folder, monkeypatch):
    monkeypatch.setitem(connection.settings_dict, "DISABLE_SERVER_SIDE_CURSORS", True)  # which count no rows

    def cost(name):
        rows = []

        def count(execute, sql, params, many, context):
            result = execute(sql, params, many, context)
            rows.append(max(context["cursor"].rowcount, 0))
            return result

        with connection.execute_wrapper(count):
            for suffix in ("md", "txt", "png"):
                folder.write(f"{name}.{suffix}", f"About {name}.")
                folder.write(f"{name}.{suffix}", f"More about {name}.")
                folder.move(f"{name}.{suffix}", f"{name}s.{suffix}")
                folder.delete(f"{name}s.{suffix}")
        return sum(rows)

    small = cost("owl")
    folder.put({f"many/{number}.{suffix}": f"Item {number}." for number in range(60) for suffix in ("md", "png")})
    folder.look()
    assert cost("bat") < small + 60


def test_once_returns_when_all_is_searchable_and_leaves_the_folder_alone(ada, tmp_path, capsys):
    (tmp_path / "Bike.md").write_text("My bicycle is green.")
    before = [(path, path.stat().st_ctime_ns) for path in (tmp_path, *tmp_path.rglob("*"))]
    call_command("sync", "ada", tmp_path, "--once", "--workspace", "vault")
    assert capsys.readouterr().out.splitlines() == ["new       Bike.md", f"Up to date with {tmp_path}."]
    assert ada.search("cycle colour", strategy="semantic", workspace="vault") == ["My bicycle is green."]
    assert [(path, path.stat().st_ctime_ns) for path in (tmp_path, *tmp_path.rglob("*"))] == before


def test_a_chat_among_people_waits_until_it_is_known_who_the_user_is(ada, tmp_path, capsys):
    (tmp_path / "chat.txt").write_text("25/03/2024, 10:00 - Ada: I keep bees.\n25/03/2024, 10:01 - Rosa: I row.\n")
    call_command("sync", "ada", tmp_path, "--once")
    assert "Add --me NAME." in capsys.readouterr().out and texts(ada) == []
    call_command("sync", "ada", tmp_path, "--once", "--me", "Ada")
    assert "new       chat.txt" in capsys.readouterr().out
    assert {each["content"]: each["speaker"] for each in memories(ada)} == {"I keep bees.": None, "I row.": "Rosa"}


def test_a_wrong_path_fails_in_one_line(ada, tmp_path):
    (tmp_path / "a.md").touch()
    for name, cause in (("nowhere", "There is no folder"), ("a.md", "is not a folder")):
        with pytest.raises(CommandError, match=cause):
            call_command("sync", "ada", tmp_path / name)


def test_links_and_odd_names_do_no_harm(ada, folder, tmp_path):
    (tmp_path / "outside.md").write_text("Not in the folder.")
    (folder.root / "link.md").symlink_to(tmp_path / "outside.md")
    os.mkfifo(folder.root / "pipe.md")
    folder.put({"Cafe\u0301, two\nlines.md": "Open late."})
    assert [line.partition(".md")[0] for line in folder.look()] == [
        "new Café, two lines",
        "skipped link",
        "skipped pipe",
    ]
    assert folder.delete("Cafe\u0301, two\nlines.md") == ["deleted Café, two lines.md"]
