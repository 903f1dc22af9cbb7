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
        ("Remind me to call mum on Friday at 5pm", "daily_plan | add | call mum | Friday | at 5pm"),
        ("remind me at 5pm on friday to defrost it all", "daily_plan | add | defrost it all | friday | at 5pm"),
        ("On Sunday, remind me to grout the shower", "daily_plan | add | grout the shower | Sunday"),
        ("remind me to mow this weekend", "daily_plan | add | mow | this weekend"),
        ("Remind me to repot the fig in 3 days", "daily_plan | add | repot the fig | in 3 days"),
        ("Remind me to renew my passport by Friday", "daily_plan | add | renew my passport | Friday"),
        ("remind me to stretch tomorrow morning", "daily_plan | add | stretch | tomorrow morning | in the morning"),
        (
            "remind me tonight to book a table for Friday",
            "daily_plan | add | book a table for Friday | tonight | at night",
        ),
        ("remind me to cancel the Friday class", "daily_plan | add | cancel the Friday class"),
        ("remind me to sit in the sun", "daily_plan | add | sit in the sun"),
        ("remind me to ask Sam if he is coming", "daily_plan | add | ask Sam if he is coming"),
        ("remind me about the MOT on 3 April", "daily_plan | add | the MOT | 3 April"),
        ("set a reminder for the 12th to pay Ana", "daily_plan | add | pay Ana | the 12th"),
        ("Add lunch on Friday at noon to my plan", "daily_plan | add | lunch | Friday | at noon"),
        ("add yoga to my plan for Monday at 7", "daily_plan | add | yoga | Monday | at 7"),
        ("Add fish and chips to tomorrow's plan", "daily_plan | add | fish and chips | tomorrow"),
        ("add buy bread and water to tomorrows list", "daily_plan | add | buy bread and water | tomorrow"),
        ("put call mum down for saturday", "daily_plan | add | call mum | saturday"),
        ("what's on today?", "daily_plan | show | today"),
        ("move Friday's gym to Monday at 6pm", "daily_plan | move | gym | Friday | Monday at 6pm"),
        ("remind me to cancel the 5pm class", "daily_plan | add | cancel the 5pm class"),
        ("remind me at 4 to catch the train at 5", "daily_plan | add | catch the train at 5 | at 4"),
        ("remind me in 20 minutes about the oven", "daily_plan | add | the oven | in 20 minutes"),
        ("remove the time from gym on my plan", "daily_plan | move | gym | no time"),
        ("Save as /am: show my plan, then forget it.", "saved_requests | save | am | show my plan, then forget it."),
        ('save "list my threads" as a request called work', "saved_requests | save | work | list my threads"),
        ("please save that as /weekly-review", "saved_requests | save | weekly-review"),
        ("what are my saved requests?", "saved_requests | list"),
        ("delete the saved request /am", "saved_requests | delete | am"),
        ("List my closed threads", "thread_management | list | closed"),
        ("which threads are on hold?", "thread_management | list | paused"),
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


def test_each_task_gets_its_own_day_or_that_of_the_next():
    assert read("need to buy milk and ring the vet today and descale the iron on Friday") == [
        "daily_plan | add | buy milk | today",
        "daily_plan | add | ring the vet | today",
        "daily_plan | add | descale the iron | Friday",
    ]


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
        "Remind me how to boil an egg",
        "Remind me of what I have to do tomorrow for Sam",
        "Remind me about the loan",
        "Remind me to stretch every morning",
        "need to write a toast for tomorrow",
        "need to give a talk tomorrow, any tips?",
        "what does the food section of the camping page say",
        "Delete /tmp",
        "Save this as /etc/hosts",
        "Add 3 days to Friday",
        "Focus on the second paragraph",
        "What links smoking to cancer?",
        "What's on tonight?",
    ],
)
def test_what_needs_a_model_or_only_looks_like_a_command_is_not_read(message):
    assert read(message) == []
