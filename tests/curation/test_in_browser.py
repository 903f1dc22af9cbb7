"""The admin and "My memory", in a real browser. The page fails a test if it throws, or asks another host."""

import json

import pytest
from playwright.sync_api import expect

pytest_plugins = ["tests.pages"]

MARKUP = "<script>throw 1</script><img src=//remote.example/x.png onerror='throw 2'> ![x](http://remote.example/y) =1+1"
PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark", "has_touch": True, "is_mobile": True}

# Staff, each with two pairs to review, and a shared workspace. They may also add groups.
_ADD_CURATORS = """
import json, uuid
from django.contrib.auth.models import Permission
from django.test import Client
from accounts.keys import create_key
from accounts.models import User, Workspace
from curation.duplicates import find_duplicates
from memories.models import Pair
from memories.services import Draft, add_memories
texts = ["The spare key is with Nadia.", "Nadia has the spare key.", "Paint the shed blue.", "Paint the shed red."]
people, guest = [], User.objects.create_user(uuid.uuid4().hex[:12])
for _ in range(4):
    user, client = User.objects.create_user(uuid.uuid4().hex[:12], is_staff=True), Client()
    user.user_permissions.add(Permission.objects.get(codename="add_domain"))
    *_, older, newer = add_memories(user=user, drafts=[Draft(text) for text in texts])
    fields = {"workspace": older.workspace, "kind": "contradiction", "score": 0.6}
    user.memories.update(superseded_by=None)  # whatever the write made of them, they are in doubt
    Pair.objects.update_or_create(older=older, newer=newer, defaults=fields | {"state": "open", "model_says": False})
    Workspace.objects.create(owner=user, name="team").shares.create(user=guest)
    client.force_login(user)
    people.append([client.session.session_key, create_key(user=user, name="tests")[1]])
find_duplicates()
print(json.dumps(people))
"""


@pytest.fixture(scope="module")
def curators(site):
    added = site.manage("shell", "-c", _ADD_CURATORS)
    assert added.returncode == 0, added.stderr
    return iter(json.loads(added.stdout.splitlines()[-1]))


@pytest.fixture
def curator(chat, curators):
    session, chat.key = next(curators)
    chat.page.context.add_cookies([{"name": "recollect_session", "value": session, "url": chat.site.url}])
    return chat


def stored(user):
    return {memory["content"]: memory for memory in user.call("/v1/memories")["results"] if not memory["superseded_by"]}


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")


def run_on_all(user, action):
    user.page.locator("#action-toggle").check()
    user.page.locator("select[name=action]").select_option(label=action)
    user.button("Run").click()


def test_a_curator_searches_merges_and_forgets_and_markup_stays_text(curator):
    page = curator.page
    curator.save(f"A third key. {MARKUP}")
    page.goto("/admin/")
    page.get_by_role("searchbox").fill("key")
    page.keyboard.press("Enter")
    page.get_by_label("Match").select_option("words")
    with page.expect_navigation():
        curator.button("Search").click()
    expect(page.locator(".cur-opening")).to_have_count(3)
    expect(page.locator(".cur-opening").first).to_contain_text(MARKUP)
    run_on_all(curator, "Merge…")
    page.get_by_label("Merged text").fill(f"Nadia has two keys. {MARKUP}")
    curator.button("Merge").click()
    expect(page.get_by_role("heading", name="Neighbours")).to_be_visible()
    assert len(stored(curator)) == 3

    page.get_by_role("link", name="Delete memory").click()
    expect(page.locator(".forget-text").first).to_have_text(f"Nadia has two keys. {MARKUP}")
    curator.button("Forget").click()
    expect(page.get_by_text("Forgot 4 memories. Backups")).to_be_visible()
    page.get_by_role("link", name="Audit log").click()
    expect(page.locator("#result_list tbody tr").first).to_contain_text("Forgot")
    assert len(stored(curator)) == 2


@pytest.mark.parametrize("device", [{"viewport": {"width": 1300, "height": 800}}])
@pytest.mark.slow
def test_a_curator_works_through_both_queues_and_a_picker_fits(curator):
    page = curator.page
    page.goto("/admin/curation/contradiction/")
    expect(page.locator("mark")).to_have_text(["blue", "red"])
    curator.button("Explain").click()
    expect(page.locator(".cur-explanation")).to_contain_text("An answer.")
    curator.button("The newer holds").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert "Paint the shed blue." not in stored(curator)

    page.get_by_role("link", name="Near-duplicates").click()
    curator.button("Merge…").click()
    curator.button("Merge").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert len(stored(curator)) == 2

    page.goto("/admin/tools/domain/add/")
    page.locator(".selector-chosen").scroll_into_view_if_needed()
    expect(page.locator(".selector-chosen")).to_be_in_viewport(ratio=1)
    assert fits(page)


def test_a_memory_is_edited_pinned_and_forgotten_by_keyboard(chat):
    page, keys = chat.page, chat.page.keyboard
    chat.save(MARKUP, timestamp="2026-01-01")
    item = page.locator(f"#{chat.save('The gate word is quince.')}")
    page.goto("/memory")
    expect(page.locator(".item .said").last).to_have_text(MARKUP)
    item.get_by_role("button", name="Edit").press("Enter")
    expect(item.get_by_role("textbox")).to_be_focused()
    keys.press("Escape")
    keys.press("Enter")
    item.get_by_role("textbox").fill("The gate word is medlar.")
    keys.press("Control+Enter")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    expect(item).to_be_focused()

    for key in ("Tab", "Tab", "Enter"):
        keys.press(key)
    expect(item).to_contain_text("pinned")
    assert stored(chat)["The gate word is medlar."]["anchor"]

    for key in ("Tab", "Tab", "Tab", "Enter"):
        keys.press(key)
    expect(chat.dialog).to_contain_text("The gate word is medlar.")
    expect(chat.button("Cancel")).to_be_focused()
    keys.press("Tab")
    keys.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Backups")
    expect(page.locator(".item")).to_be_focused()
    assert list(stored(chat)) == [MARKUP]


def test_a_decision_and_an_edit_are_undone_and_a_move_asks_about_its_readers(curator):
    page = curator.page
    page.goto("/memory/review")
    curator.button("The older holds").click()
    expect(page.locator(".item")).to_contain_text("One holds")
    curator.button("Undo").click()
    expect(page.locator(".pair")).to_have_count(2)

    item = page.locator(f"#{curator.save('Green tea.')}")
    page.goto("/memory")
    item.get_by_role("button", name="Edit").click()
    item.get_by_role("textbox").fill("Black tea.")
    curator.button("Save").click()
    curator.button("Use this text").click()
    expect(item.locator(".said")).to_have_text("Green tea.")
    item.get_by_role("button", name="Move").click()
    curator.dialog.get_by_label("To the workspace").select_option(label="team")
    curator.dialog.get_by_role("button", name="Move").click()
    expect(page.get_by_text("readable by")).to_be_visible()
    curator.dialog.get_by_role("button", name="Move").click()
    expect(page.get_by_role("status")).to_have_text("Moved to “team”.")
    assert stored(curator)["Green tea."]["workspace"] == "team"


def test_a_refusal_and_another_cards_change_both_leave_what_is_being_typed(chat):
    first, second = (chat.page.locator(f"#{chat.save(text)}") for text in ("Green tea.", "Black coffee."))
    chat.page.goto("/memory")
    first.get_by_role("button", name="Edit").click()
    first.get_by_role("textbox").fill("   ")
    chat.button("Save").click()
    expect(first.get_by_role("alert")).to_contain_text("required")
    first.get_by_role("textbox").fill("White tea.")
    second.get_by_role("button", name="Pin").click()
    expect(second).to_contain_text("pinned")
    chat.button("Save").click()
    expect(first.locator(".said")).to_have_text("White tea.")


@pytest.mark.parametrize("device", [PHONE])
@pytest.mark.slow
def test_on_a_phone_every_tab_fits_and_does_its_job(curator):
    page = curator.page

    def open_tab(name):
        assert fits(page)
        page.get_by_role("navigation", name="My memory").get_by_role("link", name=name).tap()

    curator.save("Unbroken" * 40, timestamp="2020-01-01")
    page.goto("/memory")
    open_tab("Topics")
    page.locator(".topic summary", has_text="shed").tap()
    expect(page.get_by_text("Paint the shed red.")).to_be_visible()
    open_tab("About me")
    page.get_by_placeholder("Always keep in mind").fill("I'm allergic to peanuts.")
    curator.button("Add").tap()
    expect(page.get_by_role("region", name="Health")).to_contain_text("peanuts")
    open_tab("To review")
    curator.button("Both are true").tap()
    expect(page.locator(".pair")).to_have_count(1)
    curator.button("Merge…").tap()
    curator.dialog.get_by_role("textbox").fill("Nadia keeps the key.")
    curator.button("Merge").tap()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    open_tab("Your data")
    page.get_by_label("Topic").fill("the shed")
    curator.button("Show what would go").tap()
    expect(curator.dialog).to_contain_text("Forget 2 memories?")
    curator.button("Forget").tap()
    expect(page.get_by_role("status")).to_contain_text("Forgot 2")
    assert list(stored(curator))[:2] == ["I'm allergic to peanuts.", "Nadia keeps the key."]
    page.get_by_label("Days to keep default").fill("30")
    curator.button("Save the limit of default").tap()
    curator.button("Set the limit").tap()
    expect(page.get_by_role("status")).to_contain_text("30 days")
    assert fits(page)


def test_a_user_exports_and_then_deletes_their_account(chat):
    page = chat.page
    chat.save("Green tea.")
    page.goto("/memory/data")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download everything").click()
    assert download.value.path().read_bytes().startswith(b"PK")
    chat.button("Delete account…").click()
    chat.dialog.get_by_role("textbox").fill("someone else")
    chat.button("Delete account").click()
    expect(chat.dialog.get_by_role("alert")).to_contain_text("Nothing was deleted")
    chat.dialog.get_by_role("textbox").fill(chat.call("/api/v1/auth/me")["username"])
    chat.button("Delete account").click()
    expect(page.get_by_role("heading", name="Your account is deleted")).to_be_visible()
    assert page.goto("/memory").url.endswith("/login?next=/memory")
