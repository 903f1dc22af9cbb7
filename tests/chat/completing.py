"""An OpenAI client that checks the shape of all that it is sent.

With CHAT_SCHEMAS set to a file of OpenAI's OpenAPI components, it checks against that too.
"""

import json
import os
from functools import cache
from pathlib import Path

from jsonschema import Draft202012Validator
from openai.types import ErrorObject, Model
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from tests.chat.talking import data_of

PATH = "/v1/chat/completions"
WEATHER = {
    "type": "function",
    "function": {"name": "weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}},
}
_KINDS = {
    "chat.completion": (ChatCompletion, "CreateChatCompletionResponse"),
    "chat.completion.chunk": (ChatCompletionChunk, "CreateChatCompletionStreamResponse"),
    "model": (Model, "Model"),
}


def _with_nulls(node):
    """`nullable` is OpenAPI 3.0's, and unknown to JSON Schema."""
    if isinstance(node, list):
        return [_with_nulls(each) for each in node]
    if not isinstance(node, dict):
        return node
    inner = {name: _with_nulls(value) for name, value in node.items()}
    return {"anyOf": [inner, {"type": "null"}]} if node.get("nullable") is True else inner


@cache
def _published(name):
    path = os.environ.get("CHAT_SCHEMAS")
    document = path and _with_nulls(json.loads(Path(path).read_text()))
    return Draft202012Validator({**document, "$ref": f"#/components/schemas/{name}"} if path else {})


def checked(body):
    if "error" in body:
        ErrorObject.model_validate(body["error"], strict=True)
        _published("ErrorResponse").validate(body)
    elif body["object"] == "list":
        _published("ListModelsResponse").validate(body)
        for each in body["data"]:
            checked(each)
    else:
        kind, name = _KINDS[body["object"]]
        kind.model_validate(body, strict=True)
        _published(name).validate(body)
    return body


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def call(city, **fields):
    """A delta of the scripted model's."""
    return {"tool_calls": [{"function": {"name": "weather", "arguments": json.dumps({"city": city})}, **fields}]}


def post(api, messages, headers=None, **fields):
    body = {"model": "recollect", "messages": [user(messages)] if isinstance(messages, str) else messages, **fields}
    response = api.client.post(PATH, json.dumps(body), "application/json", headers=headers)
    if not response.streaming:
        checked(response.json())
    return response


def complete(api, messages, headers=None, **fields):
    response = post(api, messages, headers, **fields)
    assert response.status_code == 200, response.content
    return response.json()


def chunks(api, messages, **fields):
    *data, end = data_of(post(api, messages, stream=True, **fields))
    assert end == "[DONE]"
    return [checked(each) for each in data]


def text_of(completion):
    return completion["choices"][0]["message"]["content"]


def stored(api):
    """The messages of each conversation, oldest first."""
    ids = [each["id"] for each in api.get("/v1/conversations").json()["results"]]
    transcripts = [api.get(f"/v1/conversations/{each}").json() for each in sorted(ids, key=lambda id: (len(id), id))]
    return [[message["content"] for message in each["messages"]] for each in transcripts]
