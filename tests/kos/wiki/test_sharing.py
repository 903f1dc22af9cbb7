import pytest

from tests.kos.wiki.editing import at, edges, edit, pages, read, share, suggested, titles, write
from tests.transfer.importing import imported, zipped


@pytest.fixture
def plan(ada):
    """A page of the workspace `team`, linked both ways with a private one."""
    write(ada, "Salaries", "Quillon pays for the [[Launch plan]], a budget for the launch.", aliases=["Pay"])
    return edit(ada, write(ada, "Launch plan", workspace="team"), content="A budget for the launch. [[Pay]] ![[Pay]]")


def test_a_guest_sees_nothing_of_the_owners_other_pages(ada, bob, plan, client):
    share(ada, "team", bob)
    seen = read(bob, plan)
    assert (seen["workspace"], seen["links"], seen["backlinks"]) == ("ada/team", ["Pay"], [])
    assert (titles(bob), edges(bob), suggested(bob, plan)) == (["Launch plan"], [], [])
    client.force_login(bob.user)
    paths = [plan["url"], "/wiki", "/wiki?q=budget", "/wiki/titles?q=a"]
    html = "".join(client.get(path).text for path in paths) + client.post("/wiki/preview", {"content": "![[Pay]]"}).text
    assert "Salaries" not in html
    assert "Quillon" not in html
    assert read(ada, plan)["links"] == read(ada, plan)["backlinks"] == ["Salaries"]


def test_a_member_who_may_only_read_cannot_write(ada, bob, plan, client):
    share(ada, "team", bob)
    edit(ada, plan, share_history=True)
    client.force_login(bob.user)
    refused = [
        bob.send("PATCH", at(plan), {"content": "Mine."}),
        bob.send("PATCH", at(plan), {"workspace": "mine"}),
        bob.send("PATCH", at(own := write(bob, "Own")), {"workspace": "ada/team"}),
        bob.send("PATCH", at(plan), {"share_history": True}),
        bob.send("DELETE", at(plan)),
        bob.send("DELETE", at(plan, "history", 1)),
        bob.post(at(plan, "history", 1, "restore")),
        bob.post(at(plan, "links"), {"target": own["id"]}),
        bob.post("/v1/pages", {"title": "New", "workspace": "ada/team"}),
        client.post(f"{plan['url']}/edit", {"title": "Mine"}),
    ]
    assert {response.status_code for response in refused} == {403}
    assert read(ada, plan) == plan


def test_sharing_and_revoking_take_effect_at_once(ada, bob, plan):
    own = write(bob, "Notes", "On the [[Launch plan]].")
    grant = share(ada, "team", bob, can_write=True)
    assert edges(bob) == [("Notes", "Launch plan")]
    assert edit(bob, plan, content="The launch is in May.")["editor"] == "bob"
    assert read(ada, plan)["backlinks"] == ["Salaries"]
    grant.delete()
    assert (titles(bob), edges(bob), read(bob, own)["missing_links"]) == (["Notes"], [], ["Launch plan"])
    assert {bob.get(at(plan, *end)).status_code for end in ([], ["history"], ["suggestions"])} == {404}
    assert "The launch is in May." not in bob.search("launch")


def test_a_rename_keeps_links_whole_where_it_may_not_rewrite_them(ada, bob, plan):
    share(ada, "team", bob)
    own = write(bob, "Notes", "On the [[Launch plan]].")
    edit(ada, plan, title="Roadmap", content="[[Salaries]]")
    assert (read(bob, own)["content"], read(bob, own)["links"]) == ("On the [[Launch plan]].", ["Roadmap"])
    edit(ada, pages(ada, title="Salaries")[0], title="Layoffs")
    assert (read(bob, plan)["content"], read(bob, plan)["links"]) == ("[[Salaries]]", ["Salaries"])
    assert read(ada, plan)["links"] == ["Layoffs"]


def test_a_restored_link_to_a_renamed_private_page_does_not_give_its_new_title(ada, bob, plan):
    share(ada, "team", bob)
    edit(ada, plan, content="[[Salaries]]")
    edit(ada, plan, content="Nothing.")
    edit(ada, pages(ada, title="Salaries")[0], title="Layoffs")
    restored = ada.ok(at(plan, "history", 3, "restore"), None)
    assert (restored["content"], restored["links"]) == ("[[Salaries]]", ["Layoffs"])


def test_an_import_of_a_guests_own_leaves_shared_pages_alone(ada, bob):
    imported(ada, zipped({"index.md": "Ours. [[a]]"}), "team.zip", workspace="team")
    share(ada, "team", bob, can_write=True)
    assert imported(bob, zipped({"index.md": "Mine. [[a]]"}), "own.zip")["pages"] == 1
    assert [page["content"] for page in pages(ada)] == ["Ours. [[a]]"]
