from chat.models.feedback import Feedback, Rating
from chat.models.history_request import HistoryRequest
from chat.models.stored_response import StoredResponse
from chat.models.turn import Status, Turn

__all__ = ["Feedback", "HistoryRequest", "Rating", "Status", "StoredResponse", "Turn"]
