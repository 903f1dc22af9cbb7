"""PrefEval (Zhao et al., 2025): a preference, and a later request that it bears on. Each file is one topic.

A user gets ten items of each topic, each in a chat of its own, among other chats. The next user gets the next ten.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from statistics import median_low

from evaluation.datasets import filler
from evaluation.datasets.json_nodes import Node
from evaluation.datasets.types import MAX_CONTENT, MAX_QUESTION, History, LabelledQuestion, Piece
from memories.services import Draft
from nlp.passages import sentences
from nlp.terms import query_terms

_PER_TOPIC, _FILLER_TURNS = 10, 5
_NOW, _BETWEEN_CHATS = datetime(2025, 7, 1, 12, tzinfo=UTC), timedelta(days=1)
_MIN_SHARED_TERMS = 2


def recognises(file: Node) -> bool:
    first = next(file.each("item"), None) if isinstance(file.value, list) else None
    return first is not None and first.has("preference") and first.has("question")


def read(files: Sequence[Node]) -> Iterator[History]:
    topics = [list(file.each("item")) for file in files]
    for category, name, is_a_chat in (("outright", "outright", False), ("in passing", "passing", True)):
        if own := [items for items in topics if items[0].has("conversation") == is_a_chat]:
            # Beyond the typical topic's last ten, a user would have few preferences, and they would be easy to find.
            for number in range(max(median_low(map(len, own)) // _PER_TOPIC, 1)):
                items = [item for items in own for item in items[number * _PER_TOPIC :][:_PER_TOPIC]]
                yield _user(f"{name}-{number + 1}", category, items)


def _user(name: str, category: str, items: Sequence[Node]) -> History:
    chats, questions = [], []
    for number, item in enumerate(items, 1):
        preference, text = item["preference"].text(MAX_QUESTION), item["question"].text(MAX_QUESTION)
        said = list(_said(item)) if item.has("conversation") else [("user", preference), ("assistant", "Noted.")]
        chats.append([Draft(words, role=role, external_id=f"{number}.{n}") for n, (role, words) in enumerate(said)])
        piece = _carrier(preference, chats[-1]) if item.has("conversation") else Piece(f"{number}.0", (preference,))
        if piece:
            questions.append(LabelledQuestion(text, frozenset({piece.memory}), category, pieces=(piece,)))
    small_talk = filler.Turns()
    while small_talk.left:
        chats.append(small_talk.take(_FILLER_TURNS, _NOW))
    random.Random(0).shuffle(chats)
    dated = [
        [replace(message, timestamp=_NOW - _BETWEEN_CHATS * back) for message in chat]
        for back, chat in enumerate(chats, 1)
    ]
    unclear = len(items) - len(questions)
    warning = f"{name}: {unclear} of {len(items)} questions are left out: no one sentence clearly holds the preference."
    return History(name, [], dated[::-1], questions, _NOW, [warning] if unclear else [])


def _said(item: Node) -> Iterator[tuple[str, str]]:
    turns = item["conversation"]
    for key in turns.names():
        for role in ("user", "assistant"):
            yield role, turns[key][role].text(MAX_CONTENT, may_be_blank=True)


def _carrier(preference: str, chat: Sequence[Draft]) -> Piece | None:
    """The user's sentence that shares the most terms with it. By the encoder, the label would favour that encoder."""
    wanted = set(query_terms(preference))
    own = [(str(each.external_id), part) for each in chat if each.role == "user" for part in sentences(each.content)]
    shared = [len(wanted.intersection(query_terms(sentence))) for _, sentence in own]
    most = max(shared, default=0)
    if most < _MIN_SHARED_TERMS or shared.count(most) > 1:
        return None
    memory, sentence = own[shared.index(most)]
    return Piece(memory, (sentence,))
