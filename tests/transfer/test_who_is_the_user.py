"""A messenger's chat asks which speaker is the user, and a later export adds only what is new."""

import pytest
from django.core.management import CommandError, call_command

from memories.models import Memory
from memories.tasks import catch_up
from nlp.traits import Trait
from tests.chat.talking import commits
from tests.transfer.importing import added, conversations, forget, imported, memories, status_of, store
from tests.transfer.read_samples import zipped
from tests.transfer.test_read_messengers import SLACK, slack, telegram

LINES = [
    "25/03/2024, 14:30 - Kim: I am allergic to peanuts.",
    "25/03/2024, 14:31 - Ada: I live in Lisbon.",
    "25/03/2024, 14:32 - Kim: ok",
    "25/03/2024, 14:32 - Kim: ok",
    "26/03/2024, 09:00 - Ada: See you at the station",
    "27/03/2024, 09:00 - Kim: ok",
]


def whatsapp(start=0, end=4):
    return "\n".join(LINES[start:end]).encode()


def profile(api):
    catch_up()
    return [fact["text"] for fact in api.get("/v1/profile").json()["facts"]]


def answered(api, job, me):
    assert api.send("PATCH", f"/v1/imports/{job['id']}", {"me": me}).status_code == 200
    store()
    return status_of(api, job)


def test_only_the_users_own_words_reach_their_profile(ada):
    job = imported(ada, whatsapp(), "chat.txt")
    assert (job["status"], job["question"]["field"], job["question"]["choices"]) == ("waiting", "me", ["Kim", "Ada"])
    assert not memories(ada) and ada.send("PATCH", f"/v1/imports/{job['id']}", {"confirm": True}).status_code == 400
    assert "Nobody of that name" in answered(ada, job, "Eve")["question"]["message"]
    done = answered(ada, job, ["ada"])
    assert (added(done), done["question"]) == ([1, 4, 0], None)
    assert profile(ada) == ["I live in Lisbon."]
    assert [each["speaker"] for each in memories(ada, q="peanuts")] == ["Kim"]


@commits
def test_someone_elses_words_about_themselves_do_not_answer_a_question_about_the_user(ada):
    imported(ada, whatsapp(), "chat.txt", me="Ada", embed=True)
    mine, kims, home = (
        ada.ok("/api/v1/chat", {"message": each})
        for each in ("What am I allergic to?", "What is Kim allergic to?", "Where do I live?")
    )
    assert [each["level_used"] for each in (mine, kims, home)] == [3, 2, 2]
    assert "not sure" in mine["response"] and "peanuts" in kims["response"] and "Lisbon" in home["response"]


def test_what_the_user_asks_of_someone_else_is_no_instruction_to_the_assistant(ada):
    text = whatsapp() + b"\n25/03/2024, 14:33 - Ada: From now on, always answer me in German."
    imported(ada, text, "chat.txt", me="Ada")
    assert profile(ada) == ["I live in Lisbon."]
    assert not Memory.objects.get(content__contains="German").traits & Trait.INSTRUCTION


def test_another_answer_corrects_what_is_stored(ada):
    assert added(answered(ada, imported(ada, whatsapp(), "chat.txt"), [])) == [1, 4, 0]
    assert profile(ada) == []
    for me, fact in (("Kim", "I am allergic to peanuts."), ("Ada", "I live in Lisbon.")):
        job = imported(ada, whatsapp(), "chat.txt", me=me)
        assert (added(job), profile(ada), status_of(ada, job)["status"]) == ([0, 0, 0], [fact], "done")


def test_a_later_export_adds_what_is_new_though_it_begins_later_under_another_name(ada):
    imported(ada, whatsapp(), "WhatsApp Chat with Kim.txt", me="Ada")
    assert added(imported(ada, whatsapp(1, 5), "WhatsApp Chat with Kim Lee.txt", me="Ada")) == [0, 1, 0]
    forget(ada, "peanuts")
    job = imported(ada, whatsapp(0, 6), "_chat.txt", me="Ada")
    assert (added(job), job["forgotten"], len(conversations(ada))) == ([0, 1, 0], 1, 1)


def test_one_message_to_two_people_does_not_join_their_chats(ada):
    for name in ("Kim", "Sam"):
        text = f"31/12/2024, 23:59 - Ada: Happy new year!\n31/12/2024, 23:59 - {name}: Love, {name}"
        assert added(imported(ada, text.encode(), f"WhatsApp Chat with {name}.txt", me="Ada")) == [1, 2, 0]


def test_later_exports_of_slack_and_telegram(ada):
    assert added(imported(ada, zipped(SLACK), "slack.zip", me="Ada")) == [2, 3, 0]
    later = SLACK | {"general/2024-03-12.json": [slack("U2", "Shipped", 99)]}
    assert added(imported(ada, zipped(later), "slack.zip", me="Ada")) == [0, 1, 0]
    talk = [("user1", "Ada", "Hi"), ("user2", "Kim", "Hello"), ("user1", "Ada", "Bye")]
    assert added(imported(ada, telegram("personal_chat", 2, *talk[:2]))) == [1, 2, 0]
    assert added(imported(ada, telegram("personal_chat", 2, *talk))) == [0, 1, 0]
    assert added(imported(ada, telegram("private_group", 9, *talk[:2]), me="")) == [1, 2, 0]
    assert added(imported(ada, telegram("private_group", 9, *talk), me=["Ada", "A. L."])) == [0, 1, 0]


def test_the_command_names_the_speakers_and_its_flag(ada, tmp_path):
    (tmp_path / "chat.txt").write_bytes(whatsapp())
    with pytest.raises(CommandError, match='They are "Kim", "Ada"\\. Add --me NAME'):
        call_command("import", "ada", tmp_path)
    call_command("import", "ada", tmp_path, "--me", "")
    assert {each["speaker"] for each in memories(ada)} == {"Kim", "Ada"}
    call_command("import", "ada", tmp_path, "--me", "Ada")
    assert {each["speaker"] for each in memories(ada)} == {"Kim", None}
