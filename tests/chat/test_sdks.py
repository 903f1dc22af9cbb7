"""The official OpenAI SDKs, against a running instance."""

import os
import shutil
import subprocess
from pathlib import Path

import httpx2
import openai
import pydantic
import pytest
from django.conf import settings

from tests.chat.completing import WEATHER, call, checked, user
from tests.chat.tooling import offered
from tests.scripted_model import TOKENS, failure, streamed

JAVASCRIPT_SDK = "7.79.0"
QUESTION = {"model": "recollect", "messages": [user("What is the capital of Peru?")]}


class City(pydantic.BaseModel):
    name: str


def script(body):
    last = body["messages"][-1]
    if body["model"] != "scripted":
        return failure(404)
    if last["role"] == "tool":
        return "Both are mild."
    if WEATHER["function"]["name"] in offered(body):
        return streamed(call("Lima"), call("Quito"))
    if "response_format" in body:
        return '{"name": "Lima"}'
    return streamed("It is", broken=True) if last["content"] == "Break off." else "It is Lima."


@pytest.fixture(params=["/v1", "/api/v1"])
def base_url(request, caller):
    caller.model_says(script)
    return caller.instance.url + request.param


@pytest.fixture
def client(base_url, caller):
    headers = {"X-Recollect-User": caller.headers["X-Recollect-User"]}
    options = {"base_url": base_url, "default_headers": headers, "http_client": httpx2.Client(trust_env=False)}
    with openai.OpenAI(api_key=caller.instance.key, **options) as client:
        yield client


def test_python_completes_streamed_and_not(client, caller):
    whole = client.chat.completions.create(**QUESTION)
    assert (whole.choices[0].message.content, checked(whole.to_dict())["recollect"]["level"]) == ("It is Lima.", 3)
    chunks = list(client.chat.completions.create(**QUESTION, stream=True, stream_options={"include_usage": True}))
    deltas = [choice["delta"] for chunk in chunks for choice in checked(chunk.to_dict())["choices"]]
    assert "".join(delta.get("content", "") for delta in deltas) == "It is Lima."
    assert chunks[-1].usage.total_tokens == TOKENS
    assert caller.said() == ["What is the capital of Peru?", "It is Lima."]


def test_pythons_helpers_gather_tool_calls_and_parse_json(client, caller):
    messages = [user("Check the weather.")]
    with client.chat.completions.stream(model="recollect", messages=messages, tools=[WEATHER]) as stream:
        message = stream.get_final_completion().choices[0].message
    assert [each.function.arguments for each in message.tool_calls] == ['{"city": "Lima"}', '{"city": "Quito"}']
    messages += [message, *({"role": "tool", "tool_call_id": c.id, "content": "mild"} for c in message.tool_calls)]
    with client.chat.completions.stream(model="recollect", messages=messages, tools=[WEATHER]) as stream:
        assert "".join(event.delta for event in stream if event.type == "content.delta") == "Both are mild."
    assert caller.said() == ["Check the weather.", "Both are mild."]
    assert client.chat.completions.parse(**QUESTION, response_format=City).choices[0].message.parsed.name == "Lima"


def test_python_lists_models_and_raises_typed_errors(client):
    assert [model.id for model in client.models.list()] == ["recollect", "recollect-no-memory", "scripted"]
    assert client.models.retrieve("recollect").id == "recollect"
    create = client.chat.completions.create
    broken = QUESTION | {"messages": [user("Break off.")]}
    for kind, attempt in [
        (openai.NotFoundError, lambda: client.models.retrieve("none")),
        (openai.NotFoundError, lambda: create(**QUESTION | {"model": "none"}, stream=True)),
        (openai.BadRequestError, lambda: create(**QUESTION, temperature=9)),
        (openai.AuthenticationError, lambda: client.with_options(api_key="wrong").models.list()),
        (openai.InternalServerError, lambda: create(**broken)),
        (openai.APIError, lambda: list(create(**broken, stream=True))),
    ]:
        with pytest.raises(kind) as raised:
            attempt()
        assert checked({"error": raised.value.body})["error"]["code"]
    assert create(**QUESTION).choices[0].message.content == "It is Lima."


@pytest.fixture(scope="module")
def node_script(tmp_path_factory):
    if not (shutil.which("node") and shutil.which("npm")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("The JavaScript SDK's test needs node and npm.")
    folder = tmp_path_factory.mktemp("sdk")
    options = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts", "--prefer-offline"]
    places = ["--prefix", folder, "--cache", Path(settings.RECOLLECT_CACHE) / "npm"]
    command = ["npm", "install", *options, *places, f"openai@{JAVASCRIPT_SDK}"]
    installed = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert installed.returncode == 0, installed.stderr
    return shutil.copy(Path(__file__).with_name("sdk.mjs"), folder)


def test_the_javascript_sdk_works(node_script, base_url, caller):
    command = ["node", node_script, base_url, caller.headers["X-Recollect-User"]]
    environment = {"PATH": os.environ["PATH"], "OPENAI_API_KEY": caller.instance.key}
    ran = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert ran.returncode == 0, ran.stderr
    assert caller.http.get("/v1/conversations").json()["count"] == 3
