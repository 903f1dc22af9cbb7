from kos.wiki.tools.read import as_hits
from memories.retrieval.pipeline import Hit
from tests.chat.talking import commits, model  # noqa: F401
from tests.curation.curating import row
from tests.kos.tools.calling import caller_for, confirm, run
from tests.kos.wiki.editing import edit, history, pages, share, titles, write

pytestmark = commits


def said(api, name, **arguments):
    return run(caller_for(api), name, **arguments).result.text


def test_the_reading_tools_find_read_list_and_connect_pages(ada):
    note = ada.save("Students get half off the pricing.")
    page = write(ada, "Pricing", "## Tiers\nQuillon costs 40 euros.\n\n## Risks\nChurn. [[Launch]] [[Rivals]] #money")
    write(ada, "Launch", "In May, see [[Pricing]].")
    found = run(caller_for(ada), "kb_search", query="pricing").result
    assert {page["memory"], note["id"]} <= {hit.memory.public_id for hit in found.sources}
    section = said(ada, "kb_read", title="[[pricing]]", heading="Tiers")
    assert "Quillon" in section
    assert "Churn" not in section
    assert "Tiers; Risks" in said(ada, "kb_read", title="Pricing", heading="Costs")
    assert "Did you mean “Pricing”?" in said(ada, "kb_read", title="Pricng")
    assert said(ada, "kb_list", tag="money") == f"1 page:\n\n- [Pricing]({page['url']})"
    connections = said(ada, "kb_cross_reference", title="Pricing")
    assert all(part in connections for part in ("Links to: [Launch]", "Linked from: [Launch]", "yet: Rivals"))
    assert "nothing" in said(ada, "kb_search", query="blood type")
    quoted = run(caller_for(ada), "kb_synthesize", query="What does Quillon cost?").result
    assert quoted.degraded
    assert "40 euros" in quoted.text


def test_a_synthesis_cites_only_what_the_model_was_given(ada, model):  # noqa: F811
    page = write(ada, "Pricing", "Quillon costs 40 euros.")
    model.says(f"It is 40 euros [{page['memory']}] [mem_zzzz].")
    text = said(ada, "kb_synthesize", query="What does Quillon cost?")
    assert text.startswith(f"It is 40 euros [{page['memory']}].\n\nSources: [Pricing]")


def test_writing_creates_and_appends_at_once_but_overwrites_only_when_confirmed(ada):
    caller = caller_for(ada)
    write(ada, "Menu")
    created = run(caller, "kb_write", title="Tea\0", content="Green \ud83d. [[Menu]]").result
    assert [(each.kind, each.title) for each in created.changes] == [("page", "Tea"), ("link", "Tea → Menu")]
    assert run(caller, "kb_write", title="tea", content="Hot.", mode="append").status == "done"
    (page,) = pages(ada, title="Tea")
    stale, waiting = (run(caller, "kb_write", title="Tea", content="Black.", mode=m) for m in ("create", "replace"))
    assert (stale.status, waiting.status) == ("waiting", "waiting")
    assert history(ada, page)[0].endswith("Hot.")
    assert confirm(caller, waiting.id)[0].status == "done"
    edit(ada, page, content="White.")
    assert confirm(caller, stale.id)[0].status == "failed"
    assert history(ada, page)[:2] == ["White.", "Black."]
    assert "White." in said(ada, "kb_read", title="Tea")


def test_the_tools_hold_to_sharing(ada, bob):
    write(ada, "Launch", "Quillon opens in May.", workspace="team")
    grant = share(ada, "team", bob)
    calls = {"kb_read": {"title": "Launch"}, "kb_search": {"query": "Quillon"}, "kb_list": {}}
    calls |= {"kb_cross_reference": {"title": "Launch"}, "kb_synthesize": {"query": "When does Quillon open?"}}
    assert all("[Launch]" in said(bob, name, **arguments) for name, arguments in calls.items())
    for fields in ({"mode": "append"}, {"mode": "replace"}, {"title": "New", "workspace": "ada/team"}):
        assert run(caller_for(bob), "kb_write", **{"title": "Launch", "content": "No."} | fields).status == "failed"
    grant.delete()
    assert not any("[Launch]" in said(bob, name, **arguments) for name, arguments in calls.items())
    assert [page["version"] for page in pages(ada)] == [1]


def test_a_models_page_names_its_sources_goes_with_them_and_is_not_shared_unasked(ada, bob):
    note = ada.save("Locker word is plumtree")
    gym = write(ada, "Gym", "Opening hours are seven until ten, lockers downstairs.")
    write(ada, "Rota", workspace="team")
    share(ada, "team", bob)
    in_view = [Hit(row(note), note["content"]), *as_hits([row({"id": gym["memory"]}).page])]
    caller = caller_for(ada, by_model=True, in_view=in_view)
    draft = {"title": "Guide", "content": "Say plumtree at the lockers downstairs. Opening hours: seven until ten."}
    assert run(caller, "kb_write", **draft, workspace="team").status == "waiting"
    assert run(caller, "kb_write", **draft).status == "done"
    assert pages(ada, title="Guide")[0]["links"] == ["Gym"]
    ada.send("DELETE", f"/v1/memories/{note['id']}")
    assert titles(ada) == ["Gym", "Rota"]
