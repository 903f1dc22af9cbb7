from tests.chat.serving import served, caller  # noqa: F401
from tests.chat.talking import model  # noqa: F401
