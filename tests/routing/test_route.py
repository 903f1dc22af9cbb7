import pytest

from accounts.access import Scope
from accounts.models import User
from routing import router
from routing.types import Context, PreviousTurn, RouteRequest
from routing.wording import is_statement
from tests.statements import statements

ROUTES = {
    "How many memories do I have about Python?": ("lookup", 1),
    "How many notes are in work?": ("lookup", 1),
    "Show me #4k2": ("lookup", 1),
    "What did I learn about React hooks?": ("recall", 2),
    "How many pets did I say Sam has?": ("recall", 2),
    "notes on tea": ("recall", 2),
    "Explain how I solved this last time.": ("synthesize", 3),
    "What's 2+2?": ("direct", 3),
    "Find the integral of x².": ("direct", 3),
    "I went running today.": ("direct", 3),
    "Which planet would you most like to visit?": ("direct", 3),
    "Write a sonnet for my tortoise": ("direct", 3),
    "I left the spare key with our neighbour.": ("direct", 3),
    "Keep in mind that I need this in Python": ("direct", 3),
    "Recommend a restaurant for Saturday": ("direct", 3),
    "Why does Rosa keep bees?": ("recall", 2),
    "how much did I spend on coffee this week": ("recall", 2),
    "which films have I mentioned": ("recall", 2),
    "how many times did I go swimming": ("recall", 2),
    "Keep in mind that I'm vegan": ("remember", 2),
    "thanks!": ("direct", 3),
    "Tell me about my tortoise": ("recall", 2),
    "Remember that my locker word is plumtree": ("remember", 2),
    "Forget what I said about the loan.": ("forget", 2),
}


def route(api, message):
    return api.ok("/v1/route", {"message": message})


@pytest.mark.parametrize("message", ROUTES)
def test_a_message_gets_its_route_and_level(ada, message):
    decision = route(ada, message)
    assert (decision["route"], decision["level"]) == ROUTES[message]
    assert decision.keys() == {"route", "level", "tools", "domains", "confidence", "explanation"}
    assert 0.25 < decision["confidence"] <= 1


def test_the_decision_is_the_same_on_an_empty_store(ada, bob, notes):
    ada.save("Python is fine.", workspace="work")
    assert [route(ada, message) for message in ROUTES] == [route(bob, message) for message in ROUTES]


def test_it_runs_and_stores_nothing(ada, notes, model):
    route(ada, "hi")  # a key's first use is noted
    with statements() as ran:
        for message in ROUTES:
            route(ada, message)
    assert ran and not any(word in sql for sql in ran for word in ("INSERT", "UPDATE", "DELETE"))
    assert not any("memories_" in sql.replace("memories_pending", "") for sql in ran)  # that is read with the grants
    assert model.requests == []


def test_a_request_may_bring_its_own_tools(ada):
    tools = [{"type": "function", "function": {"name": "add", "description": "Add numbers", "parameters": {}}}]
    assert ada.ok("/v1/route", {"message": "What's 2+2?", "tools": tools})["route"] == "direct"


@pytest.mark.parametrize("order", ["Remember that my canoe is red", "Forget what I said about my bike"])
def test_the_protocol_carries_out_no_order(ada, notes, order):
    ada.ask(order)
    assert ada.run("count")["count"] == len(notes)
    assert "My bike is green." in ada.search("bike")


def test_what_only_tells_something_is_a_statement(db):
    told = ["my locker number is 218", "oh wait, the 5th", "Hi, I'm Wiebke.", "ran 6k", "Meine Tochter heißt Frieda."]
    others = ["where's my locker", "a haiku about rain", "I have a cold, what helps", "thanks", "Wo wohnt Frieda?"]
    context = Context(Scope(User(), ()))
    assert [message for message in told + others if is_statement(context, message)] == told


def test_news_after_a_question_is_not_that_question_again(db):
    def after_a_question(message):
        request = RouteRequest(message, ["Where does my sister live?"], PreviousTurn("recall"))
        return router.decide(Context(Scope(User(), ())), request).route

    assert [*map(after_a_question, ["she's moved to Hull since", "I meant my brother"])] == ["direct", "recall"]
