import pytest

REQUEST = "Tell me about machine learning."
NOTE = "Machine learning models overfit when the training set is small."


def route(api, message=REQUEST):
    return api.ok("/v1/route", {"message": message})["route"]


def say(api, *texts, role="user"):
    api.ok("/v1/conversations", {"messages": [{"role": role, "content": text} for text in texts]})


@pytest.mark.parametrize("kind", ["note", "pattern", "procedure", "page"])
def test_a_bare_subject_is_unclear_only_to_one_who_has_notes_on_it(ada, bob, kind):
    assert route(ada) == "direct"
    ada.save(NOTE, type=kind)
    assert (route(ada), route(bob)) == ("clarify", "direct")


@pytest.mark.parametrize("fields", [{"metadata": {"tags": ["machine learning"]}}, {"workspace": "machine learning"}])
def test_a_tag_or_a_workspace_puts_a_note_on_its_subject(ada, fields):
    ada.save("Dropout reduces overfitting.", **fields)
    assert route(ada) == "clarify"


def test_scattered_words_and_a_passing_mention_are_no_notes_on_it(ada):
    ada.save("The washing machine broke while I was out learning Dutch.")
    ada.save("We walked the coast path and ate chips. " * 20 + "Jo mentioned machine learning.")
    say(ada, "My cousin works in machine learning.")
    assert route(ada) == "direct"


def test_asking_about_it_and_being_answered_are_no_notes_on_it(ada):
    say(ada, REQUEST, "What is machine learning?", "Explain machine learning", "Is machine learning hard?", REQUEST)
    say(ada, *(f"Machine learning has {number} branches." for number in range(5)), role="assistant")
    assert route(ada) == "direct"


def test_a_subject_that_the_user_has_said_much_about_is_unclear(ada):
    say(ada, *(f"I finished week {number} of the machine learning course." for number in range(4)))
    assert route(ada) == "clarify"


def test_only_an_open_request_is_unclear(ada):
    ada.save(NOTE)
    assert route(ada, "what do you know about machine learning?") == "clarify"
    assert route(ada, "Tell me about my machine learning course") == "recall"
    assert route(ada, "How does machine learning work?") == "direct"
    assert route(ada, "what about machine learning?") != "clarify"
