"""The agents: a specialist for each domain, three support agents, the parent that delegates, and the scenarios."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.template.loader import render_to_string

from kos.tools.domains import all_domains
from kos.tools.types import ToolInfo


@dataclass(frozen=True)
class Agent:
    name: str
    description: str
    prompt: str
    tool_names: Sequence[str] = ()
    tools: Sequence[ToolInfo] = ()  # those offered to it in this turn


@dataclass(frozen=True)
class Scenario:
    """Its prompt is in templates/prompts/scenarios/."""

    domain: str
    tools: Sequence[str]  # offered in every turn


PARENT = "parent"
SCENARIOS = {
    "gamemaster": Scenario("creative", ("kb_search", "kb_read", "kb_write", "image_generate")),
    "worldbuilding": Scenario("creative", ("kb_search", "kb_read", "kb_write", "kb_cross_reference", "image_generate")),
    "storytelling": Scenario("creative", ("kb_search", "kb_read", "image_generate")),
    "problemsolving": Scenario("technical", ("memory_search", "kb_search", "web_search", "thread_management")),
}
_SUPPORT_AGENTS = (
    Agent(
        "knowledge-base",
        "Finds, reads and writes the user's notes and wiki pages.",
        "knowledge_base",
        ("kb_search", "kb_read", "kb_write", "kb_list", "kb_cross_reference", "memory_search"),
    ),
    Agent("asset", "Makes and edits images.", "asset", ("image_generate", "image_edit")),
    Agent("research", "Searches the web, and weighs what it finds.", "research", ("web_search", "kb_search")),
)


def _prompt(template: str) -> str:
    return render_to_string(f"prompts/agents/{template}.txt").strip()


def specialists() -> dict[str, Agent]:
    return {each.name: Agent(each.name, each.description, each.prompt, each.tools) for each in all_domains()}


def support_agents() -> list[Agent]:
    return [replace(agent, prompt=_prompt(agent.prompt)) for agent in _SUPPORT_AGENTS]


def parent() -> Agent:
    return Agent(PARENT, "Splits a request among agents, and joins their results.", _prompt(PARENT))
