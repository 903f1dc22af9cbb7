"""Tells the user's words from what a client adds under their name: files, search results and its own instructions."""

import re

# Each block is taken to end at the last closing mark, so that no file can pass its text off as the user's.
_BLOCKS = (
    (r"### Task:\s*(?:Respond to the user query|.{0,4000}?<context>)", "</context>"),  # Open WebUI's search results
    (r".{0,4000}?<context>\s*<source id=", "</context>"),  # the same, in an operator's own template
    (r"<attached_files>\n", "</attached_files>"),  # Open WebUI
    (r"Attached document\(s\):\n```", "\n```"),  # LibreChat
    (r"(?:This is the currently open file:\s*)?```(?:\w+ )?[^\s`]*[./][\w-]+(?: \([\d-]+\))?\n", "\n```"),  # Continue
)
_OPENINGS = [(re.compile(rf"\s*{opening}", re.DOTALL), closing) for opening, closing in _BLOCKS]
_QUERY = re.compile(r"<user_query>(.*?)</user_query>", re.DOTALL)  # older templates repeat the message
_APPENDED = "\n#### Code Interpreter\n\nYou have access to a Python code interpreter"  # Open WebUI
_INSERTED = re.compile(
    r"\s*(?:Here are the images from the tool results above\."  # Open WebUI
    r"|# AGENTS\.md\n\n"
    r"|\[ASYNC SUBAGENT COMPLETE"
    r"|Previous conversation summary:\n"  # Continue
    r"|<summary>\n.*</summary>\s+(?:This is your own checkpoint|Your context window was compacted))",  # LibreChat
    re.DOTALL,
)


def own_words(text: str) -> str:
    words = text
    for opening, closing in _OPENINGS:
        if opening.match(words) and closing in words:
            words = words.rpartition(closing)[2].strip()
            words = query[1].strip() if (query := _QUERY.match(words)) else words
    return words.partition(_APPENDED)[0].strip() if _APPENDED in words else words


def is_inserted(text: str) -> bool:
    """Whether all of a user message was written by the client."""
    return bool(_INSERTED.match(text))
