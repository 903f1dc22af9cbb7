"""The dashboard in a real browser. `visitor` fails a test on any error, blocked script or request to another host."""

import pytest
from playwright.sync_api import expect

pytest_plugins = ["tests.pages"]

HOSTILE = '=1+1 <script>throw new Error("ran")</script> <img src="https://example.invalid/kettle.png"> kettle'
_TALLEST_BAR = """(canvas) => {
  const bars = Chart.getChart(canvas).getDatasetMeta(1).data;
  return bars.reduce((tallest, bar) => (bar.height > tallest.height ? bar : tallest)).getCenterPoint();
}"""


@pytest.fixture
def device():
    return {"color_scheme": "dark"}


def test_a_bar_leads_to_its_traces_and_their_reasons_where_markup_stays_text(chat):
    page = chat.page
    chat.save(HOSTILE)
    chat.save("My bike is green.")
    chat.call("/v1/memory/protocol/search", {"query": HOSTILE})
    chat.call("/v1/memory/protocol/count", {"topic": "bike"})
    page.goto("/dashboard")
    page.get_by_role("link", name="7 days").click()
    requests = page.get_by_role("region", name="Requests by level")
    requests.get_by_text("Show as a table").click()
    expect(requests.get_by_role("row")).to_have_count(8)
    canvas = requests.get_by_role("img")
    page.wait_for_load_state()
    canvas.click(position=canvas.evaluate(_TALLEST_BAR))

    expect(page.get_by_role("rowheader")).to_have_text([HOSTILE])
    with page.expect_download() as saved:
        page.get_by_role("link", name="Export CSV").click()
    assert ",\"'=1+1 <script>" in saved.value.path().read_text("utf-8-sig")
    page.get_by_role("link", name="kettle").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    best = page.locator(".placed").first
    expect(best.locator(".said")).to_have_text(HOSTILE)
    best.get_by_text("Every signal").click()
    expect(best.get_by_role("rowheader", name="How well its words match")).to_be_visible()
    expect(page.locator("main img")).to_have_count(0)

    page.set_viewport_size({"width": 360, "height": 700})
    for path in (page.url, "/dashboard/traces", "/dashboard"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
