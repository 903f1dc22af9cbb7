from tests.chat.talking import model  # noqa: F401
