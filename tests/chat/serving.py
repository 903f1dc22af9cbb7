"""One real instance for the chat tests that need daphne. Through a gateway key, each test is a user of its own."""

import json
from contextlib import contextmanager
from uuid import uuid4

import httpx2
import pytest

from tests.memproject.instances import Instance
from tests.scripted_model import running_model

PASSWORD, SUMMARY = "correct horse battery", "They talked it over."
SET_UP = f"""
from accounts.keys import create_key
from accounts.models import User
owner = User.objects.create_user("owner", password="{PASSWORD}", is_staff=True)
print(create_key(user=owner, name="tests", gateway=True)[1])
"""


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    with running_model() as model:
        variables = {"OPENAI_BASE_URL": model.url, "RECOLLECT_MODEL": "scripted", "RECOLLECT_IDLE": "1"}
        with Instance(tmp_path_factory.mktemp("chat"), **variables) as instance:
            made = instance.start().manage("shell", "-c", SET_UP)
            assert made.returncode == 0, made.stderr
            instance.key, instance.model = made.stdout.split()[-1], model
            yield instance


class Caller:
    def __init__(self, instance, http):
        self.instance, self.model, self.http = instance, instance.model, http
        self.headers = {name: http.headers[name] for name in ("Authorization", "X-Recollect-User")}

    def model_says(self, reply):
        """The worker may ask for a summary at any time."""
        self.model.hung_up.clear()

        def answer(body):
            is_for_a_summary = "You write summaries" in str(body["messages"][0]["content"])
            return SUMMARY if is_for_a_summary or not body.get("stream") else reply(body) if callable(reply) else reply

        self.model.says(answer)

    def chat(self):
        """The latest conversation."""
        listed = self.http.get("/api/v1/chats").json()["results"]
        return self.http.get(f"/api/v1/chats/{listed[0]['id']}").json() if listed else {"messages": []}

    def said(self):
        return [message["content"] for message in self.chat()["messages"] if message["id"]]


@contextmanager
def visiting(instance):
    headers = {"Authorization": f"Bearer {instance.key}", "X-Recollect-User": uuid4().hex}
    with httpx2.Client(base_url=instance.url, headers=headers, trust_env=False, timeout=120) as http:
        yield Caller(instance, http)


@pytest.fixture
def caller(served):
    logged = len(served.output)
    with visiting(served) as caller:
        caller.model_says("An answer.")
        yield caller
    assert "Traceback" not in served.output[logged:], served.output


def events_of(response):
    return (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: {"))
