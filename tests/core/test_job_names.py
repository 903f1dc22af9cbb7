"""A queued job is stored under its task's name, so a name must neither change nor follow its module."""

from procrastinate.contrib.django import app

NAMES = """
    chat.tidy curation.enforce_retention curation.find_duplicates dashboard.delete_old_figures dashboard.fold
    effects.clear_old_words evaluation.perform evaluation.sweep experiments.recount experiments.shadow
    kos.check_servers labels.perform memories.build_indexes memories.reembed memories.review_pairs
    memproject.retry_stalled routing.delete_old_traces tools.delete_old_calls transfer.catch_up transfer.store
    transfer.sweep
""".split()


def test_jobs_of_earlier_releases_still_have_a_task():
    app.perform_import_paths()
    assert set(NAMES) <= app.tasks.keys()


def test_no_task_is_named_after_its_module():
    app.perform_import_paths()
    ours = [task for task in app.tasks.values() if task.queue != "builtin"]
    assert [task.name for task in ours if task.name.startswith(f"{task.func.__module__}.")] == []
