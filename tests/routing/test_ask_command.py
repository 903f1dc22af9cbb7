from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from routing.models import Trace


def ask(*arguments):
    call_command("ask", *arguments, stdout=(output := StringIO()))
    return output.getvalue()


def test_it_prints_the_answer_its_level_and_its_sources(notes):
    output = ask("ada", "Who is my dentist?")
    assert "Dr. Okafor" in output
    assert "Level 2" in output
    assert f"Sources: {notes['dentist']}" in output
    assert Trace.objects.get().query == "Who is my dentist?"


def test_the_question_needs_no_quotes_and_may_be_kept_to_a_workspace(ada, notes):
    ada.save("Standup is at nine.", workspace="work")
    assert ask("ada", "how", "many", "notes", "--workspace", "work").startswith("You have 1 note.")


def test_a_written_answer_is_followed_by_what_it_cites(notes, model):
    model.says(f"Keep them at the top [{notes['react']}].")
    output = ask("ada", f"Summarize {notes['react']}")
    assert output.startswith("Keep them at the top")
    assert "“React hooks must be called" in output


def test_a_memory_cannot_send_controls_to_the_terminal(ada):
    assert ask("ada", ada.save("Red \x1b[31m alert")["id"]).startswith("Red [31m alert")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["zed", "Hello?"], "no user named 'zed'"),
        (["ada", " "], "question must hold"),
        (["ada", "Show mem_zzz9"], "no such memory"),
        (["ada", "tea", "--workspace", "zed/secret"], "no such workspace"),
    ],
)
def test_a_failure_names_its_cause(ada, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        ask(*arguments)
