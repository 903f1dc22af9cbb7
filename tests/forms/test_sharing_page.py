"""The Sharing page asks before a workspace gets a new reader."""

from playwright.sync_api import expect

pytest_plugins = ["tests.pages"]


def test_sharing_asks_first_and_the_guest_reads_until_it_is_revoked(chat, newcomers):
    page, (guest_session, guest_key) = chat.page, next(newcomers)
    guest = chat.site.call("/api/v1/auth/me", None, guest_key)["username"]
    chat.save("The launch is in March.", workspace="team")
    chat.save("My bike is green.", workspace="private")
    chat.call("/v1/threads", {"title": "Beta", "workspace": "team"})
    made = chat.call("/v1/pages", {"title": "Roadmap", "content": "Layoffs first.", "workspace": "team"})["id"]
    page.request.patch(
        f"/v1/pages/{made}", data={"content": "Ship it."}, headers={"Authorization": f"Bearer {chat.key}"}
    )
    chat.call("/api/v1/chat", {"message": "What colour is my bike?"})

    def seen_by_guest():
        return [each["content"] for each in chat.site.call("/v1/memories", None, guest_key)["results"]]

    def ask_to_share(name):
        page.goto("/workspaces")
        card = page.get_by_role("article", name=name)
        card.get_by_label("Username to share with").fill(guest)
        card.get_by_role("button", name="Share").dblclick()
        expect(page.get_by_role("heading", name=f"Share “{name}” with {guest}?")).to_be_visible()
        return page.get_by_role("list", name="What is shared").get_by_role("listitem")

    expect(ask_to_share("default")).to_contain_text(["1 chat", "Your new chats and notes go here"])
    expect(page.get_by_role("alert").get_by_role("link")).to_have_text("What colour is my bike?")
    page.get_by_role("link", name="Cancel").click()
    expect(ask_to_share("team")).to_contain_text(["1 note", "1 page", "1 thread", "added later"])
    assert seen_by_guest() == []
    chat.button(f"Share with {guest}").click()
    expect(page.get_by_role("status")).to_have_text(f"{guest} can now read “team”.")
    assert seen_by_guest() == ["The launch is in March."]

    with page.context.browser.new_context(base_url=chat.site.url) as theirs:
        theirs.add_cookies([{"name": "recollect_session", "value": guest_session, "url": chat.site.url}])
        view = theirs.new_page()
        view.goto(f"/wiki/{made}")
        expect(view.get_by_role("main")).to_contain_text("Ship it.")
        assert view.goto(f"/wiki/{made}/history").ok and "Layoffs" not in view.content()
        chat.button(f"Revoke for {guest}").click()
        expect(page.get_by_role("status")).to_contain_text("can no longer see")
        assert view.goto(f"/wiki/{made}").status == 404 and seen_by_guest() == []

        ask_to_share("team")
        page.get_by_label("Also show the pages’ earlier versions").check()
        chat.button(f"Share with {guest}").click()
        expect(page.get_by_role("status")).to_contain_text("can now read")
        view.goto(f"/wiki/{made}/history")
        expect(view.get_by_role("main")).to_contain_text("Layoffs")
