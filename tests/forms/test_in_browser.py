"""Double clicks, and typed text after a save that failed."""

from playwright.sync_api import expect

pytest_plugins = ["tests.pages"]


def log_in(chat, session):
    chat.page.context.add_cookies([{"name": "recollect_session", "value": session, "url": chat.site.url}])


def session_of(chat):
    return next(each["value"] for each in chat.page.context.cookies() if each["name"] == "recollect_session")


def send_twice(page, button):
    """As by pressing Enter twice: the second navigation aborts the first, and no click is there to be ignored."""
    with page.expect_event("load"):
        button.evaluate("b => { b.form.requestSubmit(b); setTimeout(() => b.form.requestSubmit(b), 10); }")


def test_a_double_click_acts_once(chat):
    page = chat.page
    page.goto(f"/threads/{chat.call('/v1/threads', {'title': 'Shed'})['id']}")
    page.get_by_label("New note").fill("Planks")
    chat.button("Add note").dblclick()
    expect(page.locator(".log .said")).to_have_text(["Planks"])
    page.get_by_label("New note").fill("Nails")
    send_twice(page, chat.button("Add note"))
    expect(page.locator(".log .said")).to_have_text(["Nails", "Planks"])
    expect(page.locator(".unsaved")).to_have_count(0)

    made = chat.call("/v1/pages", {"title": "Tea", "content": "Green."})
    page.goto(f"/wiki/{made['id']}/edit")
    page.get_by_label("Text").fill("Black.")
    send_twice(page, chat.button("Save"))
    expect(page.get_by_role("heading", name="Tea")).to_be_visible()
    assert not page.url.endswith("/edit") and chat.call(f"/v1/pages/{made['id']}")["version"] == 2

    page.goto("/settings")
    page.get_by_label("Name of the new key").fill("laptop")
    chat.button("Create key").dblclick()
    expect(page.locator("#keys")).to_contain_text("laptop")
    assert sorted(key["name"] for key in chat.call("/api/v1/auth/keys")["results"]) == ["laptop", "tests"]
    assert page.evaluate("sessionStorage.getItem('recollect/unsaved')") is None


def test_typed_text_survives_a_failed_save_and_only_for_its_author(chat, newcomers):
    page, own = chat.page, session_of(chat)
    thread = chat.call("/v1/threads", {"title": "Shed"})["id"]
    path, note, kept = f"/threads/{thread}", page.get_by_label("New note"), page.get_by_label("Unsaved text")

    page.goto(path)
    note.fill("Planks from the yard")
    page.context.clear_cookies(name="recollect_session")
    chat.button("Add note").click()
    expect(page.get_by_text("Your login had ended")).to_be_visible()
    assert "Planks" not in page.content()
    log_in(chat, own)
    page.goto(path)
    expect(note).to_have_value("Planks from the yard")

    page.context.clear_cookies(name="csrftoken")
    chat.button("Add note").click()
    expect(page.get_by_role("heading", name="That form has expired")).to_be_visible()
    expect(kept).to_have_value("Planks from the yard")
    page.get_by_role("link", name="Back to the form").click()
    expect(note).to_have_value("Planks from the yard")

    note.fill("Planks and nails")
    page.route(f"**{path}", lambda route: route.abort("connectionrefused"), times=1)
    with page.expect_event("framenavigated"):
        chat.button("Add note").click()
    page.goto(path)
    expect(note).to_have_value("Planks and nails")
    chat.button("Add note").click()
    expect(page.locator(".log .said")).to_have_text(["Planks and nails"])
    expect(note).to_have_value("")

    note.fill("Too late")
    page.request.delete(f"/v1/threads/{thread}", headers={"Authorization": f"Bearer {chat.key}"})
    chat.button("Add note").click()
    expect(kept).to_have_value("Too late")

    page.goto("/today")
    page.get_by_label("Title of a new thread").fill("A surprise party")
    page.context.clear_cookies(name="recollect_session")
    chat.button("Start").click()
    expect(page.get_by_text("Your login had ended")).to_be_visible()
    log_in(chat, next(newcomers)[0])
    page.go_back()
    expect(page.get_by_label("Title of a new thread")).to_have_value("")
    assert page.evaluate("sessionStorage.getItem('recollect/unsaved')") is None


def test_a_kept_edit_does_not_overwrite_a_change_made_meanwhile(chat):
    page, own = chat.page, session_of(chat)
    made = chat.call("/v1/pages", {"title": "Tea", "content": "Green."})["id"]
    page.goto(f"/wiki/{made}/edit")
    page.get_by_label("Text").fill("Black.")
    page.context.clear_cookies(name="recollect_session")
    chat.button("Save").click()
    expect(page.get_by_text("Your login had ended")).to_be_visible()
    page.request.patch(f"/v1/pages/{made}", data={"content": "White."}, headers={"Authorization": f"Bearer {chat.key}"})
    log_in(chat, own)
    page.goto(f"/wiki/{made}/edit")
    expect(page.get_by_label("Text", exact=True)).to_have_value("Black.")
    chat.button("Save").click()
    expect(page.get_by_text("changed while you were editing")).to_be_visible()
    expect(page.get_by_label("Text", exact=True)).to_have_value("Black.")
    expect(page.locator(".unsaved")).to_have_count(0)


def test_text_sent_by_a_script_is_kept_too(chat):
    page, own = chat.page, session_of(chat)
    chat.save("The fence is cedar.")
    page.goto("/memory")
    chat.button("Edit").click()
    page.get_by_role("textbox", name="Text", exact=True).fill("The fence is oak.")
    chat.button("Save").click()
    expect(page.locator(".item .said").first).to_have_text("The fence is oak.")
    chat.button("Edit").first.click()
    page.get_by_role("textbox", name="Text", exact=True).fill("The fence is larch.")
    page.context.clear_cookies(name="recollect_session")
    chat.button("Save").click()
    expect(page.get_by_text("Your login had ended")).to_be_visible()
    log_in(chat, own)
    page.goto("/memory")
    expect(page.get_by_label("Unsaved text")).to_have_value("The fence is larch.")
    chat.button("Discard it").click()
    page.reload()
    expect(page.locator(".unsaved")).to_have_count(0)
