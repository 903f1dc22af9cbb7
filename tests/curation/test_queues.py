"""Near-duplicates and contradictions."""

import pytest
from django.urls import reverse

from curation.duplicates import find_duplicates
from curation.models import Contradiction, Duplicate
from curation.review import differences
from memories.models import Memory, Pair, Passage
from tests.curation.curating import act, address, allow, chat_of, row

KEY, SAME_KEY = "The spare key is with Nadia.", "Nadia has the spare key"


def duplicates():
    return [(pair.older.content, pair.newer.content) for pair in Pair.objects.filter(kind="duplicate").order_by("pk")]


def decide(client, pair, decision):
    return client.post(reverse(f"admin:curation_{pair.kind}_act", args=[pair.pk]), {"decision": decision}, follow=True)


def queued(client, queue):
    return [each.pair for each in client.get(address(queue, "changelist")).context["comparisons"]]


@pytest.fixture
def pair(staff):
    older, newer = map(row, staff.save_all(["The boiler holds 80 litres.", "The boiler holds 120 litres."]))
    Pair.objects.all().delete()
    type(older).objects.update(superseded_by=None)
    return Pair.objects.create(workspace=older.workspace, kind="contradiction", older=older, newer=newer, score=0.6)


def test_rewordings_are_paired_and_look_alikes_are_not(ada):
    ada.save_all([KEY, "The spare tyre is in the boot.", "The spare key is not with Nadia.", SAME_KEY])
    ada.save_all([f"The blue garden shed by the north gate has {count} windows." for count in (2, 3)])
    for _ in range(2):
        chat_of(ada, "Can you write a short poem about rain?", "Rain falls on the old tin roof.", external_id=str(_))
    Memory.objects.update(superseded_by=None)  # the denial is taken for a change, which is not at issue here
    Pair.objects.all().delete()
    find_duplicates()
    assert duplicates() == [(KEY, SAME_KEY)]


def test_copies_in_different_workspaces_are_never_paired(ada, bob):
    ada.save(KEY), ada.save(KEY, workspace="other"), bob.save(KEY)
    assert find_duplicates() == 0


def test_each_round_takes_up_where_the_last_stopped_and_waits_for_vectors(ada, settings):
    ada.save(KEY)
    assert find_duplicates() == 0
    late = Passage.objects.filter(memory=row(ada.save(SAME_KEY)))
    late.update(encoder="")
    assert find_duplicates() == 0
    late.update(encoder=settings.RECOLLECT_ENCODER)
    assert [find_duplicates(), Pair.objects.all().delete()[0], find_duplicates()] == [1, 1, 0]


def test_a_round_reads_no_passage_unless_something_was_written(ada, django_assert_num_queries):
    ada.save(KEY)
    find_duplicates()
    with django_assert_num_queries(1) as asked:
        find_duplicates()
    assert "memories_passage" not in asked[0]["sql"]
    ada.save(SAME_KEY)
    assert find_duplicates() == 1


def test_a_copy_that_is_moved_in_is_paired(staff, client):
    copy, home = staff.save(SAME_KEY, workspace="other"), row(staff.save(KEY)).workspace
    find_duplicates()
    act(client, "move", [copy], post="yes", destination=home.pk)
    assert find_duplicates() == 1


@pytest.mark.parametrize(("decision", "superseded"), [("newer", [1, 0]), ("older", [0, 1]), ("both", [0, 0])])
@pytest.mark.parametrize("queue", [Contradiction, Duplicate])
def test_one_click_decides(pair, client, queue, decision, superseded):
    pair.kind = queue._meta.model_name
    pair.save()
    assert queued(client, queue) == [pair]
    decide(client, pair, decision)
    assert [bool(memory.superseded_by) for memory in Memory.objects.order_by("pk")] == superseded
    assert queued(client, queue) == []
    assert "has been decided" in decide(client, pair, decision).text


def test_differences_are_marked_and_explained(pair, client):
    assert "holds <mark>120</mark> litres" in client.get(address(Contradiction, "changelist")).text
    assert "conflict by a different number" in decide(client, pair, "explain").context["explanation"]


def test_a_model_explains_if_there_is_one(pair, client, model):
    model.says("The boiler was replaced.")
    assert "The boiler was replaced." in decide(client, pair, "explain").text


def test_others_pairs_are_hidden_and_then_only_readable(pair, api_for, client):
    other = api_for("cy", is_staff=True)
    client.force_login(other.user)
    assert queued(client, Contradiction) == []
    assert "no such pair" in decide(client, pair, "explain").text
    allow(other, "read_others")
    assert queued(client, Contradiction) == [pair]
    assert decide(client, pair, "newer").status_code == 403


@pytest.mark.parametrize(
    ("first", "second", "marked"),
    [
        ("I live in Old Northby.", "i live in Southby.", [["Old Northby"], ["Southby"]]),
        ("我的车是绿色的", "我的车是红色的", [["绿"], ["红"]]),
        ("Same.", "Same.", [[], []]),
    ],
)
def test_marking_keeps_the_text_whole(first, second, marked):
    sides = differences(first, second)
    assert ["".join(stretch.text for stretch in side) for side in sides] == [first, second]
    assert [[stretch.text for stretch in side if stretch.differs] for side in sides] == marked
