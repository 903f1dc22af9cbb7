"""The names that generic JSON and CSV may give a field, in any case and with any spacing or punctuation."""

import re
from functools import lru_cache
from typing import Any

# Of several names in one record, the earliest here wins and the others become metadata.
_NAMES = {
    "content": "content text message body memory note notes messagetext messagecontent messagebody notetext "
    "notecontent msg utterance fact entry comment description value parts",
    "messages": "messages turns dialog dialogue transcript history",
    "role": "role senderrole authorrole messagerole",
    "speaker": "speaker sender from speakername sendername who",
    "is_user": "isuser isfromme fromme ismine ishuman",
    "is_assistant": "isbot isassistant isai",
    "author": "author authorname name username user",
    "conversation": "conversationid conversation chatid threadid sessionid convid chat thread session",
    "title": "conversationtitle chattitle title subject",
    "timestamp": "timestamp createdat createtime created datetime createdtime createdon datecreated createddate "
    "creationdate creationtime sentat sent datesent date ts when time day timestampms "
    "createdtimestamp dateadded addedat addedon postedat publishedat "
    "entrydate transactiondate updatedat updated modified",
    "time": "time timeofday",
    "id": "externalid messageid msgid noteid id uuid",
    "type": "type kind",
    "workspace": "workspace namespace",
    "metadata": "metadata meta",
    "tags": "tags tag labels keywords",
    "anchor": "anchor",
}
_RANKS = {field: {name: rank for rank, name in enumerate(names.split())} for field, names in _NAMES.items()}


@lru_cache(maxsize=1024)
def plain(key: str) -> str:
    return re.sub(r"\([^()]*\)|[\W_]|(?<=.)utc$", "", key.lower())


def rank(field: str, key: str) -> int | None:
    return _RANKS[field].get(plain(key)) if len(key) < 60 else None


def is_known(key: str) -> bool:
    return any(rank(field, key) is not None for field in _RANKS)


@lru_cache(maxsize=64)
def _candidates(keys: tuple[str, ...]) -> dict[str, list[str]]:
    ranked = {field: sorted((at, key) for key in keys if (at := rank(field, key)) is not None) for field in _RANKS}
    return {field: [key for _, key in found] for field, found in ranked.items() if found}


class Fields:
    """One record's fields by their canonical names. Those not taken become metadata."""

    def __init__(self, record: dict[str, Any]) -> None:
        self.rest = dict(record)
        self._keys = _candidates(tuple(key for key in record if len(key) < 60)[:200])

    def names(self, field: str) -> bool:
        return field in self._keys

    def keys(self, field: str) -> list[str]:
        return [key for key in self._keys.get(field, ()) if key in self.rest]

    def key(self, field: str) -> str | None:
        """The best-ranked key for this field that has a value."""
        for key in self._keys.get(field, ()):
            if self.rest.get(key) not in (None, ""):
                return key
        return None

    def peek(self, field: str) -> Any:
        return self.rest[key] if (key := self.key(field)) else None

    def take(self, field: str) -> Any:
        return self.rest.pop(key) if (key := self.key(field)) else None
