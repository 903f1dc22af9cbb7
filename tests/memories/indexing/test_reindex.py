import pytest
from django.core.management import call_command
from procrastinate.contrib.django.models import ProcrastinateJob

from memories import tasks
from memories.indexing import upkeep
from memories.models import Passage

BICYCLE = "My bicycle is green."


def vectors():
    return list(Passage.objects.order_by("pk").values_list("encoder", "vector"))


@pytest.fixture(params=[3, 384], ids=["of another size", "of the same size"])
def originals(ada, request):
    """The true vectors, after those of an earlier encoder have been put in their place."""
    ada.save_all([BICYCLE, "Thé 🍵 at four. " * 70 + "Taxes are due in April."], speaker="Ada")
    true = vectors()
    Passage.objects.update(encoder="earlier", vector=[1.0] + [0.0] * (request.param - 1))
    return true


def test_reindex_gives_each_stale_passage_the_vector_that_a_new_one_would_get(originals, capsys):
    call_command("reindex")
    assert vectors() == originals
    call_command("reindex")
    assert [line.split()[1] for line in capsys.readouterr().out.splitlines()] == ["3", "0"]


def test_search_works_meanwhile_and_never_compares_the_vectors_of_two_encoders(originals, ada):
    ada.save("The soup needs salt.")
    assert ada.search("bicycle")[0] == BICYCLE
    assert ada.search("bicycle", strategy="semantic") == ["The soup needs salt."]


def test_an_interrupted_run_is_queued_again_and_resumes(originals):
    assert next(upkeep.reembed(batch=1)) == 1
    assert upkeep.schedule_upkeep() == 2
    assert ProcrastinateJob.objects.get().task_name == tasks.reembed.name
    tasks.reembed()
    assert vectors() == originals


def test_an_empty_store_needs_nothing(db, capsys):
    call_command("reindex")
    assert "Embedded 0 passages" in capsys.readouterr().out
    assert (upkeep.schedule_upkeep(), ProcrastinateJob.objects.count()) == (0, 0)
