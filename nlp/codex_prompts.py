"""What Codex sends in the user's role, and is not the user's words."""

import re

_INSTRUCTIONS = re.compile(
    r"\# AGENTS\.md instructions\b.*</INSTRUCTIONS>|<(environment_context|user_instructions)>.*</\1>", re.DOTALL
)
# Codex has dozens of notices, and adds more. Each is one element, such as <turn_aborted> or <user_shell_command>.
_NOTICE = re.compile(
    r"<(skill|heartbeat|[a-z]{1,30}[_-][a-z_]{1,60})\b[^>]*>.*</\1>|</?image\b[^>]*>"
    r"|Another language model started to solve this problem.*",  # the summary that compaction leaves
    re.DOTALL,
)
_EDITOR_CONTEXT = re.compile(r"# .*?^## My request(?: for Codex)?:", re.DOTALL | re.MULTILINE)


def is_instructions(text: str) -> bool:
    return bool(_INSTRUCTIONS.fullmatch(text.strip()))


def split(text: str) -> tuple[str, str]:
    """What Codex added, and what the user typed."""
    if _NOTICE.fullmatch(text.strip()):
        return text, ""
    wrapper = _EDITOR_CONTEXT.match(text.lstrip())
    return (wrapper[0], text.lstrip()[wrapper.end() :].strip()) if wrapper else ("", text)
