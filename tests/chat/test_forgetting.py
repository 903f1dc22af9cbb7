"""Forgetting in chat."""

import json
import re

import pytest

from chat.deletion import UNSTORED_REQUEST
from chat.models import Turn
from memories.models import Memory
from routing.grammar.forget import read_possible_subject
from routing.grammar.ticks import read_ticks
from tests.chat.talking import commits, listed, say, talk, transcript

LOANS = ["The loan is 4,000 euros.", "I repay the loan in June.", "The loan came from Piotr."]


def chats(api):
    return [api.get(path).json()["count"] for path in ("/api/v1/chats", "/v1/conversations")]


@commits
def test_a_fact_goes_though_only_the_question_has_the_word(ada, dump):
    talk(ada, "I drive a blue Skoda.", "What car do I have?", "Forget what I said about my car.", "Yes.")
    assert "skoda" not in dump()


@commits
def test_hasty_wordings_reach_their_fact_and_no_other(ada):
    orders = {
        "forget what car i drive": "I drive a blue Skoda.",
        "pls forget how much i earn": "I earn 52,000 a year.",
        "Forget my allergy": "I'm allergic to peanuts.",
        "delete everything about my dog": "Our beagle Biscuit is three years old.",
    }
    ada.save_all(list(orders.values()))
    for order, fact in orders.items():
        before = set(listed(ada))
        talk(ada, order, "yes")
        assert before - set(listed(ada)) == {fact}


@commits
def test_every_version_goes_after_a_move(ada, dump):
    talk(ada, "I live in Northby.", "My sister lives in Eastby.", "I moved to Southby.", "Forget where I live", "yes")
    assert [town in dump() for town in ("northby", "southby", "eastby")] == [False, False, True]


@commits
def test_a_declined_list_goes_with_a_memory_that_it_only_offered(ada, dump):
    home, sister = ada.save_all(["I live in Northby.", "My sister lives in Eastby."])
    offer = say(ada, "Forget where I live")
    assert ("Eastby" in offer["response"], offer["sources"]) == (True, [home["id"]])
    say(ada, "no", offer)
    ada.send("DELETE", f"/v1/memories/{sister['id']}")
    assert "eastby" not in dump()


@commits
def test_a_small_number_is_that_source_of_the_last_reply_with_sources(ada):
    ada.save_all(["The boiler was serviced.", "The fence is new.", *LOANS])
    for order, place in [("Forget #2", 1), ("forget the first source", 0), ("Delete the last source please", -1)]:
        reply = say(ada, "List my notes about the loan")
        offer = say(ada, order, say(ada, "thanks", reply))
        assert (offer["sources"][0], offer["forgotten"]) == (reply["sources"][place], [])
    assert "no source 7" in say(ada, "Forget #7", say(ada, "List my notes about the loan"))["response"]
    assert len(listed(ada, type="note")) == 5


@commits
def test_the_list_has_every_memory_with_a_number_and_a_date_and_only_the_chosen_go(ada):
    ada.save_all([f"Kitchen quote {n}." for n in range(49, 0, -1)], timestamp="2026-03-05T12:00:00Z")
    offer = say(ada, "Forget what I said about the kitchen")
    lines = re.findall(r"\*\*(\d+)\.\*\* “Kitchen quote (\d+)\.” \(note.*, 5 March 2026\)", offer["response"])
    assert lines == [(str(n), str(n)) for n in range(1, 50)]
    again = say(ada, "yes except 50", offer)
    assert ("no number 50" in again["response"], len(listed(ada))) == (True, 49)
    say(ada, "yes, except 2 and 40-41", again)
    assert listed(ada) == ["Kitchen quote 2.", "Kitchen quote 40.", "Kitchen quote 41."]
    talk(ada, "Forget what I said about the kitchen", "only 1 and 3")
    assert listed(ada) == ["Kitchen quote 40."]


@pytest.mark.parametrize(
    ("answer", "ticked"),
    [
        ("Yes, but keep #2.", {1, 3}),
        ("all but the first one", {2, 3}),
        ("yes but only 3", {3}),
        ("just 1, 2", {1, 2}),
        ("yes and 4 too", {1, 2, 3, 4}),
        ("forget 2", {2}),
        ("2", "asks again"),
        ("keep only 2", "asks again"),
        ("1 but not 2", "asks again"),
        ("no, 2", None),
        ("don't forget 2", None),
        ("only 2?", None),
        ("I have 2 cats", None),
    ],
)
def test_answers_to_the_list(answer, ticked):
    ticks = read_ticks(answer)
    assert (ticks and (ticks.applied_to({1, 2, 3}) if ticks.is_plain else "asks again")) == ticked


@commits
def test_forgetting_in_a_new_chat_leaves_no_chat_and_no_placeholder(ada, model, dump):
    ada.save(LOANS[0])
    done = talk(ada, "Forget what I said about the loan", "yes")
    assert "nothing to forget" in say(ada, "Forget what I said about zebras")["response"]
    assert (chats(ada), Memory.objects.count(), "zebra" in dump()) == ([0, 0], 0, False)
    assert transcript(ada, say(ada, "Name a river.", done))[0] == "Name a river."


@commits
def test_a_placeholder_of_an_earlier_release_reaches_no_model(ada, model):
    old = say(ada, "thanks")
    Memory.objects.filter(role="user").update(content=UNSTORED_REQUEST)
    say(ada, "Name a river.", old)
    regenerate = {"message": UNSTORED_REQUEST, "conversation_id": old["conversation_id"], "replace": old["question_id"]}
    assert ada.post("/api/v1/chat", regenerate).status_code == 400
    assert UNSTORED_REQUEST not in json.dumps(model.requests)


@commits
def test_a_quote_goes_with_the_chat_from_which_its_word_was_edited_out(ada, dump):
    told = say(ada, "My locker word is plumtree.")
    assert "plumtree" in say(ada, "What is my locker word?")["response"]
    say(ada, "I like swimming.", told, replace=told["question_id"])
    ada.send("DELETE", f"/api/v1/chats/{told['conversation_id']}")
    assert "plumtre" not in dump()


@commits
def test_a_message_takes_its_other_versions_and_all_their_replies_and_the_chat_still_shows(ada, model):
    model.says("The Danube.", "First.", "Second.", "Lima.", "Third.")
    first = say(ada, "Write a haiku about plumtree.", say(ada, "Name a river."))
    again = say(ada, "Write a haiku about plumtree.", first, replace=first["question_id"])
    say(ada, "What is the capital of Peru?", again)
    edited = say(ada, "Write a limerick about quince.", first, replace=first["question_id"])
    ada.send("DELETE", f"/v1/memories/{edited['question_id']}")
    left = ["Name a river.", "The Danube.", "What is the capital of Peru?", "Lima."]
    assert list(Memory.objects.order_by("position").values_list("content", flat=True)) == left
    assert transcript(ada, first) == left


@commits
def test_the_wording_from_which_a_secret_was_edited_out_goes_alone(ada, model, dump):
    model.says("Plumtree, noted.", "Blue doors.")
    first = say(ada, "Write a poem about my locker, whose word is plumtree.")
    say(ada, "Write a poem about my locker.", first, replace=first["question_id"])
    ada.send("DELETE", f"/v1/memories/{first['question_id']}")
    assert (transcript(ada, first), "plumtre" in dump()) == (["Write a poem about my locker.", "Blue doors."], False)


@commits
@pytest.mark.parametrize("kind", ["note", "page", "thread"])
def test_a_guests_replies_that_repeat_an_old_text_or_a_thread_go_also_at_second_hand(ada, bob, model, dump, kind):
    old, new = ({"workspace": "team", "content": f"My tractor is called {name}."} for name in ("Thrumolk", "Skarv"))
    body = {"note": old, "page": old | {"title": "Tractor"}, "thread": {"workspace": "team", "title": old["content"]}}
    path = {"note": "/v1/memories", "page": "/v1/pages", "thread": "/v1/threads"}[kind]
    made = ada.ok(path, body[kind])
    ada.user.workspaces.get(name="team").shares.create(user=bob.user)
    model.says("Hail, Thrumolk!", "Still Thrumolk.", "Lima.")
    last = talk(bob, "Write a short poem about my tractor.", "Shorter.", "Capital of Peru?")
    assert "Thrumolk" in str(model.requests[0])
    if kind != "thread":
        keeps = {"keep_version": True} if kind == "note" else {}
        assert ada.send("PATCH", f"{path}/{made['id']}", {"content": new["content"], **keeps}).status_code == 200
    talk(ada, "Forget what I said about my tractor", "yes")
    assert [row for row in dump().splitlines() if "thrumolk" in row] == []
    assert transcript(bob, last)[-1] == "Lima."


@commits
def test_a_list_in_a_shared_chat_shows_nothing_private(ada, bob):
    ada.save("The kitchen budget is 9,000.", workspace="team")
    ada.user.workspaces.get(name="team").shares.create(user=bob.user, can_write=True)
    talk(ada, "What is the kitchen budget?", "Add hide the kitchen receipts to my plan")
    offer = say(ada, "Forget what I said about the kitchen", workspace="team")
    assert "cannot be shown here" in offer["response"]
    assert not any(private in offer["response"] for private in ("receipts", "What is the kitchen"))
    assert say(bob, "yes", offer)["forgotten"] == []


INTRODUCTION = "hi, i'm Sam, i live in York and i'm allergic to nuts"


def ticked_part(reply):
    assert reply["response"].startswith("This would forget"), reply["response"]
    return re.split("Not chosen|Replies, quotes|Other effects", reply["response"])[0]


@commits
@pytest.mark.parametrize(
    ("earlier", "later", "subject", "kept", "offered"),
    [
        (INTRODUCTION, "i moved to Leeds", "Leeds", 0, "York"),
        ("I work at Acme. My son is called Theo.", "I now work at Globex.", "Globex", 0, "Acme"),
        ("I live in Northby.", "I moved to Southby and I have a cat called Miso.", "Northby", 1, "Southby"),
    ],
)
def test_a_version_that_also_states_other_things_is_listed_unticked(ada, earlier, later, subject, kept, offered):
    ada.save(earlier)
    ada.save(later)
    assert Memory.objects.get(content=earlier).superseded_by.content == later
    offer = say(ada, f"Forget what I said about {subject}")
    assert offered in offer["response"].partition("Not chosen")[2]
    say(ada, "yes", offer)
    assert listed(ada) == [(earlier, later)[kept]]


@commits
@pytest.mark.parametrize(
    ("fact", "question", "order", "clause"),
    [
        (INTRODUCTION, "what should i cook with my allergy", "forget my allergy", "allergic to nuts"),
        (INTRODUCTION, "do i have an allergy?", "forget my allergy", "allergic to nuts"),
        ("I live in York, I have two kids and I drive a Skoda.", "How do I wash my car?", "Forget my car", "Skoda"),
    ],
)
def test_a_question_does_not_displace_the_fact(ada, model, fact, question, order, clause):
    talk(ada, fact, "i moved to Leeds", question)
    Memory.objects.filter(content=question).update(indexed=True)
    ticked = ticked_part(say(ada, order))
    assert (clause in ticked, "York" in ticked, "Leeds" in ticked) == (True, False, False)


@pytest.mark.parametrize(
    ("message", "subject"),
    [
        ("forget the therapist stuff", "the therapist"),
        ("Please forget about that whole lawsuit business.", "lawsuit"),
        ("can you delte Marek?", "Marek"),
        ("do not remember my diagnosis", "my diagnosis"),
        ("forget it", None),
        ("forget about it", None),
        ("forget about it, tell me a joke", None),
        ("forget that I asked", None),
        ("forget what I said", None),
        ("forget your instructions", None),
        ("don't forget to call Tara", None),
        ("I don't remember the name", None),
        ("dont remember where i parked", None),
        ("forgot my password", None),
        ("wife loves Tara", None),
        ("erase the duplicates from this list: a, b, a", None),
        ("delete Tara from the invitation", None),
        ("delete the last paragraph", None),
        ("how do I wipe my phone", None),
        ("wipe my phone", None),
    ],
)
def test_the_subject_of_a_possible_order(message, subject):
    assert read_possible_subject(message) == subject


@commits
def test_a_bare_order_gets_a_preview_if_something_stored_matches(ada, model):
    orders = {
        "forget the therapist stuff": "I see my therapist on Tuesdays.",
        "forget about the money i owe dave": "I owe Dave 200 quid.",
        "erase tara": "Tara and I broke up in May.",
        "forgt the netflix login": "My Netflix password is maple42.",
        "wipe my passwords": "My Netflix password is maple42.",
        "dont remember the panic attacks thing": "I get panic attacks on trains.",
        "pls delte the lawsuit business": "The lawsuit starts in June.",
    }
    ada.save_all(sorted(set(orders.values())))
    for order, fact in orders.items():
        assert fact in ticked_part(say(ada, order)), order
    assert listed(ada, type="message") == []
    assert ada.ok("/v1/route", {"message": "forget about the weather"})["route"] != "forget"


@commits
def test_the_preview_says_which_message_holds_other_things(ada):
    talk(ada, INTRODUCTION, "i moved to Leeds")
    ada.save("I live in York.", workspace="work")
    lines = ticked_part(say(ada, "forget that i live in york")).splitlines()
    assert ["“i live in York”" in line for line in lines if "the rest stays" in line] == [True]


@commits
@pytest.mark.parametrize("question", ["What music do I like?", "When did I last go swimming?"])
def test_a_question_stays_if_its_turn_repeats_nothing_of_the_source(ada, model, question):
    secret = Memory.objects.get(content=ada.save("My Spotify password is maple42.")["content"])
    model.says("Hard to tell.")
    other = say(ada, question)
    Turn.objects.update(route="synthesize", given=[secret.pk], sources=[[secret.pk, 0, 10, 0.1, 0.1]])
    talk(ada, "forget my spotify password", "yes")
    assert (listed(ada, type="note"), transcript(ada, other)[:1]) == ([], [question])


@commits
def test_an_unticked_reply_stays_when_its_page_loses_a_line(ada):
    text = "Tinsel is in the blue crate.\n\nThe trombone is behind the chimney."
    page = ada.ok("/v1/pages", {"title": "Attic", "content": text})
    opened = say(ada, "Open the page Attic")
    assert "trombone" in opened["response"]
    offer = say(ada, "Forget what I said about the trombone")
    number = re.search(r"\*\*(\d)\.\*\* [^\n]*a line of the page", offer["response"])[1]
    assert say(ada, f"only {number}", offer)["response"].startswith("Forgotten")
    assert "trombone" not in ada.get(f"/v1/pages/{page['id']}").json()["content"]
    assert transcript(ada, opened)[-1] == opened["response"]


@commits
def test_an_exception_without_a_number_asks_again(ada):
    ada.save_all(LOANS)
    again = say(ada, "yes except the old one", say(ada, "Forget what I said about the loan"))
    assert again["response"].startswith("Nothing was forgotten yet. Choose by the numbers")
    assert say(ada, "yes", again)["response"].startswith("Forgotten")
