from functools import cache

import pytest
from django.core.management import CommandError, call_command
from procrastinate.contrib.django.models import ProcrastinateJob

from inference import classifier, encoder
from memories import tasks
from memories.indexing import backlog, late_entries, maintenance
from memories.models import Passage, Pending, Statement

OTHER = "intfloat/e5-small-v2"
BICYCLE = "My bicycle is green."


def vectors():
    return [
        row for model in (Passage, Statement) for row in model.objects.order_by("pk").values_list("encoder", "vector")
    ]


@pytest.fixture(params=[3, 384], ids=["of another size", "of the same size"])
def originals(ada, request):
    """The true vectors, after those of an earlier encoder have been put in their place."""
    ada.save_all([BICYCLE, "Thé 🍵 at four. " * 70 + "Taxes are due in April."], speaker="Ada")
    true = vectors()
    for model in (Passage, Statement):
        model.objects.update(encoder="earlier", vector=[1.0] + [0.0] * (request.param - 1))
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


def test_an_interrupted_run_is_queued_again_and_resumes(originals, monkeypatch):
    monkeypatch.setattr(backlog, "STEP", 1)
    maintenance.queue_stale()
    assert len(backlog.step(Pending.objects.all())) == 1
    assert maintenance.schedule_maintenance() < 3
    assert ProcrastinateJob.objects.get().task_name == tasks.catch_up.name
    tasks.catch_up()
    assert vectors() == originals


def test_a_memory_that_only_awaits_the_search_for_changes_is_embedded_again(originals):
    memory = Passage.objects.first().memory
    Pending.objects.all().delete()
    ids = {"owner_id": memory.owner_id, "workspace_id": memory.workspace_id}
    Pending.objects.create(memory=memory, stage=0, said_at=memory.timestamp, passages=1, finds_changes=True, **ids)
    maintenance.queue_stale()
    tasks.catch_up()
    assert vectors() == originals


def test_an_empty_store_needs_nothing(db, capsys):
    call_command("reindex")
    assert "Embedded 0 passages" in capsys.readouterr().out
    assert (maintenance.schedule_maintenance(), ProcrastinateJob.objects.count()) == (0, 0)


def test_case_21_reindex_switches_the_encoder_while_search_goes_on(ada, settings, monkeypatch, capsys, tmp_path):
    ada.save_all([BICYCLE, "The soup needs salt."])
    with pytest.raises(CommandError, match="environment wins"):
        call_command("reindex", encoder=OTHER)
    settings.ENCODER_IS_FIXED, found, store = False, [], late_entries.store_passages

    def search_and_store(made):
        found.append(ada.search("bicycle")[0])
        return store(made)

    monkeypatch.setattr(late_entries, "store_passages", search_and_store)
    # A few examples of each label, so that the classifiers are soon fitted, and apart from the real weights.
    read = classifier.read_labelled

    def sample(folder, labels):
        return [each for label in labels for own in [read(folder, (label,))] for each in own[:: len(own) // 8 + 1]]

    monkeypatch.setattr(classifier, "read_labelled", sample)
    monkeypatch.setattr(classifier, "model_folder", lambda name: tmp_path)
    monkeypatch.setattr(classifier, "_load", cache(classifier._load.__wrapped__))
    call_command("reindex", encoder=OTHER)
    assert found == [BICYCLE]
    assert {name for name, _ in vectors()} == {encoder.current_encoder().name} == {OTHER}
    assert ada.search("What colour is my two-wheeler?", strategy="semantic")[0] == BICYCLE
    assert f"The encoder is now {OTHER}" in capsys.readouterr().err
