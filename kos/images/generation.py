"""Generates an image: tries each model, then each again with a simpler prompt. The last resort is a description."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

from django.template.loader import render_to_string

from core import executors
from inference import images
from inference.images import ImageData, ImageFailure
from inference.llm import client, configuration
from inference.llm.client import Completion
from inference.llm.configuration import Endpoint

SECONDS = 240  # for all attempts together
_SECONDS_PER_ATTEMPT = 120
_SIMPLE_WORDS = 25
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\s--\w+(?: \S+)?")
_BREAK = re.compile(r"(?<=[.!?;])\s|\n|[。；]")


@dataclass(frozen=True)
class Generated:
    picture: ImageData | None
    model: str
    prompt: str
    failures: tuple[str, ...]  # of earlier attempts


def simpler(prompt: str) -> str:
    """The subject, which comes first, without asides or a list of styles."""
    sentences = [each for each in _BREAK.split(_ASIDE.sub("", prompt)) if each.strip()] or [prompt]
    first = sentences[0] if len(sentences[0].split()) > 3 else " ".join(sentences[:2])
    clauses = first.split(",")
    kept = next((count for count in range(1, len(clauses)) if len(" ".join(clauses[:count]).split()) > 3), None)
    return " ".join(",".join(clauses[:kept]).split()[:_SIMPLE_WORDS])[:300].rstrip(".;")


async def draw(endpoints: Sequence[Endpoint], prompt: str, *, size: str = "", original: ImageData | None) -> Generated:
    deadline = time.monotonic() + SECONDS
    failures: dict[str, str] = {}
    # Models differ in the sizes that they take, so the simpler request leaves that to them.
    requests = [(prompt, size)]
    if size or simpler(prompt) != prompt.rstrip("."):
        requests.append((simpler(prompt), ""))
    for words, wanted in requests:
        for endpoint in endpoints:
            if (seconds := min(_SECONDS_PER_ATTEMPT, deadline - time.monotonic())) < 1:
                break
            try:
                picture = await images.generate_image(endpoint, words, size=wanted, original=original, seconds=seconds)
            except ImageFailure as failure:
                failures.setdefault(endpoint.name, f"{endpoint.name or 'the image server'} {failure}")
            else:
                return Generated(picture, endpoint.name, words, tuple(failures.values()))
    return Generated(None, "", prompt, tuple(failures.values()))


async def describe(prompt: str) -> Completion | None:
    system = render_to_string("prompts/describe_image.txt").strip()
    try:
        endpoints = await executors.run(configuration.endpoints)
        return await client.acomplete(system=system, user=prompt, max_tokens=200, endpoints=endpoints)
    except client.ModelFailure:
        return None
