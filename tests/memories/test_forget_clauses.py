"""A message that tells several things loses only the clauses on the subject."""

import json

import pytest
from django.test import Client

from chat import summaries
from inference.encoder import Encoder
from memories.deletion.clauses import Cut
from memories.models import Conversation, Memory, Passage, Statement
from tests.chat.talking import commits, listed, model, say, talk, transcript  # noqa: F401

TOLD = "I live in Yarrowby and I'm allergic to pistachios."
REST = "I live in Yarrowby."


def preview(api, subject):
    return api.ok("/v1/forget", {"query": subject})


def forget(api, subject):
    return api.ok("/v1/forget", {"token": preview(api, subject)["token"]})


def conversation(*contents):
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(contents)]
    return {"external_id": "supper", "title": "Pistachio trouble", "messages": messages}


@pytest.mark.parametrize(
    ("marked", "rest"),
    [
        ("[I have a cat], but I hate fish.", "I hate fish."),
        ("I am Al, [I have a cat] and I hate fish.", "I am Al and I hate fish."),
        ("I am Al and [I have a cat!] Any tips?", "I am Al! Any tips?"),
        ("I am Al. [I have a cat.] I hate fish.", "I am Al. I hate fish."),
        ("[The cat is ill] and my van is red", "My van is red"),
        ("- I am Al\n- [I have a cat]\n- I hate fish", "- I am Al\n- I hate fish"),
        ("im al, [i have a cat]\nany tips", "im al\nany tips"),
    ],
)
def test_the_rest_is_readable(marked, rest):
    memory = Memory(content=marked.replace("[", "").replace("]", ""))
    assert Cut(memory, [(marked.index("["), marked.index("]") - 1)]).rest == rest


def test_the_preview_shows_the_clause_and_a_yes_takes_only_that(ada, dump):
    note = ada.save(TOLD)
    shown = preview(ada, "my allergy")
    assert [(each["id"], each["content"]) for each in shown["memories"]] == [
        (note["id"], "I'm allergic to pistachios.")
    ]
    assert (shown["partial"], shown["count"], listed(ada)) == ([note["id"]], 1, [TOLD])
    assert ada.ok("/v1/forget", {"token": shown["token"]})["deleted"] == 1
    assert (ada.search("Where do I live?"), "pistachio" in dump()) == ([REST], False)


@pytest.mark.parametrize(
    ("told", "subject", "left"),
    [
        (
            "I earn 48,000 a year. My sister is a vet. I drive a Dacia.",
            "my wages",
            "My sister is a vet. I drive a Dacia.",
        ),
        (
            "i drive a dacia, i have two kids and i work at Acme",
            "what car I drive",
            "i have two kids and i work at Acme",
        ),
        ("The loan is 4,000 euros. I repay it in June. I play the oboe.", "the loan", "I play the oboe."),
        ("I'm allergic to pistachios. What can I bake tonight?", "my allergy", None),
        ("Kitchen plans:\nThe tiles are green.\nThe fitter is Oskar.", "the kitchen", None),
    ],
)
def test_what_leans_on_the_clause_goes_with_it(ada, told, subject, left):
    ada.save(told)
    forget(ada, subject)
    assert listed(ada) == ([left] if left else [])


def test_a_memory_whose_tags_would_give_it_away_goes_whole(ada):
    ada.save(TOLD, metadata={"tags": ["allergies"]})
    forget(ada, "my allergy")
    assert listed(ada) == []


def test_a_resent_chat_brings_back_neither_the_clause_nor_its_echo(ada, dump):
    sent = conversation(TOLD, "No pistachios, then.", "Name a river.", "The Ouse runs by Yarrowby.")
    ada.ok("/v1/conversations", sent)
    shown = preview(ada, "my allergy")
    assert "chat_title" in [effect["kind"] for effect in shown["effects"]]
    ada.ok("/v1/forget", {"token": shown["token"]})
    again = ada.ok("/v1/conversations", sent)
    assert (again["added"], Conversation.objects.count(), "pistachio" in dump()) == (0, 1, False)
    assert sorted(listed(ada)) == [REST, "Name a river.", "The Ouse runs by Yarrowby."]


def test_an_earlier_version_loses_the_clause_too(ada, dump):
    note = ada.save("I live in Oldby and I'm allergic to pistachios.")
    ada.send("PATCH", f"/v1/memories/{note['id']}", {"content": TOLD, "keep_version": True})
    forget(ada, "my allergy")
    assert ada.get(f"/v1/memories/{note['id']}").json()["content"] == REST
    assert ("oldby" in (rows := dump()), "pistachio" in rows) == (True, False)


@commits
@pytest.mark.parametrize("telling", [TOLD, f"Remember that {TOLD}"])
def test_in_chat_the_words_leave_every_table_and_the_other_fact_stays(ada, model, settings, dump, telling):  # noqa: F811
    model.says("Pistachios are out.")
    talk(ada, telling, "Write a haiku about my food.")
    say(ada, "What am I allergic to?")
    ada.ask("Am I allergic to pistachios?")
    settings.RECOLLECT_IDLE = 0
    for idle in summaries.idle_conversations():
        summaries.summarize(idle)
    model.says("Yarrowby has a fine bridge.")
    kept = say(ada, "Suggest a walk for Sunday.")

    offer = say(ada, "Forget my allergy")
    assert "to pistachios.” (" in offer["response"]
    assert "Yarrowby" not in offer["response"].partition("Replies, quotes")[0]
    assert say(ada, "yes", offer)["response"].startswith("Forgotten")
    assert [row for row in dump().splitlines() if "pistachio" in row] == []
    assert (ada.search("Where do I live?")[0], transcript(ada, kept)[-1]) == (REST, "Yarrowby has a fine bridge.")


@commits
@pytest.mark.parametrize("answer", ["whole 1", "no, the entire message"])
def test_the_whole_message_can_be_chosen_in_chat(ada, answer):
    ada.save(TOLD)
    again = say(ada, answer, say(ada, "Forget my allergy"))
    assert ("Yarrowby" in again["response"], listed(ada)) == (True, [TOLD])
    say(ada, "yes", again)
    assert listed(ada) == []


def test_the_whole_message_can_be_chosen_over_rest_and_on_the_page(ada):
    note = ada.save(TOLD)
    token = preview(ada, "my allergy")["token"]
    assert ada.post("/v1/forget", {"token": token, "whole": [note["id"]]}).status_code == 400
    shown = ada.ok("/v1/forget", {"token": token, "whole": [note["id"]], "preview": True})
    assert (shown["memories"][0]["content"], shown["partial"]) == (TOLD, [])

    browser = Client()
    browser.force_login(ada.user)
    form = {"token": preview(ada, "my allergy")["token"], "listed": note["id"], "ids": note["id"], "whole": note["id"]}
    assert (browser.post("/memory/forget", form).status_code, listed(ada)) == (200, [TOLD])  # it is shown first
    assert (browser.post("/memory/forget", form).status_code, listed(ada)) == (302, [])


def test_nothing_is_cut_from_a_text_that_was_edited_since_the_preview(ada):
    note, shown = ada.save(TOLD), preview(ada, "my allergy")
    ada.send("PATCH", f"/v1/memories/{note['id']}", {"content": f"I keep bees. {TOLD}"})
    assert ada.post("/v1/forget", {"token": shown["token"]}).status_code == 409


def test_the_preview_names_an_older_fact_that_a_cut_makes_current(ada):
    old, _ = ada.save("I live in Northby."), ada.save("I moved to Southby and I have a cat called Miso.")
    assert preview(ada, "Miso")["effects"] == []
    assert [(each["kind"], each["id"]) for each in forget(ada, "Southby")["effects"]] == [("current_again", old["id"])]
    assert ada.get(f"/v1/memories/{old['id']}").json()["superseded_by"] is None


@pytest.mark.parametrize("way", ["delete", "edit", "clause"])
def test_what_a_model_added_to_other_statements_goes_too(ada, dump, way):
    sent = conversation("I swim daily. My lodger Quenby owes me 40 zlotys.", "Oh.", "She is moving out in May.")
    ada.ok("/v1/conversations", sent)
    ada.save_all(["The spare room is free from June.", "I keep bees."])
    Statement.objects.filter(memory__content__startswith="She").update(subject="quenby", other_words="tenant leaves")
    Statement.objects.filter(memory__content__contains="spare").update(other_words="after Quenby")
    Statement.objects.filter(memory__content__contains="bees").update(other_words="apiary")
    path = f"/v1/memories/{Memory.objects.get(content__contains='Quenby').public_id}"
    if way == "clause":
        forget(ada, "Quenby")
    else:
        ada.send(*{"delete": ("DELETE", path), "edit": ("PATCH", path, {"content": "I swim daily."})}[way])
    rows = dump()
    assert [word for word in ("quenb", "zlot", "tenant", "apiary") if word in rows] == ["apiary"]


@pytest.mark.parametrize("is_read", [True, False])
def test_a_clause_is_found_by_stored_vectors_alone(ada, monkeypatch, is_read):
    ada.save_all(["I earn 48,000 a year and I have two children.", "The hedge needs cutting."])
    if not is_read:
        Statement.objects.all().delete()
        Passage.objects.update(is_parsed=False)
    monkeypatch.setattr(Encoder, "encode_passages", None)
    assert [each["content"] for each in preview(ada, "my wages")["memories"]] == ["I earn 48,000 a year"]


def test_a_question_on_a_neighbouring_subject_is_not_ticked(ada):
    ada.ok("/v1/conversations", conversation("how long should a canoe paddle be", "About up to your chin."))
    assert preview(ada, "the kayak")["memories"] == []
    ada.save("My kayak is in shed 4.")
    assert "canoe" not in json.dumps(preview(ada, "the kayak")["memories"])


@commits
def test_a_saved_note_with_the_words_in_another_sense_stays(ada):
    talk(ada, "Remember that my sister lives in Eastby", "I live in Northby.", "Forget where I live", "yes")
    assert listed(ada) == ["my sister lives in Eastby"]


@commits
def test_ways_to_get_rid_of_a_subject(ada):
    ada.save_all(["My divorce was final in May.", "Marek owes me money."])
    orders = [
        "get rid of everything about the divorce",
        "pls bin all the stuff abt Marek",
        "remove anything about Marek",
    ]
    assert [say(ada, order)["response"][:17] for order in orders] == ["This would forget"] * 3
    others = ["get rid of everything on the top shelf", "get rid of everything about cost in the essay"]
    assert "forget" not in [ada.ok("/v1/route", {"message": message})["route"] for message in others]
