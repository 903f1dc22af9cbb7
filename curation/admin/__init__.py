"""The admin's pages. They parse and show; the modules above this package decide."""

from curation.admin import accounts, audit, conversations, memories, queues, system, traces

__all__ = ["accounts", "audit", "conversations", "memories", "queues", "system", "traces"]
