"""Errors from model servers."""

from collections.abc import Mapping


class ModelFailure(Exception):
    """No text came back. The message completes the sentence "No answer was written because ..."."""


class Unreachable(ModelFailure):
    def __init__(self, *, can_retry: bool = False) -> None:
        super().__init__("the language model could not be reached")
        self.can_retry = can_retry


class StatusError(ModelFailure):
    """An HTTP error. `detail` is the server's message, which is safe to show. `body` is not."""

    def __init__(
        self,
        message: str,
        status: int = 400,
        detail: str = "",
        body: str = "",
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.detail, self.body, self.headers = status, detail, body, headers or {}


class Rejected(StatusError):
    """The server works, but refused this request."""

    STATUSES = (400, 404, 413, 422)


class EmptyReply(ModelFailure):
    """The server works, but wrote nothing for this request."""

    def __init__(self) -> None:
        super().__init__("the language model's reply was empty")


class InvalidReply(ModelFailure):
    def __init__(self) -> None:
        super().__init__("the language model's reply was not a chat completion")


class ErrorReply(ModelFailure):
    """An error sent with status 200. Never log the message: it may quote the prompt."""

    def __init__(self, detail: str) -> None:
        super().__init__(f"the language model reported an error ({detail})")
