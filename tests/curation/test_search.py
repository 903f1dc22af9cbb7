"""The search box of every page: what it finds, where each result leads, and who sees it."""

import re
from html import unescape

import pytest
from django.test import Client

from kos.work.models import Note
from memories.models import Memory

_RESULT = re.compile(r'<a class="result" href="([^"]+)">(.*?)<small>', re.S)


def browser_of(api):
    client = Client()
    client.force_login(api.user)
    return client


def found(api, text, path="/search/results", **query):
    """By group, each result's address and words. What is marked is in brackets."""
    response = browser_of(api).get(path, {"q": text, **query})
    assert response.status_code == 200

    def words(html):
        return unescape(" ".join(re.sub("<.*?>", "", html.replace("<mark>", "[").replace("</mark>", "]")).split()))

    groups = re.findall(r'<section class="results" aria-label="(.*?)">(.*?)</section>', response.text, re.S)
    return {name: [(url, words(html)) for url, html in _RESULT.findall(rows)] for name, rows in groups}


def store(api, title, *texts, **fields):
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    return api.ok("/v1/conversations", {"title": title, "messages": messages, **fields})


def one_of_each(api, **place):
    chat = store(api, "Weekend", "Good morning.", "Morning!", "The fence needs creosote.", "Creosote it is.", **place)
    note = api.save("Two tins of creosote are in the shed.", **place)
    content = "# Beds\n\nTomatoes.\n\n## Wood care\n\nUse **creosote** in May."
    page = api.ok("/v1/pages", {"title": "Garden", "content": content, **place})
    thread = api.ok("/v1/threads", {"title": "Repairs", **place})
    logged = api.ok(f"/v1/threads/{thread['id']}/notes", {"text": "Priced the creosote."})
    plan = api.ok("/v1/plans", {"date": "tomorrow", "items": ["Buy creosote"]})
    return {
        "Chats": f"/c/{chat['id']}#{chat['messages'][2]['id']}",
        "Memories": f"/memory?q={note['id']}",
        "Pages": f"/wiki/{page['id']}#h-wood-care",
        "Threads": f"/threads/{thread['id']}?note={logged['id']}#{logged['id']}",
        "Plan items": f"/today/{plan['date']}#{plan['items'][0]['id']}",
    }


def test_a_word_or_part_of_one_finds_each_kind_at_its_place_and_nonsense_finds_nothing(ada):
    places = one_of_each(ada)
    ada.ok("/v1/pages", {"title": "Blank", "content": ""})
    part = found(ada, "REOSO")
    assert {name: [url for url, _ in rows] for name, rows in part.items()} == {k: [v] for k, v in places.items()}
    assert part["Pages"][0][1] == "Garden Use c[reoso]te in May."
    whole = found(ada, "creosote", "/search")
    assert list(whole) == list(places)
    assert all("[creosote]" in rows[0][1].lower() for rows in whole.values())
    for text in ("", " ", "xqzvwk", "asdfgh jklqw", "%", "_", ".*", "\\", "'); --", "zzqx\0"):
        assert found(ada, text) == {}, text


def test_titles_and_other_forms_of_a_word_are_found_and_meaning_stands_in_for_missing_words(ada):
    chat = store(ada, "Lisbon flights", "Which seats are left?")
    page = ada.ok("/v1/pages", {"title": "Lisbon", "content": "", "aliases": ["Olisipo"]})
    thread = ada.ok("/v1/threads", {"title": "Moving to Lisbon"})
    ada.ok(f"/v1/threads/{thread['id']}/notes", {"text": "Packed the batteries."})
    ada.save_all(["My dog is a greyhound.", "The puppy class is on Monday.", "The boiler was serviced."])
    assert found(ada, "lisb") == {
        "Chats": [(f"/c/{chat['id']}", "[Lisb]on flights")],
        "Pages": [(f"/wiki/{page['id']}", "[Lisb]on")],
        "Threads": [(f"/threads/{thread['id']}", "Moving to [Lisb]on")],
    }
    assert found(ada, "olisipo")["Pages"][0][1] == "Lisbon"
    assert found(ada, "battery")["Threads"][0][1] == "Moving to Lisbon Packed the [batteries]."
    assert [text for _, text in found(ada, "dog")["Memories"]] == ["My [dog] is a greyhound."]
    assert found(ada, "heating repair")["Memories"][0][1] == "The boiler was serviced."


def test_others_find_only_what_is_shared_with_them_while_it_is(ada, bob):
    one_of_each(ada)
    assert found(bob, "creosote") == {}
    shared = one_of_each(ada, workspace="team")
    ada.ok("/v1/workspaces/team/shares", {"user": "bob", "access": "read"})
    del shared["Plan items"]
    shared["Memories"] = shared["Memories"].replace("?q=", "/read/")
    assert "Two tins" in browser_of(bob).get(shared["Memories"]).text
    assert {name: [url for url, _ in rows] for name, rows in found(bob, "reoso").items()} == {
        name: [url] for name, url in shared.items()
    }
    Note.objects.update(private=True)
    assert (len(found(ada, "reoso")["Threads"]), found(bob, "reoso").get("Threads")) == (2, None)
    ada.send("DELETE", "/v1/workspaces/team/shares/bob")
    assert found(bob, "creosote") == {}


def test_a_long_text_opens_at_its_match_and_markup_stays_text(ada):
    diary = f"{'Nothing much happened that day. ' * 200}The <b>key</b> & the quillon. {'It rained. ' * 200}"
    ada.save(diary, metadata={"title": "Daybook"})
    assert found(ada, "aybo")["Memories"][0][1].startswith("D[aybo]ok Nothing much")
    ((url, text),) = found(ada, "uillo <b>")["Memories"]
    assert re.fullmatch(r"Daybook ….{,40}The \[<b>\]key</b> & the q\[uillo\]n\..*…", text)
    assert re.search('<mark id="passage">[^<]*quillon', browser_of(ada).get(url).text)
    assert "<b>" not in browser_of(ada).get("/search", {"q": "<b>"}).text


def test_each_chat_is_listed_once_and_more_lists_the_rest(ada):
    for number in range(6):
        store(ada, f"Talk {number}", "Rhubarb again.", "More rhubarb?")
    ada.save("Rhubarb likes shade.")
    assert len(found(ada, "rhubarb")["Chats"]) == 4
    (more,) = re.findall(r'class="result-more" href="(.*?)"', browser_of(ada).get("/search/results?q=rhubarb").text)
    assert unescape(more) == "/search?q=rhubarb&in=chats"
    assert {name: len(rows) for name, rows in found(ada, "rhubarb", "/search", **{"in": "chats"}).items()} == {
        "Chats": 6
    }


def test_an_old_note_opens_on_its_page_of_the_log(ada):
    thread = ada.ok("/v1/threads", {"title": "Repairs"})
    old = ada.ok(f"/v1/threads/{thread['id']}/notes", {"text": "Priced the creosote."})
    Note.objects.bulk_create(Note(thread_id=Note.objects.get().thread_id, text="Later.") for _ in range(50))
    ((url, _),) = found(ada, "creosote")["Threads"]
    assert f'<li id="{old["id"]}">' in browser_of(ada).get(url).text


@pytest.mark.parametrize(("query", "cause"), [({"q": "a" * 201}, "at most 200"), ({"in": "mail"}, "chats, memories")])
def test_a_bad_search_is_refused_with_its_cause(ada, query, cause):
    response = browser_of(ada).get("/search", query)
    assert (response.status_code, cause in response.text) == (400, True)


def test_a_quoted_reply_follows_its_source_and_shows_no_markup(ada):
    store(ada, "Lakes", "They changed the doorcode to 4407.")
    echo = store(ada, "Asking", "What is it now?", "> ```\n> the doorcode\n> ``` \n[mem_1f]")
    Memory.objects.filter(content__contains="mem_1f").update(indexed=False)
    first, second = found(ada, "orcod")["Chats"]
    assert first[1].startswith("Lakes") and second[0].startswith(f"/c/{echo['id']}")
    assert second[1] == "Asking the do[orcod]e"
