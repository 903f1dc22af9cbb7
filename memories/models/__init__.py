from memories.models.conversation import Conversation
from memories.models.deletion import Mark, Offer
from memories.models.index import FittedRanker, IndexSize, Passage, Pending, Posting
from memories.models.memory import Correction, Memory, MemoryType, Pair, validate_object
from memories.models.statement import Statement

__all__ = [
    "Conversation",
    "Correction",
    "FittedRanker",
    "IndexSize",
    "Mark",
    "Memory",
    "MemoryType",
    "Offer",
    "Pair",
    "Passage",
    "Pending",
    "Posting",
    "Statement",
    "validate_object",
]
