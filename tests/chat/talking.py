"""Chat as its clients do it. Turns run on threads of their own, so these tests commit for real."""

import json

import pytest
from asgiref.sync import async_to_sync
from django.core.cache import cache

from tests.scripted_model import scripted_model

commits = pytest.mark.django_db(transaction=True)


@pytest.fixture
def model(settings):
    cache.clear()
    with scripted_model(settings) as model:
        yield model


def say(api, message, conversation=None, **fields):
    """`conversation` is an earlier reply."""
    return api.ok(
        "/api/v1/chat",
        {"message": message, "conversation_id": conversation and conversation["conversation_id"], **fields},
    )


def talk(api, *messages, **fields):
    """One conversation. Returns its last reply."""
    reply = None
    for message in messages:
        reply = say(api, message, reply, **fields)
    return reply


def transcript(api, reply):
    return [
        message["content"] for message in api.get(f"/v1/conversations/{reply['conversation_id']}").json()["messages"]
    ]


def listed(api, **filters):
    return [memory["content"] for memory in api.get("/v1/memories", **filters).json()["results"]]


def data_of(response):
    """The data lines of server-sent events."""

    async def read():
        return b"".join([piece async for piece in response.streaming_content]).decode()

    assert response["Content-Type"] == "text/event-stream"
    lines = [line.removeprefix("data: ") for line in async_to_sync(read)().split("\n") if line.startswith("data: ")]
    return [line if line == "[DONE]" else json.loads(line) for line in lines]
