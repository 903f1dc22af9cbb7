"""The wiki in a browser, with the real server and worker behind it."""

from playwright.sync_api import expect

from tests.curation.curating import SCRIPT
from tests.kos.wiki.editing import picture
from tests.transfer.importing import unzipped, zipped

pytest_plugins = ["tests.pages"]


def test_a_vault_is_imported_read_edited_restored_drawn_and_exported(chat):
    page, main = chat.page, chat.page.get_by_role("main")

    def follow(name):
        main.get_by_role("link", name=name, exact=True).first.click()

    vault = {"Menu.md": f"[[Tea]] and scones. {SCRIPT} ![x](https://remote.example/x.png)", "Tea.md": "Green."}
    page.goto("/import")
    file = {"name": "vault.zip", "mimeType": "application/zip", "buffer": zipped(vault)}
    page.get_by_label("Drop files here").set_input_files(file)
    expect(page.locator("#imports li")).to_contain_text("Added 2 pages.", timeout=60_000)

    page.goto("/wiki")
    follow("New page")
    page.get_by_label("Title").fill("Scones")
    page.get_by_label("Text").press_sequentially("With [[te")
    page.get_by_role("option", name="Tea").click()
    expect(page.locator("#preview a")).to_have_text("Tea")
    chat.button("Save").click()
    chat.button("Link Menu to Scones").click()
    page.locator("#backlinks").get_by_role("link", name="Menu").click()
    expect(page.get_by_role("article")).to_contain_text(SCRIPT)

    follow("Tea")
    follow("Edit")
    page.get_by_label("Title").fill("Black tea")
    page.get_by_label("Text").fill("Black.")
    chat.button("Save").click()
    expect(page.locator("#backlinks p")).to_have_text("Menu · Scones")
    follow("History")
    expect(page.locator("del")).to_have_text("Green.")
    follow("Version 1")
    chat.button("Restore this version").click()
    expect(page.get_by_role("article")).to_have_text("Green.")
    follow("Graph")
    expect(page.locator("#tally")).to_have_text("3 pages, 3 links")

    follow("Wiki")
    with page.expect_download() as download:
        follow("Export as a vault")
    assert unzipped(download.value.path().read_bytes())["Scones.md"] == b"With [[Black tea]]"


GARDEN = """![[pond.png|300]]

> [!warning] Deep water
> Keep the ==gate shut==.[^1] %%Buy a lock.%%

> [!faq]- Are there fish?
> Three carp.

| Bed | Plants |
|---|--:|
| North | 12 |

[[sign.svg]]

[^1]: The latch sticks.
"""
SIGN = '<svg xmlns="http://www.w3.org/2000/svg"><script>document.documentElement.id = "ran"</script></svg>'


def test_a_page_shows_its_picture_and_callouts_and_a_file_runs_no_script(chat):
    page, article = chat.page, chat.page.get_by_role("article")
    vault = zipped({"Garden.md": GARDEN, "pics/pond.png": picture(600, 200), "sign.svg": SIGN})
    page.goto("/import")
    page.get_by_label("Drop files here").set_input_files(
        {"name": "v.zip", "mimeType": "application/zip", "buffer": vault}
    )
    expect(page.locator("#imports li")).to_contain_text("1 page and 2 files", timeout=60_000)
    page.goto("/wiki")
    page.get_by_role("main").get_by_role("link", name="Garden").click()
    pond = article.get_by_role("img", name="pond.png")
    expect(pond).to_have_js_property("naturalWidth", 600)
    assert (pond.bounding_box()["width"], pond.bounding_box()["height"]) == (300, 100)
    expect(article).not_to_contain_text("Buy a lock")
    expect(article.get_by_role("cell", name="12")).to_have_css("text-align", "right")
    expect(article.get_by_text("Three carp.")).to_be_hidden()
    article.get_by_text("Are there fish?").click()
    expect(article.get_by_text("Three carp.")).to_be_visible()
    for scheme, colour in (("light", "rgb(147, 71, 0)"), ("dark", "rgb(240, 171, 94)")):
        page.emulate_media(color_scheme=scheme)
        expect(article.get_by_text("Deep water")).to_have_css("color", colour)

    article.get_by_role("link", name="sign.svg").click()
    page.wait_for_url("**/v1/pages/files/*")
    assert page.evaluate("[document.documentElement.localName, document.documentElement.id, origin]") == [
        "svg",
        "",
        "null",
    ]

    page.goto("/wiki")
    page.get_by_role("main").get_by_role("link", name="Files").click()
    page.wait_for_url("**/wiki/files*")  # until its script has loaded
    page.once("dialog", lambda dialog: dialog.accept())
    chat.button("Delete sign.svg").click()
    expect(page.locator(".listing a")).to_have_text(["pics/pond.png"])


def test_a_link_begun_before_the_editor_has_loaded_is_completed(chat):
    page, held = chat.page, []
    page.goto("/wiki/new")
    page.get_by_label("Title").fill("Tea")
    page.get_by_label("Text").fill("Green.")
    chat.button("Save").click()
    expect(page.get_by_role("article")).to_have_text("Green.")

    page.route("**/wiki/editor*.js", lambda route: held.append(route))
    with page.expect_request("**/wiki/editor*.js"):
        page.goto("/wiki/new", wait_until="commit")
    page.get_by_label("Text").press_sequentially("With [[te")
    held[0].continue_()
    page.get_by_role("option", name="Tea").click()
    expect(page.get_by_label("Text")).to_have_value("With [[Tea]]")


def test_a_move_asks_first_and_a_double_click_saves_once(chat, newcomers):
    page, (_, key) = chat.page, next(newcomers)
    guest = chat.site.call("/api/v1/auth/me", None, key)["username"]
    chat.call("/v1/workspaces", {"name": "team"})
    chat.call("/v1/workspaces/team/shares", {"user": guest})
    made = chat.call("/v1/pages", {"title": "Offer", "content": "We could go as low as 40."})

    page.goto(f"{made['url']}/edit")
    page.get_by_label("Text").fill("The price is 60.")
    page.get_by_label("Workspace").select_option(label="team (shared)")
    chat.button("Save").click()
    expect(page.locator(".move")).to_contain_text(f"readable by {guest}")
    expect(page.get_by_label("Text", exact=True)).to_have_value("The price is 60.")
    expect(page.get_by_label("Also show them")).not_to_be_checked()
    chat.button("Move and save").dblclick()
    expect(page.get_by_role("article")).to_have_text("The price is 60.")

    def versions():
        return chat.site.call(f"/v1/pages/{made['id']}/history", None, key)["count"]

    assert versions() == 1
    page.goto(f"{made['url']}/history")
    page.once("dialog", lambda dialog: dialog.accept())
    chat.button("Show them to everyone…").click()
    expect(chat.button("Show them to everyone…")).to_be_hidden()
    assert versions() == 2

    thread = chat.call("/v1/threads", {"title": "Beta"})
    page.goto(thread["url"])
    page.get_by_label("New note").fill("Copy approved")
    chat.button("Add note").dblclick()
    expect(page.locator(".log .said")).to_have_text(["Copy approved"])
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("Title").fill("Public beta")
    page.get_by_label("Workspace").select_option("team")
    chat.button("Save").click()
    expect(page.locator(".move")).to_contain_text("the thread and its 1 note")
    chat.button("Save without moving").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Public beta")
    assert chat.site.call("/v1/threads", None, key)["count"] == 0
