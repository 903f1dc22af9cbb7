import math


def estimate_tokens(text: str) -> int:
    """About four bytes a token. The server's own count is used wherever it gives one."""
    return math.ceil(len(text.encode()) / 4)


def both_ends(text: str, edge: int, gap: str = " ") -> str:
    """`edge` characters from each end of a long text, which is where people put the question."""
    return text if len(text) <= 2 * edge else f"{text[:edge]}{gap}{text[-edge:]}"
