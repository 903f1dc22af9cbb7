"""The admin's pages. They parse and show; the modules above this package decide."""

from curation.admin import accounts, audit, conversations, memories, queues, servers, system, tools, traces, wiki, work

__all__ = [
    "accounts",
    "audit",
    "conversations",
    "memories",
    "queues",
    "servers",
    "system",
    "tools",
    "traces",
    "wiki",
    "work",
]
