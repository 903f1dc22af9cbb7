"""Recognises what a client asks for itself: titles, tags, follow-ups, search queries, compaction and the like."""

import re
from collections.abc import Mapping

_TASK = "### Task"  # opens Open WebUI's prompts, but may open a real turn too
_OPENINGS = (
    # Open WebUI
    r"### Task:\s*Generate a concise\b.{0,40}\btitle",
    r"### Task:\s*Generate 1-3 broad tags",
    r"### Task:\s*(?:Suggest 3-5 relevant follow-up|Predict 3-5 useful messages)",
    r"### Task:\s*Analyze the chat history to determine",
    r"### Task:\s*You are an autocompletion system",
    r"### Task:\s*Generate a detailed prompt for a[mn] image",
    r"### Task:\s*Summarize the conversation history that will be compacted",
    r"Review the completed conversation turn and decide whether long-term memory",
    r"Your task is to reflect the speaker's likely facial expression",
    r"You have been provided with a set of responses from various models",
    r"Create a concise, 3-5 word (?:title|phrase) with an emoji",
    # LibreChat
    r"(?:Please generate|Provide) a concise, 5-word-or-less title for the conversation",
    r"Analyze this conversation and provide:\s+1\. The detected language",
    r"Write a concise title for this conversation in the detected language",
    r"Hold on, before you continue I need you to write me a checkpoint",
    r"Hold on again, update your checkpoint",
    # Continue
    r"Given the following.{0,20} please reply with a title for the chat",
    r"Create a comprehensive summary of this conversation that captures all essential information",
    r"Please provide a concise summary of our conversation so far, capturing the key context",
    r"The user has requested a section of code in a file to be rewritten",
    r"You are a HOLE FILLER",
)
_OPENING = re.compile(rf"\s*(?:{'|'.join(_OPENINGS)})")
_QUOTED_CHATS = ("</chat_history>", "### Messages Being Compacted:")  # which stay if an operator rewords the task
_TOOL_CHOOSER = "Available Tools:"  # how Open WebUI's system prompt opens when it only asks which tool to call
_ROLES = (  # in the system prompt of a request whose "user" is the client, or another model
    "You are Open WebUI's private memory reviewer",
    "You are a sub-agent working on a specific task assigned by the lead agent",
    "Use the `set_memory` tool to save important information about the user, but ONLY when",
)


def is_side_request(text: str, words: str, system: str, headers: Mapping[str, str]) -> bool:
    """`text` is the last user message, and `words` is that without its attachments, which may hold anything."""
    if headers.get("x-openwebui-task") or system.startswith(_TOOL_CHOOSER) or any(each in system for each in _ROLES):
        return True
    is_a_task = text.lstrip().startswith(_TASK) and any(each in words for each in _QUOTED_CHATS)
    return is_a_task or bool(_OPENING.match(text))
