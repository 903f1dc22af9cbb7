"""A language model as judge. It only splits texts into claims and says yes or no to each, and never gives a score."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.template.loader import render_to_string

from core.cleaning import clean_text
from inference.llm import client, configuration
from inference.llm.configuration import Endpoint
from inference.llm.errors import EmptyReply

_BATCH_SIZE = 15  # statements in one call; a small model loses count of more
_MAX_CLAIMS = 60
_REPLY_TOKENS = 1000


class UnreadableVerdict(Exception):
    """The judge replied, but not as it was asked to."""


def judge_named(name: str) -> "Judge":
    """On the server that is set up for answers."""
    if endpoints := configuration.endpoints():
        base_url, api_key = endpoints[0].base_url, endpoints[0].api_key
    else:
        base_url, api_key = settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY
    if not (base_url or api_key):
        raise ValidationError(f"The judge {name} needs a model server. Set OPENAI_BASE_URL, or choose a model first.")
    return Judge(Endpoint(base_url or configuration.OPENAI, api_key, name))


@dataclass(frozen=True)
class Judge:
    """Its methods raise UnreadableVerdict, or ModelFailure."""

    model: Endpoint

    def claims(self, question: str, answer: str) -> list[str]:
        claims = self._list("claims", "claims", question=question, answer=answer)
        if len(claims) > _MAX_CLAIMS or not all(isinstance(each, str) and each.strip() for each in claims):
            raise UnreadableVerdict("the judge's claims were not a short list of sentences")
        return [clean_text(each).strip() for each in claims]

    def verdicts(self, task: str, statements: Sequence[str], **values: Any) -> list[bool]:
        """Yes or no for each statement, to the question that the task's template puts."""
        verdicts = []
        for start in range(0, len(statements), _BATCH_SIZE):
            part = statements[start : start + _BATCH_SIZE]
            said = self._list(task, "verdicts", statements=part, **values)
            by_number = {str(each.get("number")): _yes(each.get("verdict")) for each in said if isinstance(each, dict)}
            own = [by_number.get(str(number)) for number in range(1, len(part) + 1)]
            if len(said) != len(part) or None in own:
                raise UnreadableVerdict(f"the judge did not say yes or no once for each of {len(part)} statements")
            verdicts += [bool(each) for each in own]
        return verdicts

    def _list(self, task: str, key: str, **values: Any) -> list:
        system = render_to_string("prompts/judge/system.txt").strip()
        user = render_to_string(f"prompts/judge/{task}.txt", values).strip()
        try:
            text = client.complete(system=system, user=user, max_tokens=_REPLY_TOKENS, endpoints=[self.model]).text
            found = json.JSONDecoder().raw_decode(text, text.index("{"))[0][key]
        except (EmptyReply, KeyError, RecursionError, ValueError):
            found = None
        if not isinstance(found, list):
            raise UnreadableVerdict(f"the judge's reply was not JSON with a list of {key}")
        return found


def _yes(verdict: object) -> bool | None:
    return verdict if isinstance(verdict, bool) else {"yes": True, "no": False}.get(str(verdict).strip().lower())
