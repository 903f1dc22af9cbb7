from accounts.models import Workspace
from tests.chat.talking import commits, say
from tests.kos.tools.calling import caller_for, run
from tests.kos.work.working import context, revoke, share, start, titles

SECRET = "The launch price is 14 euros, and the codeword is quillon."


def listed(api):
    return [(each["name"], each["access"]) for each in api.get("/v1/workspaces").json()["results"]]


def test_a_workspace_is_created_shared_renamed_and_left(ada, bob, api_for):
    team = ada.ok("/v1/workspaces", {"name": "Team"})
    share(ada, team["id"], bob)
    share(ada, "team", api_for("cy"), "write")
    assert ada.send("PATCH", "/v1/workspaces/team", {"name": "Crew"}).json()["shares"] == [
        {"user": "bob", "access": "read", "can_write": False},
        {"user": "cy", "access": "write", "can_write": True},
    ]
    assert (listed(ada), listed(bob)) == ([("Crew", "owner")], [("ada/Crew", "read")])
    assert [each["user"] for each in bob.get("/v1/workspaces/ada/crew/shares").json()["results"]] == ["bob"]
    assert revoke(bob, "ada/Crew", bob).status_code == 204
    assert listed(bob) == []
    assert bob.get(f"/v1/workspaces/{team['id']}").json() == bob.get("/v1/workspaces/ws_zzz").json()


def test_a_reader_cannot_write_and_a_writer_cannot_manage(ada, bob):
    thread = start(ada, "Launch", workspace="team")
    writes = [
        ("/v1/memories", {"content": "Hello", "workspace": "ada/team"}),
        ("/v1/threads", {"title": "Mine", "workspace": "ada/team"}),
        (f"/v1/threads/{thread['id']}/notes", {"text": "Hello"}),
    ]
    assert [bob.post(*write).status_code for write in writes] == [404] * 3
    share(ada, "team", bob)
    assert [bob.post(*write).status_code for write in writes] == [403] * 3
    share(ada, "team", bob, "write")
    assert [bob.post(*write).status_code for write in writes] == [201] * 3
    refused = [
        bob.send("PATCH", "/v1/workspaces/ada/team", {"name": "mine"}),
        bob.send("DELETE", "/v1/workspaces/ada/team?confirm=team"),
        bob.post("/v1/workspaces/ada/team/shares", {"user": "bob"}),
        revoke(bob, "ada/team", ada),
    ]
    assert [response.status_code for response in refused] == [403] * 4


def test_bad_names_are_refused(ada):
    assert ada.ok("/v1/workspaces", {"name": "te\0am"})["name"] == "team"
    for name in ("TEAM", "a/b", " ", "x" * 101, 7):
        assert ada.post("/v1/workspaces", {"name": name}).json()["error"]["param"] == "name"
    for body in ({"user": "nobody"}, {"user": "ada"}, {"user": "\ud83d"}, {}):
        assert ada.post("/v1/workspaces/team/shares", body).json()["error"]["param"] == "user"
    assert revoke(ada, "team", ada).status_code == 400
    assert ada.get("/v1/workspaces/%00/shares").status_code == 404


def test_deleting_a_workspace_takes_its_name_and_forgets_all_in_it(ada, bob, dump):
    ada.save(SECRET, workspace="team")
    ada.ok("/v1/pages", {"title": "Quillon", "content": "Quillon ships in May.", "workspace": "team"})
    start(ada, "Quillon launch", workspace="team", note="Quillon is priced")
    kept = ada.save("The kettle is blue.")
    share(ada, "team", bob)
    assert SECRET in bob.search("quillon codeword")
    error = ada.send("DELETE", "/v1/workspaces/team").json()["error"]
    assert error["code"] == "confirmation_required"
    assert "1 memory, 1 page and 1 thread" in error["message"]
    assert ada.send("DELETE", "/v1/workspaces/team?confirm=team").status_code == 204
    assert "quillon" not in dump()
    assert ada.search("kettle") == [kept["content"]]
    empty = ada.ok("/v1/workspaces", {"name": "empty"})
    assert ada.send("DELETE", f"/v1/workspaces/{empty['id']}").status_code == 204
    assert [each.name for each in Workspace.objects.all()] == ["default"]


@commits
def test_sharing_holds_everywhere_and_revoking_takes_effect_at_once(ada, bob):
    ada.save(SECRET, workspace="team")
    ada.save("My private codeword is marmot.")
    ada.ok("/v1/pages", {"title": "Pricing", "content": SECRET, "workspace": "team"})
    thread = start(ada, "Launch", workspace="team", note=SECRET)

    def seen():
        caller = caller_for(bob)
        return {
            "search": str(bob.search("launch price codeword")),
            "memory_search": run(caller, "memory_search", query="launch price codeword").result.text,
            "kb_search": run(caller, "kb_search", query="launch price codeword").result.text,
            "kb_read": run(caller, "kb_read", title="Pricing").result.text,
            "thread": run(caller, "thread_management", action="show", title="Launch").result.text,
            "context": str(context(bob)),
            "chat": say(bob, "Search the wiki for launch price")["response"],
        }

    share(ada, "team", bob, "write")
    bob.ok("/v1/kos/session", {"focus": thread["id"]})
    assert [way for way, text in seen().items() if "quillon" not in text or "marmot" in text] == []
    under_way = caller_for(bob)
    run(under_way, "kb_read", title="Pricing")
    assert run(under_way, "kb_read", title="Pricing").cached

    assert revoke(ada, "team", bob).status_code == 204
    assert [way for way, text in seen().items() if "quillon" in text] == []
    assert (titles(bob), context(bob)["session"]["focus"]) == ([], "")
    assert "quillon" not in run(under_way, "kb_read", title="Pricing").result.text
    assert run(under_way, "thread_management", action="close", title="Launch").status == "failed"
