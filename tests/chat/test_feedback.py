import pytest

from chat.feedback import delete_orphans
from chat.models import Feedback, Rating
from curation.account_deletion import delete_account
from routing.models import Trace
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


def test_an_answer_keeps_the_time_at_which_it_was_given(ada, reply):
    give(ada, reply, rating=4)
    first = Rating.objects.get()
    give(ada, reply, rating=4, goal_met=True)
    later = Rating.objects.get()
    assert later.rating_at == first.rating_at < later.goal_met_at


def test_a_vote_outlives_its_conversation_until_its_trace_or_its_account_goes(ada, bob, reply):
    theirs = say(bob, "Who has my spare key?")
    for api, own in ((ada, reply), (bob, theirs)):
        give(api, own, helpful=True, rating=5, relevant=own["sources"])
        assert api.send("DELETE", f"/v1/conversations/{own['conversation_id']}").status_code == 204

    def left():
        delete_orphans()
        return Feedback.objects.count(), Rating.objects.count()

    assert left() == (2, 2)
    delete_account(actor=bob.user, user=bob.user)
    assert left() == (1, 1)
    Trace.objects.all().delete()
    assert left() == (0, 0)
