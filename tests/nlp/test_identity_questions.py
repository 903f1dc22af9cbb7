import pytest

from nlp.identity import Kind, answers, kinds_asked

ALEX = "My name is Alex and I study quantum computing"


@pytest.mark.parametrize(
    ("question", "sentence"),
    [
        ("What's my research area again?", ALEX),
        ("who am I?", ALEX),
        ("Do you remember what I study?", ALEX),
        ("Thanks. Can you remind me what my name is?", "call me Sam"),
        ("what do I do for a living?", "nurse here"),
        ("whats my job", "been teaching maths for ten years"),
        ("Where do I work?", "I'm a barista at Costa"),
        ("what can't I eat?", "Coeliac, so no gluten pls"),
        ("What am I allergic to?", "peanuts give me anaphylaxis"),
        ("Am I allergic to peanuts?", "I have a severe peanut allergy"),
        ("am I vegetarian?", "I'm not vegetarian any more"),
        ("What medication am I on?", "I take 50mg sertraline every morning"),
        ("What is my blood type?", "My blood type is O negative"),
        ("How old am I?", "I just turned 40"),
        ("when's my birthday?", "my bday is 12 june"),
        ("Where do I live?", "I moved to Leeds"),
        ("where am I from?", "I grew up in Glasgow"),
        ("What's my favourite colour?", "My favourite colour is teal"),
        ("Which units do I prefer?", "always answer in metric"),
        ("What's my sister's name?", "My sister Ana lives in Porto"),
        ("what is my dog called", "We have a puppy named Biscuit"),
        ("What's my partner's name?", "Sarah is my wife"),
        ("Where does my mom live?", "My mum lives in Hull"),
        ("How old is my daughter?", "My daughter Emma is 5"),
        ("How many kids do I have?", "dad of two"),
        ("Do I have any pets?", "I have a golden retriever"),
    ],
)
def test_a_statement_answers_a_question_on_its_topic(question, sentence):
    assert answers(question, sentence)


@pytest.mark.parametrize(
    ("question", "sentence"),
    [
        ("What is my blood type?", "I'm allergic to nuts"),
        ("What's my sister's name?", ALEX),
        ("What's my sister's name?", "My brother Tom lives in Leeds"),
        ("What's my sister's name?", "I have a sister and a brother called Tom"),
        ("What's my sister's name?", "My sister lives in Toronto"),
        ("What's my sister's name?", "My sister-in-law Ana is a vet"),
        ("What's my cat's name?", "I have a dog named Biscuit"),
        ("What's my name?", "My wife's name is Ana"),
        ("What's my name in Japanese?", ALEX),
        ("What's my surname?", ALEX),
        ("How old am I?", "my son is 7"),
        ("How old is my son?", "I have a son and my daughter is 5"),
        ("What am I allergic to?", "My son is allergic to eggs"),
        ("Am I allergic to shellfish?", "I'm allergic to nuts"),
        ("what can't I eat?", "I'm allergic to pollen"),
        ("Where do I live?", "I grew up in Glasgow"),
        ("Where do I live?", "I used to live in Rome"),
        ("Where do I work?", "I'm a nurse"),
        ("What's my job?", "My husband is a firefighter"),
        ("What's my favourite film?", "My favourite colour is teal"),
        ("What should I do?", "I'm a nurse"),
        ("What do I do now?", "I'm a nurse"),
        ("", ""),
    ],
)
def test_a_nearby_fact_is_no_answer(question, sentence):
    assert not answers(question, sentence)


@pytest.mark.parametrize(
    ("question", "kinds"),
    [
        ("What's my research area again?", {Kind.WORK}),
        ("what cant i eat", {Kind.HEALTH}),
        ("What's my sister's name?", {Kind.FAMILY}),
        ("what is your name?", set()),
        ("What colour is my bike?", set()),
        ("Where do penguins live?", set()),
    ],
)
def test_only_a_question_about_the_asker_has_kinds(question, kinds):
    assert kinds_asked(question) == kinds
