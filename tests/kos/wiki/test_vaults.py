import json

import pytest
from django.core.management import call_command

from tests.kos.wiki.editing import at, bring, edges, edit, history, pages, read, titles, vault_of, write
from tests.transfer.importing import exported, imported, texts, unzipped, zipped

VAULT = {
    "index.md": "<!-- omit in toc -->\n# Garden\n\n"
    "[[raised-beds]], [[Tea|a cup]], [[tools/spade]] and [compost](how/Compost%20heap.md)\n",
    "how/raised-beds.md": "---\ntitle: Raised beds\naliases: [Beds]\n---\nFill from the [[Compost heap#Turning]].\n",
    "how/Compost heap.md": "## Turning\r\n\r\nWeekly, ![[photo.png]] for the [[Beds]].\r\n",
    "tools/spade.md": "name, size\nspade, 3\n",
    "Tea.md": "",
}
EDGES = [
    ("Compost heap", "Raised beds"),
    ("Garden", "Compost heap"),
    ("Garden", "Raised beds"),
    ("Garden", "Tea"),
    ("Garden", "spade"),
    ("Raised beds", "Compost heap"),
]


def test_a_zipped_vault_comes_in_with_its_links_and_goes_out_as_it_was(ada):
    files = {f"My vault/{name}": text for name, text in (VAULT | {".obsidian/app.json": "{}"}).items()}
    job = bring(ada, files)
    assert (job["format"], job["pages"], job["notes"], job["skipped"]) == ("vault", 5, 0, 0)
    assert edges(ada) == EDGES
    out = {name: text.decode() for name, text in unzipped(vault_of(ada)).items() if name.endswith(".md")}
    assert out == VAULT
    assert [bring(ada, files)["pages"], imported(ada, vault_of(ada), "wiki.zip")["pages"]] == [0, 0]
    assert {page["version"] for page in pages(ada)} == {1}


def test_a_folder_is_imported_by_command_and_is_searchable(ada, tmp_path):
    for name, text in VAULT.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    call_command("import", "ada", str(tmp_path))
    assert edges(ada) == EDGES
    assert "Weekly" in ada.search("every week", strategy="semantic")[0]


def test_pages_written_here_keep_titles_and_links_in_a_vault(ada, bob):
    write(ada, "Q3: what/why?", "Goals.", aliases=["Goals"], tags=["work"])
    write(ada, "Index", "[[Q3: what/why?]] [[Goals]] [[Budget]]")
    write(ada, "Budget", "[[Index]]", workspace="money")
    imported(bob, vault_of(ada), "wiki.zip")
    assert edges(bob) == edges(ada) == [("Budget", "Index"), ("Index", "Budget"), ("Index", "Q3: what/why?")]
    assert titles(bob, tag="work") == titles(bob, title="goals") == ["Q3: what/why?"]
    assert imported(ada, vault_of(ada), "wiki.zip")["pages"] == 0


def test_importing_again_takes_changed_files_and_keeps_edits_and_forgetting(ada, dump):
    files = VAULT | {"Locker.md": "The word is plumtree.", "Safe.md": "The word is quince."}
    bring(ada, files)
    tea, spade, locker, safe = (pages(ada, title=title)[0] for title in ("Tea", "spade", "Locker", "Safe"))
    edit(ada, spade, content="Edited here.")
    ada.send("DELETE", at(locker))
    ada.send("PATCH", f"/v1/memories/{safe['memory']}", {"content": "No word."})
    bring(ada, files | {"Tea.md": "Green.", "Locker.md": "The word is still plumtree."})
    assert history(ada, tea) == ["Green.", ""]
    assert read(ada, spade)["content"] == "Edited here."
    assert "plumtre" not in (rows := dump())
    assert "quinc" not in rows


@pytest.mark.parametrize(
    "name, content",
    [
        ("tea.md", b"Tea, as in [[Menu]]."),
        ("docs.zip", zipped({"README.md": "See [tea](tea.md).", "tea.md": "Tea."})),
        ("code.zip", zipped({"a.md": 'if [[ -f x ]], x[["a"]] or y[[i]], then `[[Code]]` [[1]]', "b.md": "Tea."})),
    ],
    ids=["a lone file", "Markdown links", "brackets"],
)
def test_markdown_that_is_no_vault_still_becomes_notes(ada, name, content):
    job = imported(ada, content, name)
    assert (job["format"], job["pages"]) == ("markdown", 0)
    assert job["notes"] == len(texts(ada)) > 0


def test_notes_imported_earlier_become_the_pages_of_their_vault(ada):
    bring(ada, {"Tea.md": "Green."})
    bring(ada, {"Tea.md": "Green.", "Menu.md": "[[Tea]]"})
    assert (texts(ada), edges(ada)) == ([], [("Menu", "Tea")])


def test_the_account_export_holds_pages_with_paths_links_and_history(ada, bob):
    bring(ada, VAULT)
    edit(ada, pages(ada, title="Raised beds")[0], title="Planters")
    edit(ada, write(ada, "Budget", "Ten.", workspace="money", aliases=["Costs"]), content="Twelve, for [[Planters]].")

    def state(api):
        same = ("title", "content", "workspace", "path", "aliases", "links", "backlinks", "version")
        return [[*map(page.get, same), history(api, page)] for page in pages(api)]

    assert [imported(bob, exported(ada), "ada.zip")["pages"] for _ in range(2)] == [6, 0]
    assert state(bob) == state(ada)
    assert {each["metadata"]["url"] for each in bob.get("/v1/memories", type="page").json()["results"]} == {
        page["url"] for page in pages(bob)
    }


def canvas(text, x=0):
    cards = [
        {"id": "a", "type": "text", "text": text, "x": x, "y": 4471},
        {"id": "b", "type": "file", "file": "Tea.md"},
    ]
    return json.dumps({"nodes": cards, "edges": [{"id": "c", "label": "leads to"}]}, indent="\t")


def test_a_canvas_is_kept_as_a_file_of_the_vault(ada, bob, dump):
    job = bring(ada, {"Tea.md": "Green.", "plans/Board.canvas": canvas("Plumtree")})
    assert (job["format"], job["notes"], job["skipped"]) == ("vault", 0, 0)
    assert ada.search("plumtree", strategy="keyword") == ["Plumtree\n\n[[Tea]]\n\nleads to"]
    for source in (canvas("Plumtree", x=50), canvas("Plumtree and pear")):
        bring(ada, {"Tea.md": "Green.", "plans/Board.canvas": source})
        files = {name: text.decode() for name, text in unzipped(vault_of(ada)).items() if name.startswith("plans")}
        assert files == {"plans/Board.canvas": source}
    imported(bob, exported(ada), "ada.zip")
    assert unzipped(vault_of(bob)) == unzipped(vault_of(ada))
    ada.send("DELETE", at(pages(ada, title="Board.canvas")[0]))
    bob.send("PATCH", f"/v1/memories/{pages(bob, title='Board.canvas')[0]['memory']}", {"content": "Only pear."})
    assert "plumtre" not in (rows := dump())
    assert b"Plumtree".hex() not in rows


def test_a_changed_file_does_not_displace_an_edit_that_it_never_saw(ada):
    bring(ada, VAULT | {"Tea.md": "Green tea at four."})
    edit(ada, tea := pages(ada, title="Tea")[0], content="Black tea at five.")
    jobs = [bring(ada, VAULT | {"Tea.md": "Green tea at four. No milk."}) for _ in range(2)]
    assert (read(ada, tea)["content"], [job["pages"] for job in jobs]) == ("Black tea at five.", [1, 0])
    assert "Green tea at four. No milk." in history(ada, tea)
    bring(ada, VAULT | {"Tea.md": "Black tea at five. Lemon."})
    assert read(ada, tea)["content"] == "Black tea at five. Lemon."


def test_a_file_updates_a_page_written_here_only_if_it_is_a_copy_of_it(ada):
    write(ada, "Tea", "Oolong for guests, and mint after dinner.")
    write(ada, "Ideas", "Paint the shed green.")
    files = VAULT | {"Tea.md": "Oolong for guests, and mint after dinner. Buy more.", "Ideas.md": "A novel about owls."}
    assert [bring(ada, files)["pages"] for _ in range(2)] == [6, 0]
    assert [page["content"] for page in pages(ada, title="Tea")] == [files["Tea.md"]]
    assert {"Paint the shed green.", "A novel about owls."} <= {page["content"] for page in pages(ada)}


def test_an_imported_reply_links_to_the_imported_page(ada, bob):
    link = f"I wrote [Budget]({write(ada, 'Budget', 'Ten.')['url']})."
    ada.ok("/v1/conversations", {"messages": [{"role": "assistant", "content": link}]})
    imported(bob, exported(ada), "ada.zip")
    assert f"I wrote [Budget]({pages(bob)[0]['url']})." in texts(bob)
