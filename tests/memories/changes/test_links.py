import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404

from accounts.access import scope_of
from accounts.models import Share
from memories.changes import note_changes, restore, settle, supersede
from memories.models import Memory, Pair
from memories.profile.selectors import profile_of

DOUBTFUL = ["I take the bus to work.", "I cycle to work now."]


def stored(api, texts):
    for text in texts:
        api.save(text)
    return [Memory.objects.get(content=text) for text in texts]


def successor(memory):
    return Memory.objects.get(pk=memory.pk).superseded_by


def supplied(api):
    return {fact.text.rstrip(".") for fact in profile_of(scope_of(api.user))}


def test_superseding_refuses_a_cycle(ada):
    scope, (one, two, three) = scope_of, stored(ada, ["Apples", "Pears", "Plums"])
    supersede(scope=scope(ada.user), older=one, newer=two)
    supersede(scope=scope(ada.user), older=two, newer=three)
    for newer in (one, three):
        with pytest.raises(ValidationError, match="itself"):
            supersede(scope=scope(ada.user), older=three, newer=newer)
    assert [successor(each) for each in (one, two, three)] == [two, three, None]


def test_only_those_who_may_write_change_a_link(ada, bob, unsure):
    older, newer = stored(ada, DOUBTFUL)
    actions = [
        lambda: supersede(scope=scope_of(bob.user), older=older, newer=newer),
        lambda: restore(scope=scope_of(bob.user), memories=[older]),
        lambda: settle(scope=scope_of(bob.user), pair=Pair.objects.get(), confirmed=True),
    ]
    for refusal in (Http404, PermissionDenied):
        for action in actions:
            with pytest.raises(refusal):
                action()
        Share.objects.get_or_create(workspace=older.workspace, user=bob.user)


def test_a_restored_memory_is_not_superseded_again(ada):
    older, newer = stored(ada, ["I live in Northby", "I moved to Southby"])
    restore(scope=scope_of(ada.user), memories=[older])
    note_changes([older, newer])
    assert successor(older) is None


@pytest.mark.parametrize("confirmed", [True, False])
def test_a_settled_pair_is_not_raised_again(ada, confirmed, unsure):
    older, newer = stored(ada, DOUBTFUL)
    settle(scope=scope_of(ada.user), pair=Pair.objects.get(), confirmed=confirmed)
    note_changes([older, newer])
    assert (successor(older), Pair.objects.get().state) == ((newer, "confirmed") if confirmed else (None, "dismissed"))


def test_an_anchor_loses_only_its_outdated_clauses(ada):
    stored(ada, ["My name is Alex and I live in Northby. I work at Hartwell.", "I moved to Southby"])
    assert supplied(ada) == {"I moved to Southby", "My name is Alex", "I work at Hartwell"}
    ada.save("I work at Pinecrest now.")
    assert supplied(ada) == {"I work at Pinecrest now", "I moved to Southby", "My name is Alex"}


def test_an_anchor_that_a_person_superseded_is_no_longer_supplied(ada):
    older, newer = stored(ada, ["I am allergic to peanuts.", "The tests came back clear."])
    supersede(scope=scope_of(ada.user), older=older, newer=newer)
    assert "I am allergic to peanuts" not in supplied(ada)
