"""Which of a chat's speakers is the user. Their messages get no speaker, and only such an "I" reaches the profile."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from core.crypto import keyed_hash
from memories.services import Draft
from transfer.models import Import
from transfer.readers import Chat, NeedsAnswer, Source

_MAX_CHOICES = 1000


def digest(name: str) -> str:
    """An import outlives the conversations that it stored, so it keeps no name."""
    return keyed_hash("speaker", " ".join(name.split()).casefold())


def digests(names: Iterable[str] | None) -> list[str] | None:
    return None if names is None else sorted({digest(name) for name in names if name.strip()})


def chats_of(source: Source) -> Iterator[Chat]:
    """Those that have times, as a messenger's do. They come first."""
    return (each for each in takewhile(lambda each: isinstance(each, Chat), source.items()) if isinstance(each, Chat))


def _own_words(message: Draft) -> str:
    """Whose they are. Empty for a bot's or a forwarded message."""
    return (message.speaker or "") if message.role == "user" and message.anchor is not False else ""


def check(job: Import, source: Source) -> None:
    """Raises NeedsAnswer if the file does not say who the user is, and they have not either."""
    if job.me == [] or job.position:
        return
    counts = Counter(_own_words(each) for chat in chats_of(source) if chat.asks_who for each in chat.messages)
    names = [name for name, _ in counts.most_common() if name]
    if names and set(job.me or ()).isdisjoint(map(digest, names)):
        question = "Which of these people are you? Only what you said yourself goes into About me."
        unknown = "Nobody of that name speaks in it. " if job.me else ""
        raise NeedsAnswer("me", unknown + question, names[:_MAX_CHOICES])


def with_answer(job: Import, chat: Chat) -> Chat:
    if not (chat.asks_who and job.me):
        return chat
    own = {name for name in set(map(_own_words, chat.messages)) if digest(name) in job.me}
    messages = (replace(each, speaker=None) if _own_words(each) in own else each for each in chat.messages)
    return replace(chat, messages=tuple(messages))
