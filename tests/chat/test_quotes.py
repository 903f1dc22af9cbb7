"""When a quote may stand alone."""

import pytest

from nlp.contrast import names_another
from tests.chat.talking import commits, say, talk


@pytest.mark.parametrize(
    ("question", "told", "expected"),
    [
        ("when is dads birthday", "mum's birthday is 14 march", True),
        ("when is my birthday", "mums birthday is 14 march", True),
        ("what flowers does mum like", "my wife loves tulips", True),
        ("what's the office wifi password", "the guest wifi is heron42", True),
        ("When is my mother's birthday?", "mums birthday is 14 march", False),
        ("where is my key", "the spare key is with Nadia", False),
        ("when does the insurance renew", "car insurance renews 3 june", False),
    ],
)
def test_another_of_a_kind_is_told_apart(question, told, expected):
    assert names_another(question, told) is expected


@commits
def test_a_correction_is_quoted_only_for_what_it_corrects(ada, model):
    model.says("Written.")
    talk(ada, "mums birthday is 14 march", "sorry i meant 16 march")
    talk(ada, "car insurance renews 3 june", "sorry 5 june")
    for question in ("when is dads birthday", "when is my birthday", "when does the home insurance renew"):
        assert say(ada, question, private=True)["response"] == "Written."
    assert "16 march" in say(ada, "when is mums birthday", private=True)["response"]


@commits
@pytest.mark.parametrize(
    ("told", "question"),
    [
        (["priya is allergic to nuts", "sorry, sesame not nuts"], "what is priya allergic to"),
        (["paid £18 for lunch with Tom", "£35 petrol", "oops lunch was actually £21"], "how much was lunch with tom"),
    ],
)
def test_an_afterthought_comes_with_the_quote(ada, told, question):
    talk(ada, *told)
    reply = say(ada, question)["response"]
    assert (told[0] in reply, told[-1] in reply) == (True, True)


@commits
def test_a_verdict_with_no_subject_is_acknowledged(ada):
    assert say(ada, "watched Alien again, still great")["response"].startswith("I will remember that.")


@commits
def test_an_earlier_question_is_no_answer(ada):
    say(ada, "im allergic to penicilin btw")
    say(ada, "wat am i allergic to")
    ada.ok("/v1/conversations", {"messages": [{"role": "user", "content": "what am i allergic to"}]})
    reply = say(ada, "am i allergic to anything")["response"]
    assert "penicilin" in reply and "am i" not in reply
    assert not say(ada, "wen is mums bday")["response"].startswith("I will remember")


@commits
def test_a_new_users_only_memory_does_not_answer_everything(ada):
    say(ada, "im allergic to penicilin btw")
    for question in ("where do i live", "whos my dentist again", "what car do i drive"):
        assert "penicilin" not in say(ada, question)["response"]
    assert "penicilin" in say(ada, "what drug can't I take?")["response"]
