import pytest

from accounts.access import scope_of
from accounts.audience import audience_of
from inference.encoder import current_encoder
from kos.work import indexing, search
from kos.work.models import Note, SearchEntry
from nlp.terms import query_terms
from tests.kos.work.working import plan, share, start


def find(api, question, **where):
    audience = audience_of(scope_of(api.user), **where)
    return search.find(audience, query_terms(question), current_encoder().encode_query(question))


@pytest.fixture
def work(ada):
    thread = start(ada, "Bathroom refit", workspace="home", note="The tiler quoted 1,900 for the floor")
    start(ada, "Choir", note="We sing the Requiem in spring")
    ada.send("PATCH", f"/v1/threads/{thread['id']}", {"status": "closed"})
    return plan(ada, "Take the puppy for her jabs", "Renew the parking permit", date="2031-05-06")


def test_notes_and_items_are_found_by_words_title_and_meaning(ada, work):
    note = find(ada, "What did the tiler quote?")[0]
    assert (note.thread, note.done, note.coverage) == ("Bathroom refit", True, 1)
    assert find(ada, "bathroom refit")[0].id == note.id
    item, *others = find(ada, "When is the dog's vaccination?")
    assert (item.id, str(item.day), item.coverage) == (work[0]["id"], "2031-05-06", 0)
    assert item.closeness > 3 > max(each.closeness for each in others)


def test_only_what_the_audience_may_read_is_found(ada, bob, work, django_assert_num_queries):
    audience, vector = audience_of(scope_of(bob.user)), current_encoder().encode_query("tiler")
    with django_assert_num_queries(1):
        assert search.find(audience, ["tiler"], vector) == []
    share(ada, "home", bob)
    for found in (find(bob, "permit"), find(ada, "permit", named="home"), find(ada, "permit", stored_in="home")):
        assert [each.thread for each in found] == ["Bathroom refit"]
    Note.objects.update(private=True)
    assert find(bob, "tiler") == find(ada, "tiler", stored_in="home") == []


def test_the_index_follows_edits_and_a_change_of_encoder(ada, work):
    ada.send("PATCH", f"/v1/plans/2031-05-06/items/{work[1]['id']}", {"text": "Post the lease"})
    assert not SearchEntry.objects.filter(terms__contains=["permit"]).exists()
    SearchEntry.objects.update(encoder="other", vector=[1, 0])
    SearchEntry.objects.exclude(note=None).delete()
    assert (find(ada, "lease")[0].text, find(ada, "lease")[0].closeness) == ("Post the lease", 0)
    indexing.index_pending()
    assert min(find(ada, words)[0].closeness for words in ("lease", "tiler")) > 3
