import pytest
from django.db.migrations import Migration

from kos.wiki import linking
from kos.wiki.models import Link
from tests.curation.curating import SCRIPT
from tests.kos.wiki.editing import at, edges, edit, history, pages, read, suggested, titles, write


def test_links_lead_by_title_or_alias_and_wait_for_a_page_that_is_missing(ada):
    tea = write(ada, "Tea", "---\naliases: [Chai]\ntags: [Drink]\n---\n# Brewing\nThree minutes. #hot")
    menu = write(ada, "Menu", "[[chai#Brewing|a cup]], [[TEA]], [[Scones]] and `[[code]]`")
    assert (tea["aliases"], tea["tags"]) == (["Chai"], ["drink", "hot"])
    assert (menu["links"], menu["missing_links"]) == (["Tea", "Scones"], ["Scones"])
    assert write(ada, "Scones")["backlinks"] == read(ada, tea)["backlinks"] == ["Menu"]
    assert edges(ada) == [("Menu", "Scones"), ("Menu", "Tea")]
    assert edges(ada, page=tea["id"]) == [("Menu", "Tea")]
    assert titles(ada, title="chai") == titles(ada, tag="drink") == titles(ada, q="minutes") == ["Tea"]


def test_pages_are_searched_with_memories_but_not_listed_among_them(ada):
    ada.save("The bike needs a new chain.")
    write(ada, "Quillon pricing", "The top tier costs 40 euros a month.")
    best = ada.run("search", query="Quillon")["answer"][0]
    assert best["content"] == "The top tier costs 40 euros a month."
    assert ada.get("/v1/memories").json()["count"] == 1


@pytest.mark.parametrize("title", ["Green tea", "Tea: what/why?", "Tea [old] | #2", "Tea.png", "茶"])
def test_a_rename_keeps_every_kind_of_link_whole(ada, title):
    tea = write(ada, "Tea", "# Tea\nSee [[Tea#Milk]].", aliases=["Chai"])
    menu = write(ada, "Menu", "[[Tea]] [[tea#Milk|with milk]] ![[Tea]] [[Chai]] [a](Tea.md) `[[Tea]]`")
    assert edit(ada, tea, title=title)["content"].startswith(f"# {title}\n")
    write(ada, "Tea")
    after = read(ada, menu)
    assert (after["links"], after["origin"]) == ([title], "rename")
    assert after["content"].endswith("`[[Tea]]`")
    if title == "Green tea":
        links = "[[Green tea]] [[Green tea#Milk|with milk]] ![[Green tea]] [[Chai]] [a](Green%20tea.md)"
        assert after["content"] == f"{links} `[[Tea]]`"
    assert read(ada, tea)["links"] == []


def test_history_shows_what_changed_and_restores_it(ada):
    page = write(ada, "Tea", "Green.\nAt four.")
    edit(ada, page, content="Black.\nAt four.", title="Black tea")
    assert ada.get(at(page, "history", 2)).json()["diff"] == "-Green.\n+Black.\n At four."
    restored = ada.ok(at(page, "history", 1, "restore"), None)
    assert (restored["title"], restored["version"]) == ("Black tea", 3)
    assert history(ada, page) == ["Green.\nAt four.", "Black.\nAt four.", "Green.\nAt four."]
    assert ada.search("green tea") == ["Green.\nAt four."]


def test_restoring_after_a_rename_keeps_the_name_and_the_links(ada):
    tea = write(ada, "Tea", "---\ntitle: Tea\n---\n# Tea\nGreen. [[Tea#Milk]]")
    menu = write(ada, "Menu", "[[Tea]], [[tea#Milk|milky]], [a cup](Tea.md) and [[Scones]]")
    edit(ada, tea, title="Black tea", content="Black.")
    restored = ada.ok(at(tea, "history", 1, "restore"), None)
    assert restored["title"] == "Black tea"
    assert restored["content"].endswith("# Black tea\nGreen. [[Black tea#Milk]]")

    edit(ada, menu, content="Closed.")
    edit(ada, tea, title="Assam")
    write(ada, "Tea", "Another page has taken the name.")
    restored = ada.ok(at(menu, "history", 1, "restore"), None)
    assert restored["content"] == "[[Assam]], [[Assam#Milk|milky]], [a cup](Assam.md) and [[Scones]]"
    assert restored["links"] == ["Assam", "Scones"]


def test_a_title_may_end_like_a_file_name(ada, client):
    index = write(ada, "Index", "[[Report v1.pdf]] ![[photo.png]] [[Draft]]")
    report, draft = write(ada, "Report v1.pdf", "Figures."), write(ada, "Draft")
    edit(ada, draft, title="Report v2.pdf")
    assert read(ada, index)["links"] == ["Report v1.pdf", "Report v2.pdf"]
    Link.objects.all().delete()  # as an earlier release left them
    linking.backfill_file_links(plan=[(Migration("0002_revision_readers", "wiki"), False)])
    assert read(ada, report)["backlinks"] == ["Index"]
    client.force_login(ada.user)
    assert f'href="{report["url"]}"' in client.get(index["url"]).text
    edit(ada, report, title="Final")
    assert read(ada, index)["content"] == "[[Final]] ![[photo.png]] [[Report v2.pdf]]"


def test_the_same_save_twice_is_no_conflict(ada):
    page = write(ada, "Tea", "Green.")
    assert [edit(ada, page, content="Black.", version=1)["version"] for _ in range(2)] == [2, 2]


def test_nothing_is_overwritten_unawares(ada):
    page = write(ada, "Tea", "Green.")
    edit(ada, page, content="Black.", version=1)
    assert ada.send("PATCH", at(page), {"content": "White.", "version": 1}).status_code == 409
    assert ada.post("/v1/pages", {"title": "TEA"}).status_code == 409
    assert ada.send("PATCH", at(write(ada, "Coffee")), {"title": "Tea"}).status_code == 409
    assert read(ada, page)["content"] == "Black."


def test_mentions_and_related_pages_are_suggested_and_can_be_linked(ada):
    compost = write(ada, "Compost", "Turn the compost heap of kitchen scraps weekly. Feed it to the tomato beds.")
    beds = write(ada, "Tomato beds", "South wall.")
    write(ada, "Chores", "Empty the compost.")
    write(ada, "Worm bin", "Worms turn kitchen scraps into rich soil, faster than a heap.")
    write(ada, "Taxes", "File the return by April.")
    assert suggested(ada, compost) == [
        ("mention", "Compost", "Tomato beds"),
        ("mentioned_by", "Chores", "Compost"),
        ("similar", "Compost", "Worm bin"),
    ]
    assert ada.ok(at(compost, "links"), {"target": beds["id"]})["content"].endswith("[[Tomato beds|tomato beds]].")
    assert ("mention", "Compost", "Tomato beds") not in suggested(ada, compost)


def test_nul_and_half_an_emoji_are_cleaned_or_refused(ada, client):
    odd = "a\0b\ud83d"
    text = f'---\ntitle: "x\\0\\ud83d"\naliases: ["\\0", "\\ud83d"]\n---\n[[{odd}]] [a](%00%ed%a0%bd.md) #{odd}'
    page = write(ada, odd, text, aliases=[odd], tags=[odd])
    assert page["title"] == "ab\ufffd"
    bodies = [{"title": "\0"}, {"title": "x" * 201}, {"title": 5, "content": []}, {"title": "x", "aliases": [[]]}, []]
    assert {ada.post("/v1/pages", body).status_code for body in bodies} == {400}
    client.force_login(ada.user)
    queries = [f"{name}=%00%ed%a0%bd" for name in ("q", "tag", "title", "workspace", "page", "version")]
    tabs = [page["url"] + tab for tab in ("", "/edit", "/history", "/graph", "/suggestions")]
    paths = ["/wiki", "/wiki/new", "/wiki/titles", "/wiki/graph", "/v1/pages", "/v1/pages/graph", "/v1/pages/export"]
    statuses = {client.get(f"{path}?{query}").status_code for path in paths + tabs[2:3] for query in queries}
    assert statuses <= {200, 400, 404}
    assert {client.get(path).status_code for path in tabs} == {200}
    missing = ["/v1/pages/%00", "/wiki/page_" + "z" * 30, at(page, "history", 10**30)]
    assert {client.get(path).status_code for path in missing} == {404}
    assert client.post("/wiki/new", {"title": "a\0"}).status_code == 400
    assert client.post("/wiki/preview", {"content": "\0[[\0]]", "workspace": "\0"}).status_code == 200


def test_markup_stays_text_on_every_page_and_in_the_admin(api_for, client):
    sam = api_for("sam", is_staff=True)
    client.force_login(sam.user)
    text = f"{SCRIPT}\n\n![x](https://remote.example/x.png) [y](javascript:alert(1)) [[a|{SCRIPT}]] ![[Other]]"
    page, other = write(sam, SCRIPT, "x", aliases=[SCRIPT], tags=[SCRIPT]), write(sam, "Other", SCRIPT)
    edit(sam, page, content=text)
    admin = "/admin/wiki/page/"
    row = f"{admin}{int(page['id'].removeprefix('page_'), 36)}/"
    tabs = [page["url"] + tab for tab in ("", "/edit", "/history", "/graph")]
    for path in [*tabs, other["url"], "/wiki", "/wiki?q=alert", admin, f"{row}change/", f"{row}delete/"]:
        html = client.get(path).text
        assert "&lt;script&gt;alert" in html, path
        assert not any(
            each in html for each in ("<script>alert", "<img src=//", 'src="https://remote', '="javascript:')
        )


def test_a_page_shows_headings_embeds_and_tasks(ada, client):
    tea = write(ada, "Tea", "## Milk\nAfter the tea.\n\n## Sugar\nNever.")
    menu = write(ada, "Menu", "![[Tea#Milk]]\n\n- [x] [[Scones]]\n\n![[Menu]]")
    client.force_login(ada.user)
    html = client.get(menu["url"]).text
    assert f'href="{tea["url"]}#h-milk"' in html
    assert 'id="h-milk"' in client.get(tea["url"]).text
    assert "After the tea." in html
    assert "Never." not in html
    assert "☑" in html
    assert "/wiki/new?title=Scones" in html


def test_a_memory_of_the_type_page_is_a_page(ada):
    menu = write(ada, "Menu", "[[Tea]]")
    memory = ada.save("# Tea\nGreen.", type="page")
    assert memory["metadata"] == {"title": "Tea", "url": pages(ada, title="Tea")[0]["url"]}
    assert edges(ada) == [("Menu", "Tea")]
    assert ada.send("PATCH", f"/v1/memories/{memory['id']}", {"type": "note"}).status_code == 200
    assert (titles(ada), read(ada, menu)["missing_links"]) == (["Menu"], ["Tea"])


def test_a_citation_links_to_its_memory_if_the_reader_may_read_that(ada, bob, client):
    note, theirs, tea = ada.save("Nine a month.")["id"], bob.save("Ten.")["id"], write(ada, "Tea")
    source = tea["memory"]
    text = f"Nine [{note}, {source}], ten [{theirs}]. `[{note}]` [see [{note}]](https://example.org)"
    client.force_login(ada.user)
    shown = client.get(write(ada, "Pricing", text)["url"]).text.replace(' rel="noopener noreferrer"', "")
    assert f'[<a href="/memory?q={note}">{note}</a>, <a href="{tea["url"]}">{source}</a>], ten [{theirs}].' in shown
    assert f'<code>[{note}]</code> <a href="https://example.org">see [{note}]</a>' in shown
    assert "Nine a month." in client.get(f"/memory?q={note}").text


def test_a_page_that_says_next_to_nothing_is_near_no_other(ada):
    stubs = [write(ada, *each) for each in [("Ideas", ""), ("Todo", "x"), ("Notes", "tbd"), ("Mum", "Birthday 3 June")]]
    worms = write(ada, "Worm bin", "Worms turn kitchen scraps into rich soil, faster than a heap.")
    assert [suggested(ada, page) for page in (*stubs, worms)] == [[]] * 5
