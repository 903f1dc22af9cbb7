"""To be deleted."""

from chat.turns import open_turn
from chat.types import TurnContext as Opened

__all__ = ["Opened", "open_turn"]
