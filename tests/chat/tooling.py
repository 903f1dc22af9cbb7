"""Scripts for a model that calls tools."""

import json

from tests.chat.talking import data_of
from tests.scripted_model import streamed

REQUEST = "Search my notes on pricing, draft a launch story from them, and put it on tomorrow's plan"
PRICING = "Pricing: the Quillon tier costs 14 euros a month."


def calling(*calls, after=None):
    """Each call is a name and its arguments. As some servers do, it gives no index or id, and ends with `stop`."""
    functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in calls]
    return streamed(*filter(None, [after]), *({"tool_calls": [{"function": each}]} for each in functions))


def offered(request):
    return [tool["function"]["name"] for tool in request.get("tools", ())]


def results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def events(api, message, **fields):
    return data_of(api.post("/api/v1/chat", {"message": message, "stream": True, **fields}))


def plan_of(api, day="today"):
    return [item["text"] for item in api.get(f"/v1/plans/{day}").json()["items"]]


def launch(source, gate=None):
    """The model's part in REQUEST."""
    story = f"At dawn the Quillon tier opened, at 14 euros a month. [{source}]"
    return (
        calling(("kb_search", {"query": "pricing"})),
        calling(("delegate", {"agent": "creative", "task": "Draft a launch story from the pricing notes."})),
        streamed(*filter(None, [gate]), story),
        calling(
            ("kb_write", {"title": "Launch story", "content": story}),
            ("daily_plan", {"action": "add", "day": "tomorrow", "item": "Review the launch story"}),
        ),
        f"The story is drafted from your notes [{source}], and is on tomorrow's plan.",
    )
