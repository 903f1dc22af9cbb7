"""The user's own pages, without a browser."""

import pytest

from accounts.models import Share
from curation.duplicates import find_duplicates
from memories.models import Pair
from tests.chat.talking import listed
from tests.curation.curating import SCRIPT, row

PAGES = ["/memory", "/memory?q=alert", "/memory/topics", "/memory/about-me", "/memory/review", "/memory/data"]


@pytest.mark.parametrize("page", PAGES)
def test_a_page_needs_a_login_and_opens_on_an_empty_memory(ada, client, page):
    assert client.get(page).url.startswith("/login")
    client.force_login(ada.user)
    assert client.get(page).status_code == 200


def test_only_ones_own_is_shown_or_changed_and_markup_stays_text(me, bob, client):
    me.save_all([SCRIPT] * 2, anchor=True, workspace="<script>alert(1)")
    theirs = bob.save_all(["His alert is plumtree."] * 2, anchor=True)
    Share.objects.create(workspace=row(theirs[0]).workspace, user=me.user, can_write=True)
    find_duplicates()
    for page in PAGES:
        text = client.get(page).text
        assert "&lt;script&gt;" in text and "<script>alert" not in text and "plumtree" not in text, page
    assert client.post(f"/memory/items/{theirs[0]['id']}", {"do": "unpin"}).status_code == 404
    pair = Pair.objects.get(older=row(theirs[0]))
    assert client.post(f"/memory/pairs/{pair.pk}", {"decision": "both"}).status_code == 404


def test_days_are_those_of_the_users_zone(api_for, client):
    api = api_for("tui", timezone="Pacific/Auckland")
    api.save("Just after midnight.", timestamp="2026-01-09T11:30:00Z")
    client.force_login(api.user)
    text = client.get("/memory", {"date_from": "2026-01-10", "date_to": "2026-01-10"}).text
    assert "Saturday, 10 January 2026" in text and "00:30" in text


def test_facts_are_grouped_by_kind(me, client):
    me.save_all(["I'm allergic to peanuts.", "My name is Ada.", "The boiler was serviced."])
    client.post("/memory/anchors", {"content": "The gate sticks."})
    groups = client.get("/memory/about-me").context["groups"]
    assert [(group.of, [entry.latest.text for entry in group.rows]) for group in groups] == [
        ("Who you are", ["My name is Ada."]),
        ("Health", ["I'm allergic to peanuts."]),
        ("Other things that you pinned", ["The gate sticks."]),
    ]


def test_a_period_is_forgotten_after_a_preview(me, client):
    for month in "123":
        me.save(f"Month {month}.", timestamp=f"2026-0{month}-28T23:00:00Z")
    preview = client.post("/memory/forget", {"date_from": "2026-02-01", "date_to": "2026-02-28"}).context["preview"]
    assert len(listed(me)) == 3
    assert "Backups" in client.post("/memory/forget", {"token": preview.token}, follow=True).text
    assert listed(me) == ["Month 3.", "Month 1."]


@pytest.mark.parametrize(
    ("path", "form", "status"),
    [
        ("/memory/forget", {}, 400),
        ("/memory/forget", {"date_from": "2026-02-02", "date_to": "2026-02-01"}, 400),
        ("/memory/forget", {"token": "no\0ne"}, 404),
        ("/memory/anchors", {"content": " "}, 400),
        ("/memory/anchors", {"content": "a\0"}, 400),
        ("/memory/people", {"name": "Jo"}, 400),
        ("/memory/lists", {"name": "shopping", "content": " "}, 400),
        ("/memory/lists/mem_1-0-5", {"do": "tick"}, 404),
        ("/memory/facts/mem_1-0-5", {"do": "end"}, 404),
        ("/memory/facts/nonsense", {"do": "undo-end"}, 404),
        ("/memory/facts/mem_1-0-5", {}, 400),
        ("/memory/items/mem_zzzz", {"do": "pin"}, 404),
        (f"/memory/pairs/{10**30}", {"decision": "both"}, 404),
    ],
)
def test_bad_input_is_refused_with_a_reason(me, client, path, form, status):
    response = client.post(path, form)
    assert (response.status_code, bool(response.context["message"])) == (status, True)


def test_a_form_leads_back_only_to_these_pages(me, client):
    page = f"/memory/items/{me.save('Tea.')['id']}"
    assert client.post(page, {"do": "pin", "next": "/memory?q=tea"}).url == "/memory?q=tea"
    assert client.post(page, {"do": "pin", "next": "//remote.example/memory"}).url == "/memory"
