"""The search boxes of My memory and the wiki."""

NOTES = ["The car needs new tyres.", "My passports are in the safe.", "ugh", "Ask Nkechi about the rota."]
NONSENSE = ["asdfgh jkl", "xqzvw", "flibber gronkle", "9812371", ";;;"]


def test_nonsense_finds_no_memory_but_other_words_and_slips_do(me, client):
    me.save_all(NOTES)
    for text in NONSENSE:
        assert "Nothing matches" in client.get("/memory", {"q": text}).text, text
    for text, wanted in {"automobile": NOTES[0], "passprts": NOTES[1], "nkechi": NOTES[3]}.items():
        assert client.get("/memory", {"q": text}).context["memories"][0].content == wanted, text


def test_nonsense_finds_no_page_and_an_empty_page_is_found_only_by_name(me, client):
    me.ok("/v1/pages", {"title": "Garage", "content": NOTES[0]})
    me.ok("/v1/pages", {"title": "Todo", "content": ""})
    for text in NONSENSE:
        assert "No page matches" in client.get("/wiki", {"q": text}).text, text
    for text, wanted in {"automobile": "Garage", "todo": "Todo"}.items():
        assert [row[0].title for row in client.get("/wiki", {"q": text}).context["rows"]] == [wanted], text
