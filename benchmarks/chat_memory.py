"""Plays scripted chats through the served pipeline, and checks what the model would be told."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass

from django.db import transaction

from accounts.models import User
from benchmarks.training.ambient import FILLER
from chat.dry_run import dry_run
from chat.types import ChatRequest
from evaluation.corpus_loader import CachingEncoder, scratch_user
from inference.encoder import encoder_name
from memories.conversations import save_conversation
from memories.services import Draft
from routing.policy import Policy

TURNS = 200
RECENT = 20  # a recent fact was told within this many turns


@dataclass(frozen=True)
class Probe:
    kind: str
    said: str
    is_kept: bool


def _prompt_or_reply(user: User, message: str, conversation_id: str | None) -> str:
    """All that the model would be given, or the reply itself if none is needed."""
    run = dry_run(ChatRequest(user, message, conversation_id), Policy(), assume_model=True)
    return "\n".join(each["content"] for each in run.messages[:-1]) or run.plan.as_answer().text


def probes(most: int | None = None) -> Iterator[list[Probe]]:
    """For each script: its anchors, then 200 other turns with its recent facts among the last of them."""
    scripts, filler = (json.loads(path.read_text("utf-8")) for path in (FILLER.with_name("scripts.json"), FILLER))
    encoder, draw = CachingEncoder(encoder_name()), random.Random(0)
    for script in scripts[:most]:
        turns = [(each["user"], each["assistant"]) for each in draw.sample(filler, TURNS)]
        for fact, back in zip(script["recent"], draw.sample(range(1, RECENT + 1), len(script["recent"])), strict=True):
            turns[-back] = (fact["say"], "Noted.")
        turns[:0] = [(fact["say"], "Good to know.") for fact in script["anchors"]]
        drafts = [
            Draft(text, role=role) for turn in turns for role, text in zip(("user", "assistant"), turn, strict=True)
        ]
        with transaction.atomic():
            user = scratch_user()
            here = save_conversation(user=user, messages=drafts, encoder=encoder).conversation.public_id
            unasked = _prompt_or_reply(user, "What is 17 times 23?", here)
            found = []
            for kind, facts, where in (
                ("anchors, when asked for", script["anchors"], here),
                ("anchors, when asked for in a new conversation", script["anchors"], None),
                ("recent facts, when asked for", script["recent"], here),
            ):
                found += [Probe(kind, f["say"], _holds(_prompt_or_reply(user, f["ask"], where), f)) for f in facts]
            found += [Probe("anchors, unasked", fact["say"], _holds(unasked, fact)) for fact in script["anchors"]]
            transaction.set_rollback(True)
        yield found


def _holds(known: str, fact: dict[str, str]) -> bool:
    """With the word before or after it, since a short answer could turn up by chance."""
    said, known = " ".join(fact["say"].split()), " ".join(known.split())
    start = said.index(fact["expect"])
    end = start + len(fact["expect"])
    return said[max(start - 6, 0) : end] in known or said[start : end + 6] in known
