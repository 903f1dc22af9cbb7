from datetime import UTC, datetime

import pytest

from routing.grammar.commands import read_commands

NOW = datetime(2026, 3, 4, 12, tzinfo=UTC)


def read(message):
    return [" | ".join([call.name, *call.arguments.values()]) for call in read_commands(message, NOW)]


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("Add the dentist to today's plan.", "daily_plan | add | the dentist | today"),
        ("can you add pay rent to my plan for friday please", "daily_plan | add | pay rent | friday"),
        ("add call Sam and Alex to my todo list", "daily_plan | add | call Sam and Alex"),
        ("Remind me to call the plumber on Monday", "daily_plan | add | call the plumber | Monday"),
        ("todo: fix the gate", "daily_plan | add | fix the gate"),
        ("whats on my plate today", "daily_plan | show | today"),
        ("mark dentist done", "daily_plan | complete | dentist"),
        ("I finished the report, mark it done", "daily_plan | complete | the report"),
        ("untick gym", "daily_plan | reopen | gym"),
        ("push gym to next tuesday", "daily_plan | move | gym | next tuesday"),
        ("take gym off my list", "daily_plan | remove | gym"),
        ("start a new thread about the Q3 launch", "thread_management | create | Q3 launch"),
        ("Log on the launch thread that it shipped", "thread_management | update | launch | it shipped"),
        ("Put the hiring thread on hold", "thread_management | pause | hiring"),
        ("what threads are open?", "thread_management | list"),
        ("My focus today is the budget", "session_state | set | the budget"),
        ("Make a new page called Ideas saying buy a boat.", "kb_write | Ideas | buy a boat. | create"),
        ("Replace the Menu page with: soup", "kb_write | Menu | soup | replace"),
        ("open [[Garden layout]]", "kb_read | Garden layout"),
        ("Which pages link to Pricing?", "kb_cross_reference | Pricing"),
    ],
)
def test_a_plain_command_is_read_as_a_call(message, call):
    assert read(message) == [call]


def test_several_commands_are_read_in_order():
    assert read("Start a thread called Move and add book the van to tomorrow's plan") == [
        "thread_management | create | Move",
        "daily_plan | add | book the van | tomorrow",
    ]


@pytest.mark.parametrize(
    "message",
    [
        "Put it on tomorrow's plan",
        "Search my notes on pricing, draft a launch story from them, and put it on tomorrow's plan",
        "Add three ideas to my plan",
        "Make a plan for tomorrow",
        "Write a page about volcanoes",
        "Add error handling to the plan",
        "Add a button to the login page",
        "Start a thread in Python that prints numbers",
        "Close the main thread",
        "Move the knight to e4",
        "Mark has finished",
        "Check the oven is off",
        "Remind me what I said about the loan",
        "Focus on the second paragraph",
        "What links smoking to cancer?",
        "What's on tonight?",
    ],
)
def test_what_needs_a_model_or_only_looks_like_a_command_is_not_read(message):
    assert read(message) == []
