import json

import pytest

from tests.kos.work.working import context, items, plan, share, start, titles
from tests.transfer.importing import exported, imported, unzipped


@pytest.fixture
def busy(ada, bob):
    start(ada, "Quince launch", workspace="team", description="For May", note="Quince copy approved")
    start(ada, "Quince archive", status="closed")
    plan(ada, "Quince invoice", {"text": "Quince call", "done": True}, date="yesterday")
    plan(ada, "Quince demo", {"text": "Quince demo", "time": "16:30"}, date="tomorrow")
    ada.ok("/v1/requests", {"name": "quince", "text": "List my Quince threads"})
    ada.ok("/v1/calendar", {})
    ada.ok("/v1/kos/session", {"focus": "Quince launch", "domain": "business"})
    share(ada, "team", bob)
    return ada


def work_of(api):
    threads = [api.get(f"/v1/threads/{each['id']}").json() for each in api.get("/v1/threads").json()["results"]]
    told = ("title", "status", "description", "workspace", "created_at")
    return (
        [([thread[name] for name in told], [note["text"] for note in thread["notes"]]) for thread in threads],
        [[item | {"id": ""} for item in items(api, day)] for day in ("yesterday", "today", "tomorrow")],
        api.get("/v1/requests").json()["results"],
        context(api)["session"] | {"thread": ""},
    )


def test_an_export_brings_all_of_it_back_once_and_grants_nobody_access(busy, bob, api_for):
    export, cy = exported(busy), api_for("cy")
    for _ in range(2):
        assert imported(cy, export, "export.zip", embed=True)["status"] == "done"
        assert work_of(cy) == work_of(busy)
    assert context(cy)["session"]["focus"] == "Quince launch"
    assert json.loads(unzipped(export)["shares.jsonl"]) == {"workspace": "team", "user": "bob", "can_write": False}
    assert [each["name"] for each in bob.get("/v1/workspaces").json()["results"]] == ["ada/team"]
    assert not any(b"Quince" in content for content in unzipped(exported(bob)).values())


def test_deleting_the_account_removes_all_of_it(busy, bob, dump):
    theirs = start(bob, "Choir", workspace="club")
    share(bob, "club", busy, "write")
    busy.ok(f"/v1/threads/{theirs['id']}/notes", {"text": "Quince solo"})
    token = busy.send("DELETE", "/v1/account").json()["token"]
    assert busy.send("DELETE", "/v1/account", {"token": token}).status_code == 200
    assert "quince" not in dump() and "work_calendarfeed:" not in dump()
    assert titles(bob) == ["Choir"]


def test_the_admin_shows_staff_only_their_own_unless_they_may_read_others(busy, api_for, client, admin_client):
    client.force_login(api_for("sam", is_staff=True).user)
    start(busy, "<script>alert(1)</script>", note="<img src=//example.invalid/x>")
    for kind in ("thread", "plan", "session"):
        assert client.get(f"/admin/work/{kind}/").context["cl"].result_count == 0
        rows = admin_client.get(f"/admin/work/{kind}/").context["cl"].result_list
        shown = "".join(admin_client.get(f"/admin/work/{kind}/{row.pk}/change/").text for row in rows)
        assert "Quince" in shown
        assert "<script>alert" not in shown
        assert "<img src=//" not in shown
        assert client.get(f"/admin/work/{kind}/{rows[0].pk}/change/").status_code == 302


def test_the_admin_closes_and_deletes(busy, admin_client):
    rows = {kind: admin_client.get(f"/admin/work/{kind}/").context["cl"].result_list for kind in ("thread", "plan")}
    admin_client.post(
        "/admin/work/thread/", {"action": "close", "_selected_action": [each.pk for each in rows["thread"]]}
    )
    assert titles(busy, status="active") == []
    for kind, found in rows.items():
        for row in found:
            assert admin_client.post(f"/admin/work/{kind}/{row.pk}/delete/", {"post": "yes"}).status_code == 302
    assert (titles(busy), items(busy)) == ([], [])
