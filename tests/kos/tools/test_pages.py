from curation.models import AuditEntry
from kos.tools.models import Domain, Tool, ToolCall
from tests.kos.tools.calling import mcp_tool, names

SCRIPT = "<script>alert(1)</script>"


def called(api, query):
    tool = Tool.objects.get(name="kb_search")
    return ToolCall.objects.create(tool=tool, name=tool.name, user=api.user, status="done", arguments={"query": query})


def test_the_page_shows_how_to_set_tools_up_and_only_the_users_own_calls_as_text(ada, bob, client):
    assert client.get("/tools").status_code == 302
    client.force_login(ada.user)
    Tool.objects.filter(pk=mcp_tool(description=SCRIPT).pk).update(parameters={"properties": {"a": 1}, "required": 2})
    called(ada, SCRIPT)
    called(bob, "medlar")
    page = client.get("/tools", {"q": "draw me a fox\0"}).text
    assert page.count("RECOLLECT_SEARXNG_URL") == 1 and "medlar" not in page
    assert SCRIPT not in page and "&lt;script&gt;" in page
    assert "image_generate" in page.partition("Best for that")[2].partition("</section>")[0]
    assert "None yet" in client.post("/tools", follow=True).text
    assert ToolCall.objects.get().user == bob.user


def test_the_operator_switches_tools_and_edits_domains_in_the_admin(ada, api_for, client):
    client.force_login(api_for("olive", is_staff=True, is_superuser=True).user)
    outside, built_in = mcp_tool(), Tool.objects.get(name="memory_forget")
    assert "Web search is not set up" in client.get("/admin/tools/tool/", {"domain": "technical"}).text
    client.post("/admin/tools/tool/", {"action": "switch_off", "_selected_action": [outside.pk, built_in.pk]})
    assert not {outside.name, built_in.name} & set(names(ada, view="classification"))
    for tool in (outside, built_in):
        assert client.get(f"/admin/tools/tool/{tool.pk}/change/").status_code == 200
        client.post(f"/admin/tools/tool/{tool.pk}/change/", {"enabled": "on"})
    may_ask = [ada.get(f"/v1/tools/{tool.name}").json()["may_ask"] for tool in (outside, built_in)]
    assert may_ask == [False, True] and not Tool.objects.filter(enabled=False)

    fields = {"name": "files", "enabled": "on", "description": "Files.", "prompt": "File it.", "tools": [outside.pk]}
    client.post("/admin/tools/domain/add/", fields)
    assert outside.name in names(ada, domain="files") and outside.name not in names(ada, domain="business")
    client.post(f"/admin/tools/domain/{Domain.objects.get(name='business').pk}/delete/", {"post": "yes"})
    assert "business" in client.get("/admin/tools/domain/").text


def test_staff_see_others_calls_only_with_the_permission_and_it_is_logged(ada, api_for, client):
    row, staff = called(ada, "medlar"), api_for("sam", is_staff=True)
    client.force_login(staff.user)
    assert "medlar" not in client.get("/admin/tools/toolcall/").text
    assert "medlar" not in client.get(f"/admin/tools/toolcall/{row.pk}/change/", follow=True).text
    assert client.get("/admin/tools/tool/").status_code == 403

    client.force_login(api_for("olive", is_staff=True, is_superuser=True).user)
    assert "medlar" in client.get("/admin/tools/toolcall/", {"name": "kb_search"}).text
    assert "medlar" in client.get(f"/admin/tools/toolcall/{row.pk}/change/").text
    assert [entry.ids for entry in AuditEntry.objects.all()] == [[row.public_id]] * 2
