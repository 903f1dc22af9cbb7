from tests.chat.serving import caller, served  # noqa: F401
from tests.chat.talking import model  # noqa: F401
