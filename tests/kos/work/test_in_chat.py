"""No language model is configured in these, unless one is asked for."""

from datetime import timedelta

from django.utils import timezone

from accounts.models import Workspace
from curation.retention import enforce_retention
from memories.models import Memory
from tests.chat.talking import commits, model, say, talk  # noqa: F401
from tests.chat.tooling import calling
from tests.kos.work.working import context, items, planned, titles

pytestmark = commits


def forget_message(api, reply, place=0):
    message = api.get(f"/v1/conversations/{reply['conversation_id']}").json()["messages"][place]
    assert api.send("DELETE", f"/v1/memories/{message['id']}").status_code == 204


def test_a_day_is_planned_in_plain_words(ada):
    reply = say(ada, "Add call Sam, call Dana and pay the rent to today's plan")
    assert (reply["route"], reply["tokens_used"]) == ("tool", 0)
    assert "Which one?" in say(ada, "Mark call as done")["response"]
    talk(ada, "tick off the first item", "Push the rent to tomorrow", "Remind me to buy <b>*stamps*</b>\0 tomorrow")
    assert [(item["text"], item["done"]) for item in items(ada)] == [("call Sam", True), ("call Dana", False)]
    assert planned(ada, "tomorrow") == ["pay the rent", "buy <b>*stamps*</b>"]
    assert r"buy \<b>\*stamps\*" in say(ada, "What's on tomorrow's plan?")["response"]
    assert "call Dana" in say(ada, "show my plan for this week")["response"]

    talk(ada, "Remove Dana from my plan", "no")
    assert len(planned(ada)) == 2
    talk(ada, "Remove Dana from my plan", "yes", "Clear tomorrow's plan", "yes")
    assert (planned(ada), planned(ada, "tomorrow")) == (["call Sam"], [])


def test_threads_focus_and_pages_work_in_plain_words_across_conversations(ada):
    for message in (
        "Start a thread called Kitchen renovation",
        "Add a note to the kitchen thread: tiles ordered",
        "Focus on the kitchen thread",
        "Rename this thread to Kitchen and bath",
        "Switch to the creative domain",
    ):
        say(ada, message)
    told = context(ada)
    assert (told["session"]["focus"], told["session"]["domain"]) == ("Kitchen and bath", "creative")
    assert "tiles ordered" in say(ada, "Where did I leave off with the kitchen thread?")["response"]
    say(ada, "Close this thread")
    assert titles(ada, status="closed") == ["Kitchen and bath"]
    talk(ada, "Create a page called Camping", "Add bring a torch to the Camping page")
    assert "bring a torch" in say(ada, "What does the Camping page say?")["response"]


def test_forgetting_a_message_takes_what_it_made_and_the_replies_that_repeat_it(ada, dump):
    say(ada, "Add water the ferns to my plan")
    say(ada, "Start a thread called Garden")
    made = [
        say(ada, "Add collect the plumtree parcel to my plan"),
        say(ada, "Start a thread called Quince surgery"),
        say(ada, "Start a thread called Medlar loan"),
        say(ada, "Add a note to the garden thread: the shed word is damson"),
        say(ada, "Set my focus to the sloe appeal"),
    ]
    loan = ada.get("/v1/threads", q="loan").json()["results"][0]
    ada.ok(f"/v1/threads/{loan['id']}/notes", {"text": "Written by hand"})
    talk(ada, "What's on my plan?", "List my threads", "What's my focus?")
    words = ("plumtree", "quince", "medlar", "damson", "sloe")
    assert all(word in dump() for word in words)
    for reply in made:
        forget_message(ada, reply)
    left = dump().splitlines()
    assert [row for row in left if any(word in row for word in words)] == []
    assert (planned(ada), sorted(titles(ada))) == (["water the ferns"], ["Garden", "Untitled thread"])


def test_what_a_model_took_from_an_earlier_message_goes_with_that_message(ada, model):  # noqa: F811
    model.says("That sounds sensible.")
    first = say(ada, "I should really get the plumtree scan booked.")
    model.says(calling(("daily_plan", {"action": "add", "item": "Book the plumtree scan"})), "Done.")
    say(ada, "Put it on today's plan", first)
    assert planned(ada) == ["Book the plumtree scan"]
    forget_message(ada, first)
    assert planned(ada) == []


def test_a_chat_that_expires_leaves_the_plan_alone(ada):
    say(ada, "Add renew the passport to my plan")
    Memory.objects.update(timestamp=timezone.now() - timedelta(3))
    Workspace.objects.update(retention_days=1)
    assert enforce_retention() == 2
    assert planned(ada) == ["renew the passport"]


def test_deleting_a_chat_keeps_the_work_made_in_it_unless_that_is_to_go_too(ada):
    tidied = talk(ada, "Add renew the passport to my plan", "Start a thread called Garden", "Remember that it is red")
    page = ada.ok("/v1/pages", {"title": "Passport"})
    Memory.objects.get(type="page").sources.add(Memory.objects.earliest("pk"), Memory.objects.get(type="note"))
    secret, other = say(ada, "Add the plumtree scan to my plan"), say(ada, "Add the quince loan to my plan")
    for address in (
        f"/api/v1/chats/{tidied['conversation_id']}",
        f"/api/v1/chats/{secret['conversation_id']}?keep_work=false",
        f"/v1/conversations/{other['conversation_id']}",
    ):
        assert ada.send("DELETE", address).status_code == 204
    assert (planned(ada), titles(ada)) == (["renew the passport"], ["Garden"])
    assert [each.public_id for each in Memory.objects.all()] == [page["memory"]]
