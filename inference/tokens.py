import math


def estimate_tokens(text: str) -> int:
    """About four bytes a token. The server's own count is used wherever it gives one."""
    return math.ceil(len(text.encode()) / 4)
