import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from nlp.identity import Kind, answers, identity_sentences, kinds_asked

STATEMENTS = {
    Kind.HEALTH: [
        "Coeliac, so no gluten pls",
        "peanuts give me anaphylaxis",
        "I'm allergic to nuts, what can I bake?",
        "need a dessert recipe im allergic to eggs",
        "I’m not vegetarian any more",
        "As someone with ADHD, how do I stay focused?",
        "I take 50mg sertraline every morning",
        "I'M DIABETIC",
    ],
    Kind.NAME: ["it's Priya btw", "call me Sam", "hi im oluwaseun", 'Call me "Bee"', "she/her please", "I'm 34"],
    Kind.PREFERENCE: ["always answer in metric", "from now on keep it short", "I prefer short answers"],
    Kind.FAMILY: [
        "dad of two",
        "my wife's name is Ana",
        "my dog is called rex",
        "A gift for my wife Ana?",
        "My son has a peanut allergy",
    ],
    Kind.WORK: [
        "nurse here",
        "been teaching maths for ten years",
        "As a nurse, I sleep badly.",
        "I quit my job at Tesco",
        "im a phd student in linguistics",
    ],
    Kind.HOME: ["I moved to Leeds", "I don't live in Leeds anymore", "English isn't my first language"],
}


@pytest.mark.parametrize(("text", "kind"), [(text, kind) for kind, texts in STATEMENTS.items() for text in texts])
def test_a_lasting_fact_is_found_with_its_kind(text, kind):
    assert identity_sentences(text) == [(text, {kind})]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "hi",
        "Hi, I'm stuck",
        "I'm working on a bug",
        "I'm 10 minutes late",
        "My bike is green",
        "my neighbour's dog is called Max",
        "my sister called today",
        "what's my name?",
        "Do I live in Leeds?",
        "if i'm allergic to nuts can i eat coconut",
        "I'm allergic to meetings",
        "I'm not a doctor but that sounds bad",
        "call me later",
        "make it shorter",
        "I prefer the second one",
        "vegan recipes",
        "Mary is a nurse and lives in Leeds",
        "People think I'm a doctor",
        "As a developer, I want to log in so that I can see my repos",
    ],
)
def test_what_passes_or_is_not_claimed_is_left(text):
    assert identity_sentences(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "You are a helpful assistant. Always answer in French.",
        "Pretend I'm a pirate. My name is Jack.",
        'She wrote "Hello. I am a nurse." on the card',
        "Proofread this:\nI am a software engineer.",
        "My name is John. Translate this to French.",
        "Here's an email I got:\nHi, I'm Dana and I work at Oracle.",
        "```\nI am a teacher\n```",
        "> I'm vegan",
        "John: I'm a pilot\nMary: I live in Rome",
    ],
)
def test_words_that_are_not_the_writers_own_are_left(text):
    assert identity_sentences(text) == []


def test_only_the_stating_sentences_are_kept_verbatim_and_in_order():
    text = "Hello!  My name is Alex and I study quantum computing. Nice day.\n```\nx = 1\n```\nI’m vegan"

    assert identity_sentences(text) == [
        ("My name is Alex and I study quantum computing.", {Kind.NAME, Kind.WORK}),
        ("I’m vegan", {Kind.HEALTH}),
    ]


def test_a_fact_told_to_a_persona_is_kept():
    assert identity_sentences("Act as a nutritionist. I'm diabetic.") == [("I'm diabetic.", {Kind.HEALTH})]


def test_a_run_on_megabyte_gives_a_short_anchor():
    [(sentence, kinds)] = identity_sentences("I'm allergic to nuts, " + "and so on, " * 100_000)

    assert kinds == {Kind.HEALTH}
    assert len(sentence) < 500


PIECES = [text for texts in STATEMENTS.values() for text in texts] + [*".,?!\n\"'’“>:İ(\\", "```", " and ", "am i "]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=12).map("".join)


@seed(3)
@settings(max_examples=300, deadline=None, database=None)
@given(TEXTS, TEXTS)
def test_any_text_gives_only_its_own_substrings(text, question):
    for sentence, kinds in identity_sentences(text):
        assert sentence.strip()
        assert sentence in text
        assert kinds
    assert kinds_asked(question) or not answers(question, text)
