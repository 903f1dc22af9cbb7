import pytest

from nlp.traits import Trait, traits_of


@pytest.mark.parametrize(
    "text",
    [
        "Always give me metric units.",
        "Thanks. And please never suggest peanuts.",
        "From now on, answer in French",
        "When I ask for a recipe, list the allergens.",
        "Don’t ever book me a night flight",
    ],
)
def test_a_standing_instruction_is_recognised(text):
    assert traits_of(text) & Trait.INSTRUCTION


@pytest.mark.parametrize(
    "text",
    [
        "Never mind, I found it.",
        "Never been to Oslo.",
        "The bus is always late.",
        "Always give me metric units. " + "Here is the report that I mentioned. " * 20,
    ],
)
def test_other_uses_of_its_words_are_no_instruction(text):
    assert not traits_of(text) & Trait.INSTRUCTION
