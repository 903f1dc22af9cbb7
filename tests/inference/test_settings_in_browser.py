import pytest
from playwright.sync_api import expect

from tests.browser import chromium
from tests.local_model import NAME
from tests.memproject.instances import Instance, link_in, wait_for
from tests.scripted_model import failure, running_model

PASSWORD = "plum-orchard-71"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Instance(tmp_path_factory.mktemp("models")) as instance:
        yield instance.start()


@pytest.fixture(scope="module")
def page(site):
    with chromium() as browser, browser.new_context(base_url=site.url) as context:
        page, problems = context.new_page(), []
        page.goto(link_in(site.output))
        page.get_by_label("Username").fill("ada")
        page.get_by_label("Password:").fill(PASSWORD)
        page.get_by_label("Password confirmation").fill(PASSWORD)
        page.get_by_role("button", name="Create account").click()
        page.wait_for_url("/")
        page.goto("/settings/model")
        page.on("pageerror", lambda error: problems.append(error))
        yield page
    assert not problems


@pytest.mark.slow
def test_a_server_is_tried_saved_and_disconnected(page):
    form, in_use = (page.get_by_role("region", name=name) for name in ("Connect a server", "In use"))
    form.get_by_label("Key").fill("meant-for-another")
    form.get_by_role("button", name="llama.cpp").click()
    expect(form.get_by_label("Address")).to_have_value("http://127.0.0.1:8080/v1")
    expect(form.get_by_label("Key")).to_be_empty()

    with running_model() as model:
        model.names = ["<b>bold</b>"]
        model.says(failure(401), "Hello.")
        form.get_by_label("Address").fill(model.url)
        form.get_by_label("Model").fill("<b>bold</b>")
        expect(form.locator("datalist option")).to_have_attribute("value", "<b>bold</b>")
        form.get_by_role("button", name="Test connection").click()
        expect(form.get_by_role("status")).to_contain_text("wants a key")
        form.get_by_label("Key").fill("hunter2")
        form.get_by_role("button", name="Save").click()
        expect(form.get_by_placeholder("Saved.")).to_be_empty()
        in_use.get_by_role("button", name="Test").click()
        expect(in_use.get_by_role("status")).to_contain_text("<b>bold</b> answered. It did not call")
        assert model.headers[-1]["Authorization"] == "Bearer hunter2"

    in_use.get_by_role("button", name="Disconnect").click()
    expect(in_use).to_contain_text("No model yet")


@pytest.mark.slow
def test_the_button_runs_a_local_model_and_disconnecting_stops_it(page, site):
    before = site.children()
    page.get_by_label("Model to run").fill(NAME)
    page.get_by_role("button", name="Download and run").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    in_use = page.get_by_role("region", name="In use")
    expect(in_use).to_contain_text(f"{NAME} on this machine", timeout=600_000)
    assert any(process.name() == "ollama" for process in site.children())

    in_use.get_by_role("button", name="Disconnect").click()
    wait_for(lambda: set(site.children()) <= set(before))
