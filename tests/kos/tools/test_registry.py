from datetime import timedelta
from threading import Event

import pytest
from django.utils import timezone

from accounts.models import Share, Workspace
from kos.tools import encoder, ranking, seed, usage
from kos.tools.models import Domain, McpServer, Tool, ToolCall
from kos.tools.registry import BUILT_IN
from memories.ids import memory_id
from tests.kos.tools.calling import asking, caller_for, mcp_tool, names


def scores(api, message):
    return {tool["name"]: tool["score"] for tool in api.get("/v1/tools", q=message).json()["results"]}


def test_each_view_leaves_out_what_it_should(ada):
    Tool.objects.filter(name="kb_list").update(enabled=False)
    seed.install()
    everything = set(names(ada))
    assert everything == set(BUILT_IN)
    assert everything - set(names(ada, view="classification")) == {"kb_list"}
    assert everything - set(names(ada, view="execution")) == {"kb_list", "web_search", "image_generate", "image_edit"}
    assert everything - set(names(ada, domain="consciousness")) == {"image_generate", "image_edit"}
    assert names(ada, service="images", available="false") == ["image_generate", "image_edit"]
    assert "RECOLLECT_IMAGE_URL" in ada.get("/v1/tools/image_edit").json()["reason"]
    for query in ({"view": "some"}, {"domain": "cooking"}, {"colour": "red"}, {"max_latency_ms": "1e999"}):
        assert ada.get("/v1/tools", **query).status_code == 400


def test_the_context_follows_the_session_and_the_right_to_write(ada, bob):
    ada.send("PATCH", "/v1/kos/session", {"domain": "consciousness", "focus": "tidying up my to-do list"})
    offered = names(ada, view="context")
    assert offered[0] == "daily_plan" and "image_generate" not in offered
    assert "image_generate" in names(bob, view="context")

    ada.save("Hello", workspace="house")
    share = Share.objects.create(workspace=Workspace.objects.get(name="house"), user=bob.user)
    offered = names(bob, view="context", workspace="ada/house")
    assert "kb_read" in offered and "kb_write" not in offered
    share.delete()
    assert bob.get("/v1/tools", view="context", workspace="ada/house").status_code == 404


def test_a_servers_tools_are_for_its_users_and_only_while_it_is_healthy_and_fast(ada, bob):
    server = McpServer.objects.create(name="files", command="unused")
    server.users.add(ada.user)
    tool = mcp_tool(server=server)
    assert tool.name in names(ada, view="execution", max_latency_ms=100)
    assert tool.name not in names(bob) and bob.get(f"/v1/tools/{tool.name}").status_code == 404

    def called(**fields):
        ToolCall.objects.bulk_create(ToolCall(tool=tool, name=tool.name, user=ada.user, **fields) for _ in range(3))

    called(status="done", latency_ms=900, created_at=timezone.now() - timedelta(hours=1))
    assert tool.name not in names(ada, max_latency_ms=100) and tool.name in names(ada, max_latency_ms=1000)
    called(status="failed", timed_out=True, latency_ms=30_000)
    assert tool.name not in names(ada, view="execution")
    ToolCall.objects.update(created_at=timezone.now() - timedelta(minutes=11))
    assert tool.name in names(ada, view="execution")
    McpServer.objects.update(healthy=False)
    assert "not answering" in ada.get(f"/v1/tools/{tool.name}").json()["reason"]


def test_a_model_sees_a_handful_with_a_tool_for_each_step(ada):
    server = mcp_tool("rail_times", "Look up train departures between two stations.").server
    for number in range(30):
        mcp_tool(f"stock_{number}", f"Count the crates in warehouse {number}.", server)
    message = "Search my notes on Ghent, find out when trains leave for there, and put the trip on tomorrow's plan"
    offered = [entry.name for entry in ranking.select_tools(caller_for(ada), message)]
    assert len(offered) == 8 and {"kb_search", "rail_times", "daily_plan"} <= set(offered[:4])
    assert max(scores(ada, "What is the square root of two?").values()) < ranking.MIN_FIT_SCORE


def test_what_ranking_learns_is_one_users_and_goes_with_the_message(ada, bob):
    mcp_tool("home_switch", "Set the state of an entity.")
    message = "Dim the bedroom lamp"
    before = scores(ada, message)
    callers = [asking(ada, text) for text in ("Turn the kitchen lights off", "Make the hall lamp brighter")]
    for caller in callers:
        usage.learn(user=ada.user, served=[("home_switch", caller.query)], question=caller.question)
    after = scores(ada, message)
    assert next(iter(after)) == "home_switch" and after["home_switch"] > before["home_switch"] + 0.1
    assert scores(bob, message) == before
    for caller in callers:
        ada.send("DELETE", f"/v1/memories/{memory_id(caller.question)}")
    assert scores(ada, message) == before


def test_a_server_that_lacks_the_tools_encoder_ranks_with_the_memories_one_and_downloads_nothing(
    ada, settings, monkeypatch
):
    settings.RECOLLECT_TOOL_ENCODER = "nobody/absent"
    monkeypatch.setattr(encoder, "_is_serving", Event())
    monkeypatch.setattr(encoder, "ensure_model", lambda *_: pytest.fail("It tried to download."))
    encoder.warm_up()
    assert names(ada, q="Paint me a picture of a harbour")[0] == "image_generate"


def test_only_those_with_the_permission_edit_domains(ada, api_for):
    owner = api_for("olive", is_superuser=True)
    cooking = {"name": "Cooking", "description": "Recipes.", "prompt": "You cook.", "own_tools": ["image_edit"]}
    assert ada.post("/v1/domains", cooking).status_code == 403
    made = owner.ok("/v1/domains", cooking)
    assert {"image_edit", "kb_read"} <= set(made["tools"]) and "web_search" not in made["tools"]
    assert ada.get("/v1/domains/cooking").json() == made
    for fault in ({}, {"name": "two words"}, {"name": "new", "own_tools": ["nothing"]}, {"name": "new", "prompt": ""}):
        assert owner.post("/v1/domains", cooking | fault).status_code == 400

    assert ada.send("PATCH", "/v1/domains/business", {"enabled": False}).status_code == 403
    assert owner.send("PATCH", "/v1/domains/business", {"enabled": False, "prompt": "Be brief."}).status_code == 200
    assert owner.send("PATCH", "/v1/domains/business", {"name": "trade"}).status_code == 400
    assert owner.send("DELETE", "/v1/domains/business").status_code == 400
    assert owner.send("DELETE", "/v1/domains/cooking").status_code == 204
    seed.install()
    listed = [domain["name"] for domain in ada.get("/v1/domains").json()["results"]]
    assert listed == ["technical", "consciousness", "creative"]
    assert Domain.objects.get(name="business").prompt == "Be brief."
