import pytest
from django.db import connection

from memories.models import IndexSize, Memory, Passage, Posting
from memories.services import Draft, add_memories


def delete(api, memory):
    return api.send("DELETE", f"/v1/memories/{memory['id']}")


def derive(api, content, source, **fields):
    draft = Draft(content, type="summary", sources=(Memory.objects.get(content=source),), **fields)
    return add_memories(user=api.user, drafts=[draft])[0]


def index():
    sizes = [size | {"writes": None} for size in IndexSize.objects.values()]  # which only ever grows
    return sizes, Passage.objects.count(), Posting.objects.count()


def tables_holding(word):
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT 1 FROM "{table}" AS whole WHERE whole::text ILIKE %s', [f"%{word}%"])
            if cursor.fetchone():
                yield table


def test_a_deleted_memory_leaves_the_index_as_it_was_before(ada):
    ada.save("Green tea.")
    before = index()
    memory = ada.save("The gate word is quince. " * 100, speaker="Ada", metadata={"tags": ["gates"]})
    assert delete(ada, memory).status_code == 204
    assert index() == before
    assert ada.search("quince") in ([], ["Green tea."])
    assert delete(ada, memory).status_code == ada.get(f"/v1/memories/{memory['id']}").status_code == 404


def test_all_that_was_derived_goes_too_and_the_word_is_in_no_table(ada):
    memory = ada.save("Locker word is plumtree")
    derive(ada, "It is plumtree.", "Locker word is plumtree")
    derive(ada, "In short: plumtree.", "It is plumtree.", workspace="digests")
    ada.search("plumtree")
    assert "memories_posting" in tables_holding("plumtre")
    delete(ada, memory)
    assert list(tables_holding("plumtre")) == []
    assert set(IndexSize.objects.values_list("passages", "terms")) == {(0, 0)}


def test_deleting_a_summary_keeps_its_source(ada):
    ada.save("Tea.")
    delete(ada, {"id": derive(ada, "About tea.", "Tea.").public_id})
    assert Memory.objects.get().content == "Tea."


def test_what_a_deleted_memory_superseded_stands_again(ada):
    old, new = ada.save_all(["I live in Northby.", "I moved to Southby."])
    assert ada.get(f"/v1/memories/{old['id']}").json()["superseded_by"] == new["id"]
    delete(ada, new)
    assert ada.get("/v1/memories").json()["results"] == [old | {"superseded_by": None}]


@pytest.mark.parametrize("id", ["1", "mem_", "mem_-1", "mem_é", "mem_" + "z" * 12, "mem_" + "z" * 40, "conv_1"])
def test_a_malformed_id_is_a_404(ada, id):
    assert delete(ada, {"id": id}).status_code == 404
