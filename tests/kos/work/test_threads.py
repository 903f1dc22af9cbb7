from accounts.access import scope_of
from kos.work import context as kos_context
from tests.kos.work.working import context, plan, start, titles


def test_a_thread_keeps_a_log_and_the_focus_follows_it_until_it_is_closed(ada):
    thread = start(ada, "Kitchen renovation", note="Tiles ordered")
    address = f"/v1/threads/{thread['id']}"
    ada.ok(f"{address}/notes", {"text": "Plumber booked"})
    assert [note["text"] for note in ada.get(address).json()["notes"]] == ["Plumber booked", "Tiles ordered"]
    ada.ok("/v1/kos/session", {"focus": thread["id"], "domain": "Creative"})
    ada.send("PATCH", address, {"title": "Kitchen and bath"})
    told = context(ada)
    assert told["session"] == {"focus": "Kitchen and bath", "domain": "creative", "thread": thread["id"]}
    assert told["threads"] == [{"id": thread["id"], "title": "Kitchen and bath", "latest": "Plumber booked"}]

    ada.send("PATCH", address, {"status": "closed"})
    assert (context(ada)["threads"], context(ada)["session"]["focus"]) == ([], "")
    assert (titles(ada, status="closed"), titles(ada, status="active")) == (["Kitchen and bath"], [])
    assert ada.send("DELETE", address).status_code == 204
    assert ada.get(address).status_code == 404


def test_the_context_is_one_query_and_bounded(ada, django_assert_num_queries):
    oldest, *_ = [start(ada, f"Project {n}", note="Begun") for n in range(10)]
    plan(ada, *(f"Backlog {n}" for n in range(30)), date="yesterday")
    plan(ada, "Dentist")
    ada.ok("/v1/kos/session", {"focus": "Project 0"})
    scope = scope_of(ada.user)
    with django_assert_num_queries(1):
        told = kos_context.load(scope)
    assert (len(told.threads), told.threads[0].id) == (8, oldest["id"])
    assert len(told.plan) == 20
    assert "Dentist" in [item.text for item in told.plan]


def test_bad_input_is_cleaned_or_refused(ada):
    thread = start(ada, "a\0b\ud83d", description="\0", note="c\0d")
    assert (thread["title"], thread["latest"]) == ("ab\ufffd", "cd")
    assert ada.ok("/v1/kos/session", {"focus": "x\0\udc00"})["focus"] == "x\ufffd"
    for body in ({}, {"title": 5}, {"title": "x" * 201}, {"title": "x", "status": "stuck"}, []):
        assert ada.post("/v1/threads", body).status_code == 400
    assert ada.get("/v1/threads", colour="red").status_code == 400
    assert titles(ada, q="a\0b") == ["ab\ufffd"]
