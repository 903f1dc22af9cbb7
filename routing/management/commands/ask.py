import re
from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.http import Http404

from accounts.access import scope_of
from accounts.models import User
from core.cleaning import clean_text
from inference.classifier import load_classifiers
from inference.encoder import current_encoder
from memories.api.fields import MAX_QUERY_CHARS
from routing import formatting, protocol
from routing.policy import policy_for
from routing.types import Context

_TERMINAL_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Command(BaseCommand):
    help = "Answer a question from a user's memory, with its level and sources."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("question", nargs="+")
        parser.add_argument("--workspace", help="look only there")

    def handle(self, *args: Any, **options: Any) -> None:
        user = User.objects.filter(username=clean_text(options["name"])).first()
        question = clean_text(" ".join(options["question"])).strip()
        if user is None:
            raise CommandError(f"There is no user named {options['name']!r}. Create one with `adduser`.")
        if not 0 < len(question) <= MAX_QUERY_CHARS:
            raise CommandError(f"The question must hold 1 to {MAX_QUERY_CHARS:,} characters.")
        current_encoder()  # loaded now, or the trace would count their loading
        load_classifiers()
        try:
            context = Context(scope_of(user), policy=policy_for(user)).within(options["workspace"])
            run = partial(protocol.answer, context, question, auto_level=context.policy.auto_level)
            answer, _ = protocol.traced(context, question, run)
        except Http404 as missing:
            raise CommandError(str(missing)) from None
        lines = [answer.text, "", f"Level {answer.level} ({answer.operation}). {answer.explanation}"]
        if answer.sources:
            lines.append(f"Sources: {', '.join(hit.memory.public_id for hit in answer.sources)}")
        if answer.tokens_used:  # otherwise the text has quoted them
            lines += [f"- {formatting.quote(context, hit)}" for hit in answer.sources]
        self.stdout.write(_TERMINAL_CONTROLS.sub("", "\n".join(lines)))
