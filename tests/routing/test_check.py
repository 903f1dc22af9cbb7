import pytest


@pytest.mark.parametrize(
    ("stored", "claim"),
    [
        ("Sam has three pets.", "Sam has three pets"),
        ("Sam has three pets.", "Sam has 3 pets"),
        ("Sam has three pets.", "Sam has pets"),
        ("The rent is 1,200 euros.", "The rent is 1200 euros"),
        ("The restaurant opens on Monday.", "The restuarant opens on Monday"),
        ("Priya lives in Amsterdam.", "Priya lives in Amsterdm"),
        ("Sam does not eat meat.", "Sam doesn't eat meat"),
        ("It rained all day. My bike is green. The shop was not open.", "My bike is green"),
        ("Sam likes tea but not coffee.", "Sam likes tea"),
        ("Sam has two cats and three dogs.", "Sam has three dogs and two cats"),
        ("The party is on 5 June.", "The party is on June 5"),
        ("The class has twenty-five pupils.", "The class has 25 pupils"),
    ],
)
def test_a_claim_that_memory_holds_is_supported_despite_wording_and_typos(ada, stored, claim):
    note = ada.save(stored)
    reply = ada.run("check", claim=claim)
    assert (reply["verdict"], reply["sources"]) == ("supported", [note["id"]])
    assert reply["consistency"] >= 0.7


@pytest.mark.parametrize(
    ("stored", "claim"),
    [
        ("My bike is green.", "My bike is not green"),
        ("Sam doesn't eat meat.", "Sam eats meat"),
        ("Sam has three pets.", "Sam has no pets"),
        ("I no longer work at Acme.", "I work at Acme"),
        ("Sam likes tea but not coffee.", "Sam likes coffee"),
        ("Sam likes tea but not coffee.", "Sam likes coffee but not tea"),
        ("Sam has three pets.", "Sam has four pets"),
        ("The rent is 1200 euros.", "The rent is 1250 euros"),
        ("The gate code is 48213.", "The gate code is 48231"),
        ("The meeting is at 10:30.", "The meeting is at 10:45"),
        ("The meeting is on Monday.", "The meeting is on Friday"),
        ("The wedding is in May.", "The wedding is in June"),
        ("Sam has two cats and three dogs.", "Sam has three cats and two dogs"),
        ("Sam is 30 and Priya is 40.", "Sam is 40 and Priya is 30"),
        ("The dose went from 10 to 20.", "The dose went from 20 to 10"),
        ("Sam is able to swim.", "Sam is unable to swim"),
    ],
)
def test_a_negation_or_a_changed_or_swapped_number_contradicts(ada, stored, claim):
    note = ada.save(stored)
    reply = ada.run("check", claim=claim)
    assert (reply["verdict"], reply["sources"]) == ("contradicted", [note["id"]])
    assert reply["consistency"] < 0.3


@pytest.mark.parametrize(
    ("stored", "claim"),
    [
        ("My bike is green.", "My bike is red"),
        ("Sam has three pets.", "Priya has three pets"),
        ("Sam has pets.", "Sam has three pets"),
        ("Is my bike green?", "My bike is green"),
        ("Priya lives in Austria.", "Priya lives in Australia"),
        ("The error was ERR4471.", "The error was ERR4472"),
    ],
)
def test_a_claim_that_memory_does_not_quite_make_is_not_supported(ada, stored, claim):
    ada.save(stored)
    reply = ada.run("check", claim=claim)
    assert reply["verdict"] != "supported"
    assert reply["consistency"] <= 0.5


@pytest.mark.parametrize("claim", ["Volcanoes erupt basalt", "it is", "???"])
def test_an_unrelated_claim_has_no_consistency_and_no_sources(ada, notes, claim):
    reply = ada.run("check", claim=claim)
    assert (reply["verdict"], reply["consistency"], reply["answer"]) == ("unknown", 0, [])


def test_the_newer_of_two_memories_decides(ada):
    ada.save("Sam has four pets.", timestamp="2025-06-01")
    ada.save("Sam has three pets.", timestamp="2024-06-01")
    assert ada.run("check", claim="Sam has three pets")["verdict"] == "contradicted"


def test_a_claim_deep_in_a_long_note_is_found(ada):
    ada.save("The weather was mild that day. " * 300 + "The gate word is quince.")
    assert ada.run("check", claim="The gate word is quince")["verdict"] == "supported"


def test_a_plain_question_is_checked_only_if_memory_bears_on_it(ada, notes):
    assert ada.ask("Is it true that Sam has four pets?")["verdict"] == "contradicted"
    assert ada.ask("Is it true that bats are blind?")["operation"] != "check"
