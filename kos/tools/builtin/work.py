"""The tools for daily plans, threads of work and session state."""

from typing import Any

from kos.tools.types import BuiltIn
from kos.work.tools import plan, state, thread


def _schema(actions: str, meaning: str, **texts: str) -> dict[str, Any]:
    action = {"type": "string", "enum": actions.split(), "description": meaning}
    others = {name: {"type": "string", "description": description} for name, description in texts.items()}
    return {"type": "object", "properties": {"action": action, **others}, "required": ["action"]}


TOOLS = [
    BuiltIn(
        name="daily_plan",
        description="Show or change the user's to-do list for a day: add a task, tick it off, move it or remove it.",
        parameters=_schema(
            "show add complete reopen move remove clear",
            "complete ticks an item off; reopen undoes that; clear empties the whole day.",
            item="The text of one task, or a few words of an existing one.",
            day="Which day's plan, as the user said it: tomorrow, Friday, 3 March. Default: today.",
            to="For move only: the new day.",
        ),
        service="work",
        run=plan.run,
        only_reads=lambda arguments: arguments.get("action") == "show",
        concern=plan.concern,
        is_personal=True,
        is_blind=lambda arguments: arguments["action"] == "add",
        examples=(
            "Add the dentist to today's plan",
            "Put it on tomorrow's plan",
            "What's on my to-do list?",
            "What do I still have to get done today?",
            "I've paid the rent, tick that off",
            "Mark the tax return as done",
            "Push the gym session to Friday",
            "Take the car wash off my list",
            "Remind me to call the plumber on Monday",
            "Schedule some time next Tuesday to review the draft",
            "Show my agenda for 3 March",
            "Turn these steps into tasks for this week",
        ),
    ),
    BuiltIn(
        name="thread_management",
        description="Track the user's ongoing projects as threads of work: list, show, start, log progress on, pause, "
        "resume or close one.",
        parameters=_schema(
            "list show create update rename pause resume close delete",
            "update adds a note to a thread's log.",
            title="The thread's title, or a few words of it.",
            note="A line of progress to log.",
            to="For rename only: the new title.",
        ),
        service="work",
        run=thread.run,
        only_reads=lambda arguments: arguments.get("action") in ("list", "show"),
        concern=thread.concern,
        writes_to=thread.writes_to,
        examples=(
            "Start a thread for the kitchen renovation",
            "Which projects do I have going?",
            "List my open threads",
            "Where did I leave off with the grant application thread?",
            "Log on the launch thread that the copy is approved",
            "Add a progress note to my thesis project",
            "Put the website redesign on hold",
            "Pick the hiring thread back up",
            "The move is finished, close that thread",
            "What's the status of the migration project?",
            "Keep track of this as an ongoing piece of work",
            "Delete the old podcast thread",
        ),
    ),
    BuiltIn(
        name="session_state",
        description="Get, set or clear the user's current focus and domain, which last across conversations.",
        parameters=_schema(
            "get set clear",
            "clear empties both, or only the one that is given.",
            focus="What the user is concentrating on, or a thread's title.",
            domain="The field of work, such as technical, business or creative.",
        ),
        service="work",
        run=state.run,
        only_reads=lambda arguments: arguments.get("action") == "get",
        is_personal=True,
        examples=(
            "Set my focus to the product launch",
            "What's my current focus?",
            "What was I concentrating on?",
            "From now on I'm focusing on the thesis",
            "Make the budget my main priority for now",
            "Clear my focus",
            "Switch to the creative domain",
            "Which domain are we in?",
            "Change my working context to business",
            "Show my session state",
            "Reset my focus and domain",
            "I'm switching over to work on the garden project",
        ),
    ),
]
