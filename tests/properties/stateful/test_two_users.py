"""Two users chat, save, import, edit, regenerate, share, revoke and forget, in random order. See `machine.py`."""

import pytest
from django.db import connection
from hypothesis import HealthCheck, Phase, seed
from hypothesis import settings as hypothesis_settings
from hypothesis.stateful import run_state_machine_as_test

from tests.chat.talking import commits, model  # noqa: F401
from tests.properties.stateful import previews
from tests.properties.stateful.machine import QUESTIONS, TwoUsers
from tests.transfer import importing

pytestmark = commits


@pytest.fixture
def start(model, settings):  # noqa: F811
    settings.RECOLLECT_IDLE = 0
    return lambda: TwoUsers(model)


def run(start, number, **options):
    options = hypothesis_settings(suppress_health_check=list(HealthCheck), report_multiple_bugs=False, **options)
    run_state_machine_as_test(seed(number)(start), settings=options)


def check(machine):
    machine.what_was_acknowledged_is_found()
    machine.nobody_sees_what_is_private()
    machine.what_was_forgotten_is_in_no_table()


def walk(machine, steps):
    for step in steps:
        print(step)  # shown if it fails
        machine.take(step)
        check(machine)
    return machine


def test_in_random_order(start):
    run(start, 1, max_examples=5, stateful_step_count=22, phases=[Phase.generate])


@pytest.mark.slow
@pytest.mark.parametrize("number", [2, 3, 4])
def test_at_length(start, number):
    run(start, number, max_examples=25, stateful_step_count=50)


def test_every_step_once(start):
    """A short random run may miss some."""
    steps = [
        ("begin", "write"),
        ("tell_in_chat", "ada", "plan", False),
        ("regenerate", 1, False),
        ("ask", "ada in team", "What's on my plan?", 0, False),
        ("save", "bob in team", "mcp note"),
        ("ask", "bob", QUESTIONS[1], 0, True),
        ("edit_a_note_or_page", 0, True),
        ("use_an_openai_client", "ada", 0, False),
        ("forget", 0, "chat", "by word"),
        ("use_an_openai_client", "ada", 0, True),
        ("import_a_file", "ada in team", "message"),
        ("edit_a_message", 2),
        ("write_in_a_stale_tab", 3),
        ("work_with_a_coding_agent", "bob in team"),
        ("let_the_worker_summarize",),
        ("export_and_import", "ada"),
        ("forget", 2, "mcp", "by subject"),
        ("share", None),
        ("look_around", "bob", 0, "/memory"),
        ("forget", 2, "rest", "by subject"),
        ("delete_a_chat", 0),
    ]
    walk(start(), steps)


POEM = QUESTIONS[1]
ONCE_FAILED = {
    "a guest quoted a note's earlier version": [
        ("save", "ada in team", "rest note"),
        ("ask", "bob", POEM, 0, True),
        ("edit_a_note_or_page", 0, True),
        ("forget", 0, "rest", "by subject"),
    ],
    "a guest quoted a page's earlier version": [
        ("save", "ada in team", "rest page"),
        ("ask", "bob", POEM, 0, True),
        ("edit_a_note_or_page", 0, True),
        ("forget", 1, "rest", "by word"),
    ],
    "replies repeated a thread's title": [
        ("save", "ada in team", "rest thread"),
        ("ask", "bob", "List my threads", 0, True),
        ("ask", "ada", POEM, 1, True),
        ("forget", 0, "rest", "by subject"),
    ],
    "a former guest's reply repeated an earlier reply": [
        ("ask", "bob", POEM, 1, True),
        ("share", None),
        ("ask", "bob", POEM, 0, False),
        ("forget", 1, "rest", "by subject"),
    ],
    "an old order to remember is regenerated": [("tell_in_chat", "ada", "message", False), ("regenerate", 2, False)],
    "two names are spelt alike": [
        *[("save", "bob", "rest note"), ("save", "bob", "mcp note")] * 3,
        ("tell_in_chat", "ada in team", "message", False),
        ("forget", 0, "chat", "by word"),
    ],
}


@pytest.mark.parametrize("name", ONCE_FAILED)
def test_sequences_that_once_failed(start, name):
    walk(start(), [("begin", "write"), *ONCE_FAILED[name]])


def sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("damage", "step", "complaint"),
    [
        ("UPDATE memories_memory SET indexed = false", ("share", None), "is lost"),
        ("DELETE FROM memories_posting; UPDATE memories_passage SET encoder = ''", ("share", None), "not find"),
        ("UPDATE accounts_share SET workspace_id = {private}", ("share", "write"), "bob can read"),
        ("UPDATE accounts_share SET workspace_id = {private}", ("ask", "bob", QUESTIONS[1], 2, True), "a prompt"),
        ("UPDATE accounts_apikey SET name = 'Brindolk'", ("forget", 2, "rest", "by word"), "was forgotten, but"),
    ],
)
def test_each_invariant_notices_damage(start, damage, step, complaint):
    machine = walk(start(), [("begin", "write")])
    private = "(SELECT min(workspace_id) FROM memories_memory WHERE content ILIKE '%brindolk%')"
    sql(damage.format(private=private))
    with pytest.raises(AssertionError, match=complaint):
        walk(machine, [step])


@pytest.mark.slow
@pytest.mark.parametrize("route", previews.ROUTES)
def test_a_deletion_beyond_the_preview_is_noticed(start, route, monkeypatch):
    machine = walk(start(), [("begin", None), ("save", "ada", "rest note")])
    ada, unrelated, check_nothing = machine.people.apis["ada"], machine.ledger.facts[-1], previews.Effect.check_nothing

    def delete_after_the_preview(effect):
        check_nothing(effect)
        ada.send("DELETE", f"/v1/memories/{unrelated.id}")

    monkeypatch.setattr(previews.Effect, "check_nothing", delete_after_the_preview)
    with pytest.raises(AssertionError, match="The preview showed"):
        machine.forget(3, route, "by word")


@pytest.mark.slow
def test_an_export_that_lacks_something_is_noticed(start, monkeypatch):
    machine = walk(start(), [("begin", None)])
    before = importing.exported(machine.people.apis["ada"])
    machine.save("ada", "rest note")
    monkeypatch.setattr(importing, "exported", lambda _: before)
    with pytest.raises(AssertionError, match="The import lacks"):
        machine.export_and_import("ada")
