"""Scripted servers that refuse what the real providers are reported to refuse, in their words.

Each serves the same model, which makes the calls in CALLS that are on offer, one at a time, and then answers.
"""

import json

from tests.scripted_model import Reply, failure, streamed

ANSWER = "Yes."
CALLS = {
    "weather": {"city": "Oslo"},
    "memory_search": {"query": "Müll"},
    "daily_plan": {"action": "add", "item": "Müll rausbringen"},
}
_THINKING_TOKENS = 300


def next_call(tools, called):
    """The name of the function to call, or None. A client's tool is called alone."""
    wanted = ["weather"] if "weather" in tools else [name for name in CALLS if name in tools]
    return next((name for name in wanted if name not in called), None)


class Provider:
    def __init__(self, server):
        self.server, self.refusals = server, []
        self.states = []  # the reasoning state that came back with each call in the last request
        server.says(self._chat)

    def refuse(self, message, status=400):
        self.refusals.append(message)
        return failure(status, message)

    def check(self, body):
        """Returns a refusal, or None."""

    def state_in(self, message):
        """What an assistant message that made a call has brought back."""

    def state_for(self, name):
        """What it should bring back."""

    def thinks(self, body):
        return False

    def deltas(self, name):
        if not name:
            return [{"content": ANSWER}]
        function = {"name": name, "arguments": json.dumps(CALLS[name])}
        return [{"tool_calls": [{"index": 0, "id": f"call_{name}", "type": "function", "function": function}]}]

    def thinking(self, name):
        return []

    def _chat(self, body):
        if refusal := self.check(body):
            return refusal
        made = [message for message in body["messages"] if message.get("tool_calls")]
        self.states = [*map(self.state_in, made)]
        tools = [tool["function"]["name"] for tool in body.get("tools", ())]
        name = next_call(tools, [message["tool_calls"][0]["function"]["name"] for message in made])
        limit = body.get("max_tokens") or body.get("max_completion_tokens") or 10**6
        is_spent = self.thinks(body) and limit < _THINKING_TOKENS
        deltas = [*(self.thinking(name) if self.thinks(body) else ()), *(() if is_spent else self.deltas(name))]
        finish = "length" if is_spent else "stop"
        if body.get("stream"):
            return streamed(*deltas, finish=finish)
        message = {"role": "assistant", "content": ""} | {key: value for each in deltas for key, value in each.items()}
        return Reply(json.dumps({"choices": [{"index": 0, "message": message, "finish_reason": finish}]}))


class OpenAIProxy(Provider):
    """A reasoning model behind a server that has no /v1/responses."""

    efforts = ("none", "low", "medium", "high")

    def check(self, body):
        effort = body.get("reasoning_effort", "medium")
        if "max_tokens" in body:
            return self.refuse(
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead."
            )
        if body.get("temperature", 1) != 1:
            return self.refuse("Unsupported value: 'temperature' does not support 0 with this model.")
        if effort not in self.efforts:
            return self.refuse(f"Unsupported value: 'reasoning_effort' does not support '{effort}' with this model.")
        if "tools" in body and effort != "none":
            return self.refuse(
                "Function tools with reasoning_effort are not supported for scripted in /v1/chat/completions. "
                "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
            )
        unknown = (key for message in body["messages"] for key in message if key.startswith("reasoning"))
        return next((self.refuse(f"Unknown parameter: '{key}'.") for key in unknown), None)

    def thinks(self, body):
        return body.get("reasoning_effort") != "none"


class OpenAI(OpenAIProxy):
    """Its reasoning cannot be switched off, so it takes tools only through /v1/responses."""

    efforts = ("low", "medium", "high")
    _PARAMETERS = ("model", "input", "tools", "tool_choice", "stream", "store", "include", "max_output_tokens")

    def __init__(self, server):
        super().__init__(server)
        server.responds = self._respond

    def state_for(self, name):
        return f"sealed {name}"

    def _respond(self, body):
        if unknown := body.keys() - {*self._PARAMETERS, "reasoning", "text"}:
            return self.refuse(f"Unsupported parameter: '{min(unknown)}' is not supported with this model.")
        if body.get("store", True) or any(tool.get("strict", True) for tool in body.get("tools", ())):
            return self.refuse("The request would be stored, or a schema has optional properties but is strict.")
        items = body["input"]
        made = {n: item for n, item in enumerate(items) if item.get("type") == "function_call"}
        outputs = [item["call_id"] for item in items if item.get("type") == "function_call_output"]
        if [item["call_id"] for item in made.values()] != outputs:
            return self.refuse("No tool output found for function call.")
        if not all(item.get("encrypted_content", "sealed").startswith("sealed") for item in items):
            return self.refuse("The encrypted content could not be verified.")
        self.states = [items[n - 1].get("encrypted_content") for n in made]
        name = next_call([tool["name"] for tool in body.get("tools", ())], [item["name"] for item in made.values()])
        sealed = {"encrypted_content": self.state_for(name)} if "reasoning.encrypted_content" in body["include"] else {}
        said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
        call = {"type": "function_call", "call_id": f"call_{name}", "name": name}
        output = [
            {"type": "reasoning", "id": "rs_1", "summary": [], **sealed},
            call | {"arguments": json.dumps(CALLS[name])} if name else said,
        ]
        usage = {"input_tokens": 40, "output_tokens": 2}
        response = {"object": "response", "status": "completed", "error": None, "output": output, "usage": usage}
        if not body.get("stream"):
            return Reply(json.dumps(response))
        kind, text = ("function_call_arguments", output[1]["arguments"]) if name else ("output_text", ANSWER)
        events = [
            {"type": "response.created", "response": response | {"status": "in_progress", "output": []}},
            {"type": "response.output_item.done", "item": output[0]},
            *({"type": f"response.{kind}.delta", "delta": piece} for piece in (text[:2], text[2:])),
            {"type": "response.output_item.done", "item": output[1]},
            {"type": "response.completed", "response": response},
        ]
        lines = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        return Reply(lines, content_type="text/event-stream")


class OpenAIResponsesOnly(OpenAI):
    def check(self, body):
        return self.refuse("This model is only supported in v1/responses and not in v1/chat/completions.", 404)


class Claude(Provider):
    def check(self, body):
        refused = (name for name in ("temperature", "top_p") if name in body)
        return next((self.refuse(f"`{name}` is deprecated for this model.") for name in refused), None)


class Gemini(Provider):
    def check(self, body):
        signatures = [self.state_in(message) for message in body["messages"] if message.get("tool_calls")]
        if "seed" in body:
            return self.refuse('Invalid JSON payload received. Unknown name "seed": Cannot find field.')
        if body.get("reasoning_effort") == "none":
            return self.refuse("Budget 0 is invalid. This model only works in thinking mode.")
        if None in signatures:
            return self.refuse(
                "Function call is missing a thought_signature in functionCall parts. "
                "This is required for tools to work correctly."
            )
        if not all(each.startswith("signed") or each == "skip_thought_signature_validator" for each in signatures):
            return self.refuse("Corrupted thought signature.")
        return None

    def refuse(self, message, status=400):
        self.refusals.append(message)
        return Reply(json.dumps([{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]), status)

    def state_in(self, message):
        return message["tool_calls"][0].get("extra_content", {}).get("google", {}).get("thought_signature")

    def state_for(self, name):
        return f"signed {name}"

    def thinks(self, body):
        return True

    def deltas(self, name):
        [delta] = super().deltas(name)
        for call in delta.get("tool_calls", ()):
            del call["index"]
            call["extra_content"] = {"google": {"thought_signature": self.state_for(name)}}
        return [delta]


class DeepSeek(Provider):
    def check(self, body):
        if body.get("reasoning_effort") == "none":
            return self.refuse("Failed to deserialize the JSON body: reasoning_effort: unknown variant `none`")
        if "tools" in body and not all(self.state_in(each) for each in body["messages"] if each["role"] == "assistant"):
            return self.refuse("The `reasoning_content` in the thinking mode must be passed back to the API.")
        return None

    def state_in(self, message):
        return message.get("reasoning_content")

    def state_for(self, name):
        return f"I need {name}"

    def thinks(self, body):
        return True

    def thinking(self, name):
        return [{"reasoning_content": piece, "content": None} for piece in ("I need ", str(name))]


class Ollama(Provider):
    def check(self, body):
        return "max_completion_tokens" in body and self.refuse("The real one would ignore this limit.")

    def state_in(self, message):
        return message.get("reasoning")

    def state_for(self, name):
        return f"I need {name}"

    def thinks(self, body):
        return body.get("reasoning_effort") != "none"

    def thinking(self, name):
        return [{"reasoning": piece, "content": ""} for piece in ("I need ", str(name))]


PROVIDERS = (OpenAI, OpenAIProxy, OpenAIResponsesOnly, Claude, Gemini, DeepSeek, Ollama)
