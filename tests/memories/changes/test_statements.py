import pytest

from accounts.access import scope_of
from memories.changes import judge, restore
from memories.changes.selectors import later_versions
from memories.changes.services import record_replacement
from memories.indexing import backlog, maintenance
from memories.models import Memory, Pair, Passage, Statement


def outdated():
    found = Statement.objects.exclude(replaced_by=None).select_related("memory", "replaced_by")
    return {each.text: each.replaced_by.content for each in found}


def statement(text):
    return next(each for each in Statement.objects.select_related("memory") if text in each.text)


def test_a_model_outdates_one_statement_until_a_person_restores_it(ada, bob, monkeypatch):
    monkeypatch.setattr(judge, "log_odds", lambda cases: [-2.0] * len(cases))
    ada.save_all(["I keep three hens. My aunt is called Philippa.", "I saw a fox in the garden."])
    hens, fox = statement("hens"), statement("fox")
    assert not record_replacement(older=fox, newer=hens)
    assert record_replacement(older=hens, newer=fox)
    assert outdated() == {hens.text: fox.text}
    (later,) = later_versions(scope_of(ada.user), [hens.memory_id])
    assert (later.newer_id, later.is_sure, later.outdated, later.replacing) == (
        fox.memory_id,
        True,
        {hens.pk},
        {fox.pk},
    )
    assert later_versions(scope_of(bob.user), [hens.memory_id]) == []

    restore(scope=scope_of(ada.user), memories=[Memory.objects.get(pk=hens.memory_id)])
    assert not record_replacement(older=hens, newer=fox)
    assert (outdated(), later_versions(scope_of(ada.user), [hens.memory_id])) == ({}, [])


def test_a_version_outdates_every_statement_until_it_is_forgotten(ada):
    ada.save("I keep three hens. My aunt is called Philippa.", external_id="about")
    new = ada.save("I keep five hens.", external_id="about")
    assert list(outdated().values()) == [new["content"]] * 2
    ada.send("DELETE", f"/v1/memories/{new['id']}")
    assert outdated() == {}


def test_a_far_fetched_claim_of_a_model_is_only_queued(ada):
    ada.save_all(["My aunt is called Philippa.", "I bought a new kettle."])
    assert not record_replacement(older=statement("aunt"), newer=statement("kettle"))
    assert (outdated(), Pair.objects.get().state) == ({}, "open")


def test_only_the_changed_clause_is_outdated_through_forgetting_and_an_upgrade(ada):
    _, middle, last = ada.save_all(
        ["I am allergic to nuts. I live in Northby.", "I moved to Southby", "I moved to Westby"]
    )
    (later,) = later_versions(scope_of(ada.user), [statement("Northby").memory_id])
    assert (later.newer_id, later.between) == (statement("Westby").memory_id, (statement("Southby").memory_id,))
    ada.send("DELETE", f"/v1/memories/{middle['id']}")
    assert outdated() == {"I live in Northby.": last["content"]}

    Statement.objects.all().delete()
    Passage.objects.update(is_parsed=False)
    maintenance.queue_stale()
    backlog.catch_up()
    assert outdated() == {"I live in Northby.": last["content"]}


@pytest.mark.parametrize("keep_version", [True, False])
def test_an_edit_of_either_memory_keeps_the_links_of_its_other_clauses(ada, monkeypatch, keep_version):
    old, new = ada.save_all(["I am allergic to nuts. I live in Northby.", "I keep hens. I moved to Southby."])
    monkeypatch.setattr(judge, "log_odds", lambda cases: [-5.0] * len(cases))  # it would not find the link again

    def edit(memory, content):
        ada.send("PATCH", f"/v1/memories/{memory['id']}", {"content": content, "keep_version": keep_version})
        found = later_versions(scope_of(ada.user), [Memory.objects.get(content__contains="sesame").pk])
        texts = {each.pk: each.text for each in Statement.objects.all()}
        return [[texts[pk] for pk in (*each.outdated, *each.replacing)] for each in found if each.is_sure]

    link = ["I live in Northby.", "I moved to Southby."]
    assert edit(old, "I am allergic to sesame. I live in Northby.") == [link]
    assert edit(new, "I keep three ducks. I moved to Southby.") == [link]
    assert edit(new, "I keep three ducks. I visited Southby.") == []


def test_an_edit_outdates_all_of_the_earlier_text(ada):
    note = ada.save("I am allergic to nuts. I live in Northby.")
    ada.send("PATCH", f"/v1/memories/{note['id']}", {"content": "I live in Southby.", "keep_version": True})
    assert outdated() == dict.fromkeys(["I am allergic to nuts.", "I live in Northby."], "I live in Southby.")
