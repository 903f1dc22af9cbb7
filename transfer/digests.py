import hashlib


def digest_of(content: str) -> str:
    """What PostgreSQL's md5() gives, so that stored texts can be compared without being fetched."""
    return hashlib.md5(content.encode(), usedforsecurity=False).hexdigest()
