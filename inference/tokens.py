import math

_MOST_TOKENS = 10**8  # a server that counts more is wrong, and a trace could not hold the number


def estimate_tokens(text: str) -> int:
    """About four bytes a token. The server's own count is used wherever it gives one."""
    return math.ceil(len(text.encode()) / 4)


def counted(usage: object, name: str) -> int | None:
    """A count from a server's `usage`, if it gave a believable one."""
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if isinstance(count, int) and 0 < count < _MOST_TOKENS else None


def both_ends(text: str, edge: int, gap: str = " ") -> str:
    """`edge` characters from each end of a long text, which is where people put the question."""
    return text if len(text) <= 2 * edge else f"{text[:edge]}{gap}{text[-edge:]}"
