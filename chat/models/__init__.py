from chat.models.feedback import Feedback, Rating
from chat.models.turn import Status, Turn

__all__ = ["Feedback", "Rating", "Status", "Turn"]
