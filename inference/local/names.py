import re

# Apache-licensed, calls tools, and answers without thinking first, which on a CPU would take minutes.
RECOMMENDED = "qwen3:4b-instruct"
_HUB = re.compile(r"^(?:https://)?(?:hf|huggingface)\.co/")
_NAME = re.compile(r"(?:\w[\w-]{0,59}/)?\w[\w.-]{0,79}(?::\w[\w.-]{0,49})?", re.ASCII)


class LocalModelError(Exception):
    """The message is one line for the operator."""


def validate_name(text: str) -> str:
    """`name[:tag]` in Ollama's library, or `owner/name[:quantization]` on Hugging Face, whose address will do."""
    name = _HUB.sub("", text.strip())
    if not _NAME.fullmatch(name):
        raise LocalModelError(
            f"{text[:200]!r} is not a model's name. Give one from Ollama's library, such as {RECOMMENDED}, "
            "or owner/name from Hugging Face."
        )
    return name
