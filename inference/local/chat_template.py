"""Turns a model's Jinja chat template into Ollama's kind, by rendering a sample chat and keeping what lies between
the messages. Without one, Ollama would give an imported model bare text, with no roles.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from inference.local.names import LocalModelError

_MESSAGE = "\ue000"
_SPECIAL_TOKEN = re.compile(r"\s*(<[^<>\s]+>)")


@dataclass(frozen=True)
class ChatTemplate:
    text: str
    stops: tuple[str, ...]


def read_template(folder: Path) -> ChatTemplate:
    settings_file, own_file = folder / "tokenizer_config.json", folder / "chat_template.jinja"
    settings = json.loads(settings_file.read_bytes()) if settings_file.exists() else {}
    source = own_file.read_text("utf-8") if own_file.exists() else settings.get("chat_template")
    if isinstance(source, list):
        source = next((each["template"] for each in source if each["name"] == "default"), None)
    if not source:
        raise LocalModelError("it has no chat template; choose a model that is tuned for chat or instructions")
    tokens = {name: _token(settings.get(name)) for name in ("bos_token", "eos_token")}
    try:
        opening, after_user, after_assistant, ending = _separators(source, tokens, "user", "assistant", "user")
    except (TemplateError, TypeError, ValueError):
        raise LocalModelError("its chat template cannot be translated; choose a GGUF copy of it") from None
    before_system, after_system = opening, "\n\n"  # for a model without a system role
    with suppress(TemplateError, TypeError, ValueError):
        before_system, after_system, _ = _separators(source, tokens, "system", "user")
    if settings.get("add_bos_token"):  # Ollama then adds it itself
        opening, before_system = (text.removeprefix(tokens["bos_token"]) for text in (opening, before_system))
    actions = [
        *("if .System", _literal(before_system), ".System", _literal(after_system), "else", _literal(opening), "end"),
        "$asked := false",
        "range $i, $_ := .Messages",
        "$last := eq (len (slice $.Messages $i)) 1",
        'if eq .Role "assistant"',
        *("if not $asked", _literal(after_user), "end", ".Content", "if not $last", _literal(after_assistant), "end"),
        'else if ne .Role "system"',
        *("$asked = true", ".Content", "if $last", _literal(ending), "else", _literal(after_user), "end"),
        "end",
        "end",
    ]
    end_of_turn = _SPECIAL_TOKEN.match(after_assistant)
    stops = dict.fromkeys([end_of_turn[1] if end_of_turn else "", tokens["eos_token"]])
    return ChatTemplate("".join(f"{{{{ {action} }}}}" for action in actions), tuple(filter(None, stops)))


def _token(value: Any) -> str:
    return (value.get("content") if isinstance(value, dict) else value) or ""


def _raise_template_error(message: str) -> NoReturn:
    raise TemplateError(message)


def _separators(source: str, tokens: dict[str, str], *roles: str) -> list[str]:
    # The template is untrusted, so it runs in Jinja's sandbox, as it does in transformers.
    jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"])
    rendered = jinja.from_string(re.sub(r"\{%-?\s*(?:end)?generation\s*-?%\}", "", source)).render(
        messages=[{"role": role, "content": _MESSAGE} for role in roles],
        add_generation_prompt=True,
        enable_thinking=False,
        tools=None,
        raise_exception=_raise_template_error,
        strftime_now=lambda _format: "",  # or the download's date would be fixed in the template
        **tokens,
    )
    return rendered.split(_MESSAGE)


def _literal(text: str) -> str:
    """A Go template action that writes the text. JSON strings are valid Go strings."""
    return json.dumps(text, ensure_ascii=False)
