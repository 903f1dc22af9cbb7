"""The admin's pages. Importing a module registers its models."""

from curation.admin import accounts, audit, conversations, memories, queues, servers, system, tools, wiki, work

__all__ = ["accounts", "audit", "conversations", "memories", "queues", "servers", "system", "tools", "wiki", "work"]
