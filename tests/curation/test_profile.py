"""“About me” and `GET /v1/profile`: facts, people and lists, and their edits."""

from datetime import timedelta

from django.test import Client
from django.utils import timezone

from accounts.access import scope_of
from accounts.keys import create_key
from accounts.models import Share
from memories import changes
from memories.profile.selectors import profile_of
from tests.chat.talking import commits, say
from tests.curation.curating import chat_of, row
from tests.transfer.importing import exported, imported

TWO_FACTS = "I live in Northby. I'm allergic to peanuts."


def profile(api, **query):
    response = api.get("/v1/profile", **query)
    assert response.status_code == 200, response.text
    return response.json()


def facts(api, **query):
    return sorted(fact["text"] for fact in profile(api, **query)["facts"])


def fact(api, word):
    (found,) = (each for each in profile(api)["facts"] if word in each["text"])
    return found


def people(api):
    return {
        (each["name"], each["relation"]): [fact["text"] for fact in each["facts"]] for each in profile(api)["people"]
    }


def lists(api):
    return {each["name"]: [item["text"] for item in each["items"]] for each in profile(api)["lists"]}


def tell(api, *texts):
    """Each in a chat of its own."""
    for text in texts:
        chat_of(api, text)


def do(client, thing, deed, place="facts", **fields):
    response = client.post(f"/memory/{place}/{thing['id']}", {"do": deed, **fields})
    assert response.status_code in (200, 302), response.text
    return response


def in_prompts(api):
    return [each.text for each in profile_of(scope_of(api.user), anchors_only=True)]


def test_a_fact_has_its_time_sources_and_history(me, client):
    old = me.save("I live in Northby.", timestamp="2024-03-01T10:00:00Z")
    new = me.save("I live in Southby.", timestamp="2025-03-01T10:00:00Z")
    again = me.save("i live in southby", timestamp="2025-06-01T10:00:00Z")
    changes.supersede(scope=scope_of(me.user), older=row(old), newer=row(new))
    me.save_all(["I love spicy food.", "The boiler was serviced.", "My wifi password is plumtree42."])
    assert facts(me) == ["I love spicy food.", "i live in southby"]
    home = fact(me, "southby")
    assert (home["kind"], home["since"], home["sources"]) == ("attribute", new["timestamp"], [again["id"], new["id"]])
    assert [each["text"] for each in home["history"]] == ["I live in Northby."]
    assert "Tastes:\n- I love spicy food." in profile(me)["text"] and "Northby" not in profile(me)["text"]
    page = client.get("/memory/about-me").text
    assert all(words in page for words in ("Since 1 Mar 2025", f"?q={new['id']}", "I live in Northby."))


def test_it_keeps_to_the_workspaces_that_the_request_may_read(ada, bob):
    ada.save("I'm allergic to peanuts.")
    ada.save("I work as a potter.", workspace="studio")
    team = row(ada.save("I live in Northby.", workspace="team")).workspace
    Share.objects.create(workspace=team, user=bob.user, can_write=True)
    bob.save_all(["I love spicy food.", "My sister Jo is vegan."], workspace="ada/team")
    assert (len(facts(ada)), people(ada)) == (3, {})
    assert facts(ada, workspace="studio") == ["I work as a potter.", "I'm allergic to peanuts."]
    assert facts(ada, workspace="team") == ["I live in Northby."]
    assert facts(bob) == facts(bob, workspace="ada/team") == []
    key = create_key(user=ada.user, name="studio", workspace="studio")[1]
    bound = Client(headers={"Authorization": f"Bearer {key}"}).get("/v1/profile").json()
    assert [each["text"] for each in bound["facts"]] == ["I work as a potter."]
    assert [ada.get("/v1/profile", **query).status_code for query in ({"workspace": "bob/x"}, {"a": 1})] == [404, 400]


def test_a_correction_changes_one_clause_and_keeps_a_version(me, client):
    note = me.save(TWO_FACTS)
    do(client, fact(me, "peanuts"), "edit", content="I'm allergic to walnuts.")
    assert row(note).content == "I live in Northby. I'm allergic to walnuts."
    assert [each["text"] for each in fact(me, "walnuts")["history"]] == ["I'm allergic to peanuts."]
    assert fact(me, "Northby")["history"] == []
    do(client, fact(me, "Northby"), "edit", content="What time is it?")
    assert fact(me, "What time")["pinned"]


@commits
def test_a_move_takes_the_place_of_a_home_and_outlasts_a_correction_of_the_job(me, client):
    home, job = "we moved to york last week", "work as a sonographer at York Hospital"
    tell(me, "hey im ada, i live in leeds and work as a radiographer at st james", home)
    before = fact(me, "york last")
    assert (before["topic"], [each["text"] for each in before["history"]]) == ("home", ["i live in leeds"])
    do(client, fact(me, "radiographer"), "edit", content=job)
    assert facts(me) == sorted(in_prompts(me)) == ["hey im ada", home, job]
    after = fact(me, "york last")
    assert (after["since"], after["history"][0]) == (before["since"], before["history"][0])


def test_a_request_is_no_taste(me):
    tell(me, "explain the Roman empire to me", "I love spicy food.")
    assert facts(me) == [each.text for each in profile_of(scope_of(me.user))] == ["I love spicy food."]


def test_whoever_takes_over_a_role_is_one_person(me):
    tell(me, "my dentist is dr patel", "switched dentists, its dr wong now", "changed my vet to Dr Amin")
    assert set(people(me)) == {("Dr Wong", "dentist"), ("Dr Amin", "vet")}


def test_an_ended_fact_and_one_taken_out_leave_the_prompt_and_can_come_back(me, client):
    me.save(f"{TWO_FACTS} I work as a potter.")
    do(client, fact(me, "Northby"), "end")
    do(client, fact(me, "potter"), "take-out")
    do(client, fact(me, "peanuts"), "edit", content="I'm allergic to all nuts.")
    assert facts(me) == in_prompts(me) == ["I'm allergic to all nuts."]
    page = client.get("/memory/about-me").context
    do(client, {"id": page["ended"][0].public_id}, "undo-end")
    do(client, {"id": page["taken_out"][0].id}, "put-back")
    assert len(facts(me)) == len(in_prompts(me)) == 3


def test_forgetting_a_fact_asks_first_and_spares_the_rest_of_its_message(me, client, dump):
    tell(me, TWO_FACTS)
    preview = do(client, fact(me, "peanuts"), "forget").context["preview"]
    assert len(facts(me)) == 2
    client.post("/memory/forget", {"token": preview.token})
    assert facts(me) == ["I live in Northby."] and "peanut" not in dump()


def test_people_are_told_apart_by_their_relations(me, client):
    tell(me, "my sister nora is vegan", "my dentist is nora, shes very gentle", "nora has two cats")
    tell(me, "my mum is diabetic", "My mother Ruth lives in Leeds.", "mums birthday is in june")
    client.post("/memory/people", {"name": "Piet", "relation": "climbing partner", "content": "Afraid of dogs."})
    client.post("/memory/people", {"name": "Nora", "relation": "sister", "content": "Plays the cello."})
    found = people(me)
    assert found["Nora", "sister"] == ["Plays the cello.", "my sister nora is vegan"]
    assert "vegan" not in str(found["Nora", "dentist"]) and found["Nora", None] == ["nora has two cats"]
    assert [len(said) for (name, _), said in found.items() if name == "Ruth"] == [3]
    assert (found["Piet", "climbing partner"], len(found)) == (["Afraid of dogs."], 5)
    do(client, fact(me, "cello"), "end")
    do(client, fact(me, "dogs"), "take-out")
    assert len(people(me)) == 4 and "cello" not in profile(me)["text"]


def test_lists_follow_what_is_added_and_done(me):
    chat_of(me, "put milk, oat milk and bin bags on my grocery list", "Noted.", "and some stamps")
    tell(me, "Packing list:\n- passport\n- sun cream\n\nThanks!", "I need to call the bank.", "I need to call the vet.")
    tell(me, "got the milk, cross it off and add eggs to the shopping list", "I already called the bank.")
    tell(me, "how do i add a node to the linked list", "give me a list of fruits", "they put me on the waiting list")
    me.save("I need to renew my library card.", timestamp=(timezone.now() - timedelta(days=90)).isoformat())
    assert lists(me) == {
        "shopping": ["oat milk", "bin bags", "some stamps", "eggs"],
        "packing": ["passport", "sun cream"],
        "to-do": ["call the vet"],
    }


@commits
def test_edits_are_exported_and_hold_when_the_statements_are_read_again(me, bob, client):
    tell(me, f"{TWO_FACTS} I work as a potter.", "add rice and lentils to my shopping list")
    do(client, fact(me, "Northby"), "end")
    do(client, fact(me, "potter"), "take-out")
    for item in ("soap", "tea"):
        client.post("/memory/lists", {"name": "Groceries", "content": item})
    rice, lentils, *_ = profile(me)["lists"][0]["items"]
    do(client, lentils, "edit", "lists", content="red lentils")
    do(client, rice, "tick", "lists")
    imported(bob, exported(me), embed=True)
    for api in (me, bob):
        assert (facts(api), lists(api)) == (["I'm allergic to peanuts."], {"shopping": ["red lentils", "soap", "tea"]})


@commits
def test_chat_keeps_a_list_with_no_model_and_leaves_the_plan_its_commands(ada):
    added = say(ada, "add milk and eggs to my shopping list")
    assert added["response"] == "Added to your shopping list: “milk”, “eggs”."
    assert "plan" in say(ada, "Add call the bank to my to-do list")["response"]
    assert say(ada, "cross off the eggs")["response"] == "Crossed 1 item off your shopping list."
    assert lists(ada) == {"shopping": ["milk"]}
