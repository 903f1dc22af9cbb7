"""The ways in which a language model gives no answer."""


class ModelFailure(Exception):
    """No text came back. The message completes the sentence "No answer was written because ..."."""

    quotes_server = False


class Reported(ModelFailure):
    """An error in the middle of a stream."""

    quotes_server = True

    def __init__(self, detail: str) -> None:
        super().__init__(f"the language model reported an error ({detail})")


class Rejected(ModelFailure):
    """The server is well, but refused this one request. `detail` is its own message."""

    def __init__(self, message: str, status: int = 400, detail: str = "") -> None:
        super().__init__(message)
        self.status, self.detail = status, detail


class EmptyReply(ModelFailure):
    """The server is well, but wrote nothing for this one request."""

    def __init__(self) -> None:
        super().__init__("the language model's reply was empty")


class Garbled(ModelFailure):
    def __init__(self) -> None:
        super().__init__("the language model's reply was not a chat completion")
