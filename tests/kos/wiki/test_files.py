"""The pictures and other files of a vault."""

import re

import pytest
from django.core.management import call_command

from accounts.models import Workspace
from curation.account_deletion import delete_account
from kos.wiki.models import Attachment
from tests.kos.wiki.editing import at, bring, edit, pages, picture, share, vault_of, write
from tests.transfer.importing import exported, forget, imported, texts, unzipped, zipped
from transfer.readers import limits

POND, SHED = picture(40, 20), picture(10, 10)
VAULT = {
    ".obsidian/app.json": b"{}\n",
    "Garden.md": b"![[pond.png|300]] ![The shed](pics/old%20shed.png) and [[lease.txt]].\n",
    "Pond.md": b"\xef\xbb\xbfDeep.\r\n\r\n![[pics/pond.png]] by the [[Raised beds]]\r\n",
    "beds.md": b"# Raised beds\n\nSee [[Garden]].",
    "Menu.md": b"From the [[Raised beds]].",
    "What? Why.markdown": b"Because.",
    "Board.canvas": b'{\r\n"nodes": [{"type": "text", "text": "Plumtree"}]}',
    "Empty.md": b"",
    "pics/pond.png": POND,
    "pics/old shed.png": SHED,
    "pics/unused.png": picture(1, 1),
    "lease.txt": b"The lease of the allotment ends in quincetime.\r\n",
    "seeds.csv": b"date,text\n2024-03-10,Sowed leeks\n2024-03-11,Sowed kohlrabi\n",
    "tools/water.py": b"print('hose')\n",
    "tools/.keep": b"",
    "tools/nothing.txt": b"",
    "tools/old.zip": zipped({"inner.md": "Old.", "inner.bin": b"\0\1"}),
}
KEPT = {name: content for name, content in VAULT.items() if name != "tools/.keep"}


def files(api, **query):
    return {each["path"]: each for each in api.get("/v1/pages/files", **query).json()["results"]}


def page(api, title):
    return pages(api, title=title)[0]


def html_of(client, api, title):
    client.force_login(api.user)
    return re.search(r"<article.*</article>", client.get(page(api, title)["url"]).text, re.DOTALL)[0]


def test_every_file_comes_back_from_both_exports_byte_for_byte(ada, bob):
    wrapped = {f"My vault/{name}": content for name, content in VAULT.items()}
    job = bring(ada, wrapped)
    assert (job["pages"], job["notes"], job["files"], job["unreadable"]) == (8, 3, 8, 0)
    assert unzipped(vault_of(ada)) == KEPT
    assert ada.search("quincetime", strategy="keyword") == ["The lease of the allotment ends in quincetime."]
    for again in (zipped(wrapped), vault_of(ada), exported(ada)):
        job = imported(ada, again, "again.zip")
        assert (job["status"], job["pages"], job["notes"], job["files"]) == ("done", 0, 0, 0)
    assert POND in [content for name, content in unzipped(exported(ada)).items() if name.endswith("/pics/pond.png")]
    imported(bob, exported(ada), "ada.zip", workspace="hers")
    assert unzipped(vault_of(bob)) == unzipped(vault_of(ada)) == KEPT


def test_a_folder_comes_back_and_only_what_was_edited_differs(ada, tmp_path):
    for name, content in VAULT.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    call_command("import", "ada", str(tmp_path))
    edit(ada, page(ada, "Pond"), content="Shallow.")
    job = bring(ada, {".obsidian/app.json": "{}", "pics/pond.png": SHED})
    assert (job["files"], job["warnings"]) == (1, ["Files that had changed were replaced."])
    assert unzipped(vault_of(ada)) == KEPT | {"Pond.md": b"Shallow.", "pics/pond.png": SHED}


def test_links_find_files_as_obsidian_does(ada, client):
    text = "![[a.png|A pond|300x200]] ![Root|50](../a.png) ![[b.PNG]] [the scan](<c d.bin>) ![[talk.mp3]] ![[gone.png]]"
    paths = ["a.png", "trip/a.png", "b/b.png", "trip/pics/b.png", "far/c d.bin", "talk.mp3"]
    bring(ada, {"trip/Day.md": text} | dict.fromkeys(paths, POND))
    urls, html = {each["url"]: path for path, each in files(ada).items()}, html_of(client, ada, "Day")
    found = [(tag, urls[url]) for tag, url in re.findall(r'<(\w+)[^>]* (?:src|href)="(/v1/[^"]+)"', html)]
    assert found[:3] == [("img", "a.png"), ("img", "a.png"), ("img", "trip/pics/b.png")]
    assert found[3:] == [("a", "far/c d.bin"), ("audio", "talk.mp3"), ("a", "talk.mp3")]
    assert all(each in html for each in ('height="200"', 'width="300" alt="A pond"', 'width="50" alt="Root"'))
    assert "[gone.png]" in html


def test_only_media_is_shown_and_only_to_the_workspaces_readers(ada, bob, client):
    names = ["a.png", "a.svg", "a.html", "a.js", "é\"'.xml"]
    bring(ada, {"Day.md": "![[a.png]]"} | dict.fromkeys(names, POND), workspace="club")
    served = [ada.get(files(ada)[name]["url"]) for name in names]
    assert [each["Content-Type"] for each in served] == [
        "image/png",
        "image/svg+xml",
        *["application/octet-stream"] * 3,
    ]
    assert [each["Content-Disposition"].partition(";")[0] for each in served] == ["inline"] * 2 + ["attachment"] * 3
    assert {(each.content, each["X-Content-Type-Options"]) for each in served} == {(POND, "nosniff")}
    assert all(each["Content-Security-Policy"].endswith("; sandbox") for each in served)
    url, known = files(ada)["a.png"]["url"], {"If-None-Match": served[0]["ETag"]}
    part = ada.client.get(url, headers={"Range": "bytes=1-3"})
    assert (part.status_code, part.content, part["Content-Range"]) == (206, b"PNG", f"bytes 1-3/{len(POND)}")

    write(bob, "Mine", "![[a.png]]")
    shared = share(ada, "club", bob)
    assert (bob.client.get(url, headers=known).status_code, bob.send("DELETE", url).status_code) == (304, 403)
    assert (url in html_of(client, bob, "Day"), url in html_of(client, bob, "Mine")) == (True, False)
    shared.delete()
    assert (bob.client.get(url, headers=known).status_code, files(bob)) == (404, {})


def test_a_file_is_forgotten_with_the_last_page_that_uses_it_and_stays_out(ada, dump):
    bring(ada, VAULT)
    offer = ada.ok("/v1/forget", {"q": "shed"} | {"type": "page"})
    said = [each["text"] for each in offer["effects"]]
    assert said == ["The file “lease.txt” is deleted.", "The file “pics/old shed.png” is deleted."]
    ada.ok("/v1/forget", {"token": offer["token"]})
    assert "pics/pond.png" in files(ada)
    ada.send("DELETE", at(page(ada, "Pond")))
    forget(ada, "kohlrabi")
    ada.send("DELETE", files(ada)["tools/water.py"]["url"])
    bring(ada, VAULT)
    rows = dump()
    for content in (POND, SHED, b"quincetime", b"kohlrabi", b"Deep.", b"hose"):
        assert content.hex() not in rows
    assert ("quincetim" in rows, "pond.png" in rows, texts(ada)) == (False, False, ["Sowed leeks"])
    bring(ada, VAULT, include_forgotten=True)
    assert unzipped(vault_of(ada)) == KEPT


@pytest.mark.parametrize(
    "use",
    ["%% ![[a b.png]] %%", '---\ncover: "[[a b.png]]"\n---\n', "![x][p]\n\n[p]: a%20b.png", "[^1]: ![[a b.png]]"],
)
def test_a_file_stays_however_another_page_uses_it(ada, use):
    bring(ada, {"One.md": "![[a b.png]]", "Two.md": use, "Code.md": "`![[a b.png]]`", "a b.png": POND})
    ada.send("DELETE", at(page(ada, "One")))
    assert list(files(ada)) == ["a b.png"]
    ada.send("DELETE", at(page(ada, "Two")))
    assert not files(ada)


def test_a_file_goes_with_a_forgotten_line_or_a_pages_history(ada):
    lines = "Milk.\n\nEggs.\n\nThe passport: ![[a.png]]\n\nTea ![[b.png]]\n\nJam ![[c.png]]"
    bring(ada, {"List.md": lines} | dict.fromkeys(["a.png", "b.png", "c.png"], POND))
    ada.ok("/v1/forget", {"token": ada.ok("/v1/forget", {"query": "passport"})["token"]})
    assert list(files(ada)) == ["b.png", "c.png"]
    ada.send("DELETE", at(edit(ada, page(ada, "List"), content="Tea ![[b.png]]")))
    assert not files(ada)


def test_files_move_with_their_pages_and_notes(ada, client):
    bring(ada, VAULT)
    edit(ada, page(ada, "Garden"), workspace="club")
    assert set(files(ada, workspace="club")) == {"pics/pond.png", "pics/old shed.png", "lease.txt"}
    assert {"pics/pond.png", "pics/old shed.png"} & set(files(ada, workspace="default")) == {"pics/pond.png"}
    assert ada.get(files(ada, workspace="club")["pics/pond.png"]["url"]).content == POND
    assert imported(ada, vault_of(ada), "wiki.zip")["files"] == 0
    lease, leeks = (ada.get("/v1/memories", q=word).json()["results"][0] for word in ("quincetime", "leeks"))
    client.force_login(ada.user)
    move = {"do": "move", "destination": Workspace.objects.get(name="club").pk}
    client.post(f"/memory/items/{lease['id']}", move)
    assert "lease.txt" not in files(ada, workspace="default")
    assert "seeds.csv" in ada.send("PATCH", f"/v1/memories/{leeks['id']}", {"workspace": "club"}).text

    bring(ada, {"Other.md": "![[pond.png]]", "pics/pond.png": SHED}, workspace="other")
    refused = ada.send("PATCH", at(page(ada, "Pond")), {"workspace": "other"})
    assert (refused.status_code, "pics/pond.png" in refused.text) == (400, True)
    assert page(ada, "Pond")["workspace"] == "default"


def test_files_go_with_their_workspace_and_account(ada):
    for workspace in ("club", "default"):
        bring(ada, {".obsidian/app.json": "{}", "a.png": picture(len(workspace), 1)}, workspace=workspace)
    assert "holds 1 file" in ada.send("DELETE", "/v1/workspaces/club").text
    ada.send("DELETE", "/v1/workspaces/club?confirm=club")
    assert Attachment.objects.count() == 1
    delete_account(actor=ada.user, user=ada.user)
    assert not Attachment.objects.exists()


def test_a_file_past_the_limit_is_refused_by_name_and_the_rest_goes_in(ada, monkeypatch):
    monkeypatch.setattr(limits, "ATTACHMENT_BYTES", limits.MB)
    job = bring(ada, {"Day.md": "![[a.png]]", "a.png": POND, "film.mp4": bytes(limits.MB + 1)})
    assert (job["files"], job["unreadable"], job["ignored"]) == (1, 1, 0)
    assert job["warnings"] == ["film.mp4: It is larger than 1 MB, so it is not kept."]


def test_a_kept_file_that_can_now_be_read_gets_its_note_and_goes_with_it(ada, monkeypatch):
    vault = {"Day.md": "[[Tea]]", "lease.txt": "It ends in quincetime."}
    with monkeypatch.context() as patched:
        patched.setattr(limits, "DOCUMENT_BYTES", 10)
        assert (bring(ada, vault)["notes"], list(files(ada))) == (0, ["lease.txt"])
    assert bring(ada, vault)["notes"] == 1
    forget(ada, "quincetime")
    assert not files(ada)


def test_an_export_whose_file_was_changed_is_refused_whole(ada, bob):
    bring(ada, {"Day.md": "![[a.png]]", "a.png": POND})
    changed = {name: SHED if name.endswith("a.png") else each for name, each in unzipped(exported(ada)).items()}
    assert "a.png does not match its checksum" in bring(bob, changed)["error"]
    assert not pages(bob)
