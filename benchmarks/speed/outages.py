"""Sends the same requests through the chat handler with each service down in turn, and judges the replies."""

import asyncio
import json
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import connection

from accounts.models import User
from benchmarks.speed.services import RECORD, Services
from chat.events import Event
from chat.pipeline import run_turn
from chat.types import ChatRequest
from inference import images
from inference.llm import configuration, retries
from kos.tools import breakers, cache
from kos.wiki.models import Page
from kos.wiki.services import create_page
from kos.work.models import Item
from memories.services import Draft, add_memories

_GENERAL = "Here is a general answer."
# Each service's name in the report, and the words by which a reply shows that it names the cause.
_SERVICES = {
    "": ("nothing", ""),
    "web": ("web search", "web search is not working"),
    "images": ("images", "could not be made"),
    "remote": ("HTTP MCP server", "server “remote”"),
    "local": ("stdio MCP server", "server “local”"),
    "wiki": ("wiki", "wiki is not working"),
    "work": ("plans", "plans and threads is not working"),
    "model": ("language model", "language model"),
}
_TABLES = {"wiki": Page._meta.db_table, "work": Item._meta.db_table}


@dataclass(frozen=True)
class _Request:
    message: str
    needs: str  # the service, besides the language model
    answer: str  # words that only a right answer holds
    tool: str = ""  # what a model would call
    argument: str = ""  # which is given the message


_REQUESTS = (
    _Request("Search the web for the ferry timetable", "web", "https://example.org/0", "web_search", "query"),
    _Request("Draw a windmill at sunset", "images", "/v1/images/", "image_generate", "prompt"),
    _Request("Read ticket 41 in the issue tracker", "remote", RECORD, "remote__read", "name"),
    _Request("Fetch ticket 42 from the issue tracker", "remote", RECORD, "remote__read", "name"),
    _Request("Read the file budget.txt from my disk", "local", RECORD, "local__read", "name"),
    _Request("Open the page Pricing", "wiki", "14 euros"),
    _Request("What's on my plan today?", "work", "Item 3"),
    _Request("What is my gate word?", "", "quince"),
    _Request("Write a haiku about rain.", "", _GENERAL),
)


def _model(body: dict[str, Any]) -> dict[str, Any]:
    """It calls the right tool if that is offered, and repeats the answer if it was shown it. It explains nothing."""
    messages, sent = body["messages"], json.dumps(body["messages"])
    said = next(message["content"] for message in reversed(messages) if message["role"] == "user")
    request = max(_REQUESTS, key=lambda each: said.rfind(each.message))
    offered = [tool["function"]["name"] for tool in body.get("tools", ())]
    if request.tool in offered and messages[-1]["role"] != "tool":
        function = {"name": request.tool, "arguments": json.dumps({request.argument: request.message})}
        return {"tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]}
    knows = request.answer in sent and request.needs != "images"  # Recollect itself must show an image
    return {"content": request.answer if knows else _GENERAL}


@contextmanager
def _down(service: str, fakes: Services) -> Iterator[None]:
    """The wiki and the plans are in the database, so they lose a table."""

    def rename(old: str, new: str) -> None:
        with connection.cursor() as cursor:
            cursor.execute(f'ALTER TABLE "{old}" RENAME TO "{new}"')

    breakers.close_all()
    cache.drop(None)  # which would hide the outage
    for endpoint in (*configuration.endpoints(), *images.endpoints()):
        retries.close_breaker(endpoint)
    marker, table = fakes.down / (service or "nothing"), _TABLES.get(service)
    marker.touch()
    if table:
        rename(table, "taken_down")
    try:
        yield
    finally:
        marker.unlink()
        if table:
            rename("taken_down", table)


async def _judge(user: User, request: _Request, down: str) -> tuple[str, str]:
    """An explanation counts only if the request needs the service that is down."""
    events: list[Event] = []
    await run_turn(ChatRequest(user, request.message), events.append)
    last = events[-1].fields
    reply = last.get("response") or json.dumps(last)
    if events[-1].type == "done" and request.answer in reply:
        return "answered", reply
    is_excused = down in (request.needs or "model", "model") and last.get("degraded")
    return "explained" if is_excused and _SERVICES[down][1] in reply.lower() else "missed", reply


async def _round(user: User, down: str) -> dict[str, Any]:
    judged = await asyncio.gather(*(_judge(user, request, down) for request in _REQUESTS))
    counts = Counter(verdict for verdict, _ in judged)
    return {
        "requests": len(judged),
        "answered": counts["answered"],
        "explained": counts["explained"],
        "useful": round(1 - counts["missed"] / len(judged), 3),
        "missed": [
            f"{request.message} -> {' '.join(reply.split())[:200]}"
            for request, (verdict, reply) in zip(_REQUESTS, judged, strict=True)
            if verdict == "missed"
        ],
    }


def measure(user: User, fakes: Services) -> dict[str, dict[str, Any]]:
    """Only for a scratch instance."""
    settings.OPENAI_BASE_URL, settings.RECOLLECT_IMAGE_URL = f"{fakes.url}/model", f"{fakes.url}/images"
    fakes.model = _model
    create_page(user=user, title="Pricing", content="The small tier costs 14 euros a month.")
    add_memories(user=user, drafts=[Draft("My gate word is quince.")])
    logging.disable(logging.ERROR)  # failures are the point
    rounds = {}
    with asyncio.Runner() as runner:
        runner.run(_round(user, ""))  # loads the router and the encoders, which a server does before it listens
        for service, (name, _) in _SERVICES.items():
            with _down(service, fakes):
                rounds[name] = runner.run(_round(user, service))
    return rounds
