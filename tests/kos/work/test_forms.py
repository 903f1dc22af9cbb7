from tests.kos.work.working import plan, planned, share, start


def test_the_pages_refuse_bad_input_with_its_cause(ada, bob, client):
    assert client.get("/today").status_code == 302
    client.force_login(ada.user)
    (item,), theirs = plan(ada, "Gym"), start(bob, "Choir")
    for address, fields, status in [
        ("/today", {"do": "add", "text": "\0"}, 400),
        ("/today", {"do": "move", "item": item["id"], "to": "never"}, 400),
        ("/today", {"do": "place", "item": item["id"], "position": "9" * 5000}, 302),
        ("/today", {"do": "tick", "item": "item_0"}, 404),
        ("/today", {}, 400),
        ("/today/never", {}, 404),
        ("/threads", {"title": "x" * 201}, 400),
        (theirs["url"], {"do": "delete"}, 404),
        ("/workspaces", {"do": "delete", "workspace": "bob/default"}, 404),
    ]:
        assert client.post(address, fields).status_code == status, fields
    assert planned(ada) == ["Gym"]
    for address in ("/today/1900-01-01", "/today/2999-12-31", "/threads?page=x&status=%00"):
        assert client.get(address).status_code == 200

    share(bob, "default", ada)
    assert "only to read" in client.get(theirs["url"]).text
    assert client.post(theirs["url"], {"do": "note", "text": "Hello"}).status_code == 403
    assert "You left" in client.post("/workspaces", {"do": "leave", "workspace": "bob/default"}, follow=True).text
    assert client.get(theirs["url"]).status_code == 404


def test_a_plan_left_open_past_midnight_still_works(ada, client, set_clock):
    set_clock("2026-03-03T12:00Z")
    (carried,) = plan(ada, "Rent")
    set_clock("2026-03-04T23:59Z")
    (done,) = plan(ada, {"text": "Gym", "done": True})[-1:]
    client.force_login(ada.user)
    set_clock("2026-03-05T00:01Z")
    for address, fields in [
        ("/today", {"do": "reword", "item": done["id"], "text": "Swim"}),
        ("/today/2026-03-04", {"do": "reword", "item": carried["id"], "text": "Pay the rent"}),
        ("/today/2026-03-04", {"do": "add", "text": "Bins"}),
    ]:
        assert client.post(address, fields).status_code == 302, fields
    assert (planned(ada), planned(ada, "2026-03-04")) == (["Pay the rent", "Bins"], ["Swim", "Bins"])


def test_a_stale_edit_of_a_thread_shows_both_texts_and_overwrites_nothing(ada, client):
    thread = start(ada, "Choir", description="Mondays")
    client.force_login(ada.user)
    typed = {
        "do": "edit",
        "title": "Choir",
        "description": "Fridays",
        "seen": client.get(thread["url"]).context["seen"],
    }
    ada.send("PATCH", f"/v1/threads/{thread['id']}", {"description": "In the hall"})
    stale = client.post(thread["url"], typed)
    assert (stale.status_code, "In the hall</p>" in stale.text, "Fridays</textarea>" in stale.text) == (409, True, True)
    assert client.post(thread["url"], typed | {"seen": stale.context["seen"]}).status_code == 302
    assert ada.get(f"/v1/threads/{thread['id']}").json()["description"] == "Fridays"
