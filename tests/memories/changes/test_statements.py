from accounts.access import scope_of
from memories.changes import restore
from memories.changes.selectors import later_versions
from memories.changes.services import record_replacement
from memories.models import Memory, Statement


def outdated():
    found = Statement.objects.exclude(replaced_by=None).select_related("memory", "replaced_by")
    return {each.text: each.replaced_by.content for each in found}


def statement(text):
    return next(each for each in Statement.objects.select_related("memory") if text in each.text)


def test_a_model_outdates_one_statement_until_a_person_restores_it(ada, bob):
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

    restore(scope=scope_of(ada.user), memory=Memory.objects.get(pk=hens.memory_id))
    assert not record_replacement(older=hens, newer=fox)
    assert (outdated(), later_versions(scope_of(ada.user), [hens.memory_id])) == ({}, [])


def test_a_version_outdates_every_statement_until_it_is_forgotten(ada):
    ada.save("I keep three hens. My aunt is called Philippa.", external_id="about")
    new = ada.save("I keep five hens.", external_id="about")
    assert list(outdated().values()) == [new["content"]] * 2
    ada.send("DELETE", f"/v1/memories/{new['id']}")
    assert outdated() == {}
