"""The OpenAI Agents SDK and the `openai` package's Responses helpers, against a running instance."""

import asyncio

import httpx2
import openai
import pydantic
import pytest

from tests.chat.responding import calling
from tests.chat.tooling import offered
from tests.scripted_model import TOKENS, streamed

PERU = "What is the capital of Peru?"


class City(pydantic.BaseModel):
    name: str


def script(body):
    last = body["messages"][-1]
    if last["role"] == "tool":
        return f"It is {last['content']}."
    if "weather" in offered(body):
        return streamed(calling("weather", {"city": "Lima"}))
    if "response_format" in body:
        return '{"name": "Lima"}'
    if "spare key" in last["content"]:
        return "Nadia has it." if "Nadia" in body["messages"][0]["content"] else "I do not know."
    return streamed("It is", broken=True) if last["content"] == "Break off." else "It is Lima."


@pytest.fixture
def options(caller):
    caller.model_says(script)
    headers = {"X-Recollect-User": caller.headers["X-Recollect-User"]}
    return {"base_url": f"{caller.instance.url}/v1", "api_key": caller.instance.key, "default_headers": headers}


@pytest.fixture
def agents(monkeypatch):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    import agents  # slow to import

    agents.set_tracing_disabled(True)
    return agents


@pytest.fixture
def run(agents, options):
    def run(text, *, streams=False, tools=(), output_type=None, **run_options):
        """The result, with the text that was streamed."""

        async def go():
            async with openai.AsyncOpenAI(**options, http_client=httpx2.AsyncClient(trust_env=False)) as client:
                model = agents.OpenAIResponsesModel("recollect", client)
                agent = agents.Agent(
                    "Helper", instructions="Be brief.", model=model, tools=[*tools], output_type=output_type
                )
                if not streams:
                    return await agents.Runner.run(agent, text, **run_options), ""
                result = agents.Runner.run_streamed(agent, text, **run_options)
                raw = [event.data async for event in result.stream_events() if event.type == "raw_response_event"]
                return result, "".join(each.delta for each in raw if each.type == "response.output_text.delta")

        return asyncio.run(go())

    return run


def test_a_plain_a_streamed_and_a_typed_run(run):
    plain, _ = run(PERU)
    assert (plain.final_output, plain.context_wrapper.usage.total_tokens) == ("It is Lima.", TOKENS)
    result, text = run(PERU, streams=True)
    assert result.final_output == text == "It is Lima."
    assert run(PERU, output_type=City)[0].final_output == City(name="Lima")


@pytest.mark.parametrize("streams, chains", [(False, False), (True, False), (True, True)])
def test_a_run_with_a_function_tool(agents, run, caller, streams, chains):
    @agents.function_tool
    def weather(city: str) -> str:
        return f"mild in {city}"

    result, _ = run("Check the weather.", tools=[weather], streams=streams, auto_previous_response_id=chains)
    assert result.final_output == "It is mild in Lima."
    assert caller.said() == ["Check the weather.", "It is mild in Lima."]


def test_a_later_run_remembers_an_earlier_one(run):
    assert run("Who has my spare key?")[0].final_output == "I do not know."
    run("I left my spare key with Nadia.")
    assert run("Who has my spare key?")[0].final_output == "Nadia has it."


def test_the_openai_packages_helpers_parse_streams_and_raise_on_a_broken_one(options):
    with openai.OpenAI(**options, http_client=httpx2.Client(trust_env=False)) as client:
        with client.responses.stream(model="recollect", input=PERU, text_format=City) as stream:
            snapshots = [event.snapshot for event in stream if event.type == "response.output_text.delta"]
            final = stream.get_final_response()
        assert (snapshots[-1], final.output_parsed.name, final.recollect["level"]) == ('{"name": "Lima"}', "Lima", 3)
        with pytest.raises(openai.APIError, match="could not be completed"):
            list(client.responses.create(model="recollect", input="Break off.", stream=True))
