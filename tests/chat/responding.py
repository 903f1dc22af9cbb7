"""A client of the Responses API that checks all that it is sent against the SDK's types."""

import json

from openai.types import ErrorObject
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from tests.chat.talking import data_of

PATH = "/v1/responses"
WEATHER = {"type": "function", "name": "weather", "parameters": {"type": "object", "properties": {}}}
_EVENT = TypeAdapter(ResponseStreamEvent)


def post(api, sent, headers=None, **fields):
    body = {"model": "recollect", "input": sent, **fields}
    return api.client.post(PATH, json.dumps(body), "application/json", headers=headers)


def respond(api, sent, headers=None, *, after=None, **fields):
    """`after` is an earlier response."""
    response = post(api, sent, headers, previous_response_id=after and after["id"], **fields)
    assert response.status_code == 200, response.content
    Response.model_validate(response.json(), strict=True)
    return response.json()


def refusal(api, sent, headers=None, **fields):
    response = post(api, sent, headers, **fields)
    ErrorObject.model_validate(response.json()["error"], strict=True)
    return {"status": response.status_code, **response.json()["error"]}


def events(api, sent, headers=None, **fields):
    streamed = data_of(post(api, sent, headers, stream=True, **fields))
    for event in streamed:
        _EVENT.validate_python(event, strict=True)
    assert [event["sequence_number"] for event in streamed] == list(range(len(streamed)))
    done = [event["item"] for event in streamed if event["type"] == "response.output_item.done"]
    assert done == streamed[-1]["response"]["output"]
    return streamed


def text_of(response):
    return "".join(part["text"] for item in response["output"] if item["type"] == "message" for part in item["content"])


def message(role, *texts):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text} for text in texts]}


def results(response, output):
    calls = [item for item in response["output"] if "call_id" in item]
    return [{"type": f"{call['type']}_output", "call_id": call["call_id"], "output": output} for call in calls]


def calling(name, arguments, **fields):
    """A delta of the scripted model's."""
    return {"tool_calls": [{"function": {"name": name, "arguments": json.dumps(arguments)}, **fields}]}


def seen(model):
    """The roles and contents of the last request to the model, after its system message."""
    return [(each["role"], each["content"]) for each in model.requests[-1]["messages"] if each["role"] != "system"]
