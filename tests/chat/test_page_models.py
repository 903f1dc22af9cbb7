"""The model picker of the chat page."""

from playwright.sync_api import expect

pytest_plugins = ["tests.pages"]


def test_a_picked_model_answers_until_the_default_is_picked_again(chat):
    names = ["recollect", "recollect-no-memory", "scripted"]
    chat.page.route("**/v1/models", lambda route: route.fulfill(json={"data": [{"id": name} for name in names]}))
    chat.model.says(lambda body: f"I am {body['model']}.")
    picker = chat.open().page.get_by_label("Model", exact=True)
    expect(picker).to_have_text("scripted")
    expect(picker).to_be_hidden()

    names += ["small", "<b>large</b>"]  # the server's own list is cached for a minute
    chat.open()
    expect(picker.locator("option")).to_have_text(["scripted", "<b>large</b>", "small"])
    picker.select_option("small")
    expect(chat.ask("Name a fish.")).to_contain_text("I am small.")
    chat.page.reload()
    expect(chat.ask("Name a bird.")).to_contain_text("I am small.")
    picker.select_option(label="scripted")
    expect(chat.ask("Name a tree.")).to_contain_text("I am scripted.")
