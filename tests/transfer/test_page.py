"""The import page in a browser, with the real server and worker behind it."""

import json
import os
import zipfile

from playwright.sync_api import expect

from tests.scripted_model import failure
from tests.transfer.importing import chat as conversation

pytest_plugins = ["tests.pages"]

EXPORT = json.dumps([conversation("a", "I planted beans.", "Water them."), {**conversation("b", "x"), "mapping": 5}])
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.querySelector("h1").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_chosen_files_are_imported_summed_up_and_listed_later(chat):
    page, rows = chat.page, chat.page.locator("#imports li")
    page.goto("/import")
    page.get_by_label("Workspace").fill("old")
    files = [file("<b>chats.json", EXPORT.encode()), file("odd.json", b'{"x": 1}'), file("empty.txt", b"")]
    page.get_by_label("Drop files here").set_input_files(files)
    expect(rows.first).to_have_attribute("data-status", "done", timeout=60_000)
    expect(rows.first).to_contain_text("<b>chats.json")
    expect(rows.first).to_contain_text("Added 1 conversation and 2 messages. Skipped 1 that could not be read.")
    expect(rows.nth(1).get_by_role("alert")).to_contain_text("odd.json")
    expect(rows.nth(2).get_by_role("alert")).to_contain_text("empty")
    assert chat.call("/v1/memories?workspace=old&q=beans")["count"] == 1
    page.reload()
    expect(rows.locator("strong")).to_have_text(["A file", "ChatGPT export"])


def test_a_dropped_file_is_imported_and_then_exported(chat):
    chat.page.goto("/import")
    chat.page.evaluate(DROP, ["tea.md", "# Tea\nGreen, at four."])
    expect(chat.page.locator("#imports li")).to_contain_text("Added 1 note.")
    with chat.page.expect_download() as download:
        chat.page.get_by_role("link", name="Export my memory").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert b"Green, at four." in archive.read("memories.jsonl")


def test_the_page_asks_about_dates_names_readers_and_keeps_a_file_that_failed(chat, newcomers):
    page, row = chat.page, chat.page.locator("#imports li")
    guest = chat.site.call("/api/v1/auth/me", None, next(newcomers)[1])["username"]
    chat.save("Ours.", workspace="team")
    chat.call("/v1/workspaces/team/shares", {"user": guest, "access": "read"})
    page.goto("/import")
    page.get_by_label("Workspace").fill("nobody/notes")
    page.evaluate(DROP, ["boiler.csv", "Bills\nDate,Notes\n3/4/2024,Boiler serviced\n"])
    expect(row).to_contain_text("no such workspace")
    page.get_by_label("Workspace").fill("Team")
    expect(page.locator("#notice")).to_contain_text(f"can be read by {guest}")
    chat.button("Try again").click()
    expect(row).to_contain_text("Does 3/4/2024 have the day or the month first?", timeout=60_000)
    page.reload()  # so the page no longer has the file
    chat.button("Day first").click()
    expect(row).to_contain_text("Added 1 note.", timeout=60_000)
    row.get_by_text("What was left out").click()
    expect(row.get_by_text("above the table's header")).to_be_visible()
    page.evaluate(DROP, ["diary.json", json.dumps([{"content": "My diary.", "workspace": "team"}])])
    expect(row.first).to_contain_text(f"can be read by {guest}. Import it anyway?", timeout=60_000)
    chat.button("Import anyway").click()
    expect(row.first).to_contain_text("Added 1 note.", timeout=60_000)


def test_the_page_asks_who_the_user_is(chat):
    page, row = chat.page, chat.page.locator("#imports li").first
    text = "25/03/2024, 14:30 - <b>Kim: I am allergic to peanuts.\n25/03/2024, 14:31 - Ada: I live in Lisbon."
    page.goto("/import")
    page.evaluate(DROP, ["WhatsApp Chat with Kim.txt", text])
    expect(row).to_contain_text("Which of these people are you?", timeout=60_000)
    expect(row.get_by_role("group", name="Speakers").locator("label")).to_have_text(["<b>Kim", "Ada"])
    expect(chat.button("That is me")).to_be_disabled()
    row.get_by_label("Ada").check()
    chat.button("That is me").click()
    expect(row).to_have_attribute("data-status", "done", timeout=60_000)
    assert [fact["text"] for fact in chat.call("/v1/profile")["facts"]] == ["I live in Lisbon."]
    page.evaluate(DROP, ["WhatsApp Chat with Kim.txt", text])
    chat.button("None of them").click(timeout=60_000)
    expect(row).to_contain_text("Nothing new was added.", timeout=60_000)
    assert chat.call("/v1/profile")["facts"] == []


def test_an_upload_can_be_cancelled(chat):
    chat.page.goto("/import")
    chat.page.route("**/v1/imports", lambda route: None)  # it never gets through
    chat.page.evaluate(DROP, ["tea.md", "Tea."])
    chat.button("Cancel").click()
    expect(chat.page.locator("#imports li")).to_have_attribute("data-status", "cancelled")
    assert chat.call("/v1/imports")["count"] == 0


def test_large_bodies_pass_whole_both_ways(chat):
    notes = [{"content": f"Note {number}.", "noise": os.urandom(30_000).hex()} for number in range(100)]
    chat.page.goto("/import")
    chat.page.get_by_label("Drop files here").set_input_files(file("notes.json", json.dumps(notes).encode()))
    expect(chat.page.locator("#imports li")).to_contain_text("Added 100 notes.")
    with chat.page.expect_download() as download:
        chat.page.get_by_role("link", name="Export my memory").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        lines = archive.read("memories.jsonl").splitlines()
    assert [json.loads(line)["metadata"]["noise"] for line in lines] == [note["noise"] for note in notes]


def test_the_model_reads_imported_chats_after_a_confirmation_until_stopped(chat):
    page, card = chat.page, chat.page.locator("#learning")
    history = json.dumps([conversation(name, f"I planted {name}.", "Water them.") for name in ("beans", "peas")])
    chat.model.says(failure(401))  # so that it is still unfinished when it is stopped
    page.goto("/import")
    expect(card).to_be_hidden()
    page.get_by_label("Drop files here").set_input_files([file("chats.json", history.encode())])
    expect(card.get_by_role("status")).to_contain_text("2 conversations not read yet. About", timeout=60_000)
    card.get_by_role("button", name="Read them").click()
    expect(card).to_contain_text("Send 2 conversations to scripted?")
    assert chat.call("/api/v1/learning")["status"] == "idle"
    card.get_by_role("button", name="Send them").click()
    expect(card.get_by_role("status")).to_contain_text("Read 0 of 2 conversations.")
    card.get_by_role("button", name="Stop").click()
    expect(card.get_by_role("button", name="Read them")).to_be_visible()
