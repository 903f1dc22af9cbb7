import pytest

from chat.models import Feedback, Rating
from tests.chat.talking import commits, say

pytestmark = commits


@pytest.fixture
def reply(ada):
    ada.save("The spare key is with Nadia.")
    return say(ada, "Who has my spare key?")


def give(api, reply, **said):
    return api.post("/v1/feedback", {"message_id": reply["message_id"], **said})


def shown(api, reply):
    chat = api.get(f"/api/v1/chats/{reply['conversation_id']}").json()
    return chat["messages"][-1]["helpful"], chat["rating"], chat["goal_met"]


def test_each_field_replaces_only_its_earlier_value(ada, reply):
    assert give(ada, reply, helpful=True, rating=4, goal_met=True).status_code == 200
    give(ada, reply, rating=2)
    assert shown(ada, reply) == (True, 2, True)
    give(ada, reply, helpful=None, goal_met=False)
    assert shown(ada, reply) == (None, 2, False)


def test_a_source_is_relevant_or_irrelevant_and_never_both(ada, reply):
    give(ada, reply, relevant=reply["sources"])
    give(ada, reply, irrelevant=reply["sources"])
    assert give(ada, reply, relevant=reply["sources"], irrelevant=reply["sources"], rating=1).status_code == 400
    feedback = Feedback.objects.get()
    assert ([each.public_id for each in feedback.irrelevant.all()], feedback.relevant.count()) == (reply["sources"], 0)
    assert not Rating.objects.exists()


def test_bad_feedback_is_refused(ada, reply):
    wrong = [{}, {"rating": 0}, {"rating": 6}, {"rating": 2.5}, {"helpful": "very"}, {"relevant": "x"}, {"mood": 1}]
    assert {give(ada, reply, **said).status_code for said in wrong} == {400}
    assert give(ada, {"message_id": reply["sources"][0]}, helpful=True).status_code == 400


def test_someone_elses_reply_or_source_is_missing(ada, bob, reply):
    assert give(bob, reply, helpful=False).status_code == 404
    assert give(ada, reply, helpful=True, relevant=[bob.save("Tea.")["id"]]).status_code == 404
    assert not Feedback.objects.exists()


def test_feedback_goes_with_its_conversation(ada, reply):
    give(ada, reply, helpful=True, rating=5, relevant=reply["sources"])
    assert ada.send("DELETE", f"/v1/conversations/{reply['conversation_id']}").status_code == 204
    assert not (Feedback.objects.exists() or Rating.objects.exists())
