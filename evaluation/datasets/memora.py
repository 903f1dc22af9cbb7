"""Memora (2026): a week or a month of chats, over which sums, goals, tastes and to-dos are spread.

A person's folder holds a file of questions, and `conversations/` with a file for each session.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from evaluation.datasets.json_nodes import Ids, Node, opened
from evaluation.datasets.types import MAX_CONTENT, MAX_QUESTION, MAX_ROLE, History, LabelledQuestion, Piece
from evaluation.matching import numbers_in
from memories.services import Draft
from nlp.passages import sentences
from nlp.terms import query_terms

_ROLES = {"user_agent": "user", "ai_agent": "assistant"}
_VALUES = ("amount", "step_count", "item", "value")
_TOTALS = ("total_amount", "total_steps", "category_total")
_MORNING, _WAKING_HOURS, _ASKED_AT = timedelta(hours=8), timedelta(hours=13), timedelta(hours=22)
_MAX_DEPTH = 8


@dataclass(frozen=True)
class _Session:
    messages: list[Draft]
    shared: list[Draft]  # the user's turns that are marked `share_memory`


def recognises(file: Node) -> bool:
    return file.has("date_range") and file.has("questions")


def is_session(file: Node) -> bool:
    return file.has("session_id") and file.has("conversation")


def _day(node: Node) -> datetime:
    return node.time("%Y-%m-%d", "2025-06-01")


def read(file: Node, path: Path) -> History:
    first, last = (_day(file["date_range"][end]) for end in ("start_date", "end_date"))
    is_week = (last - first).days < 7
    # Its weeks start on Sunday and Recollect's on Monday, so the dates move until "this week" covers them all.
    shift = timedelta(days=-first.weekday() % 7 if is_week else 1 - first.day)
    sessions = _sessions(path.parent / "conversations", shift)
    if not sessions:
        file.fail("the folder 'conversations' beside it has no sessions")
    questions, warnings = [], []
    for task in file["questions"].names():
        for item in file["questions"][task].each(f"{task} question"):
            text, evidence = item["question"].text(MAX_QUESTION), item["memory_evidence"]
            if not (pieces := tuple(dict.fromkeys(_pieces(evidence, sessions)))):
                warnings.append(f"{item.where} is left out: its evidence names no turn.")
                continue
            category = _category(task, evidence) + ("" if is_week else " (month)")
            names, total = frozenset(piece.memory for piece in pieces), _total(evidence)
            questions.append(LabelledQuestion(text, names, category, pieces=pieces, total=total))
    name = f"{file.get('persona', path.parent.name).label(200)}-{'week' if is_week else 'month'}"
    conversations = [session.messages for session in sessions.values()]
    return History(name, [], conversations, questions, last + shift + _ASKED_AT, warnings)


def _sessions(folder: Path, shift: timedelta) -> dict[str, _Session]:
    """By id, in order. A session has only a date, so those of one day are spread over it."""
    files = [opened(path) for path in folder.glob("[!.]*.json")]
    files.sort(key=lambda file: (_day(file["date"]), file["session_id"].number()))
    per_day, ids, sessions = Counter(_day(file["date"]) for file in files), Ids(), {}
    seen: Counter[datetime] = Counter()
    for file in files:
        name, day = ids.take(file["session_id"]), _day(file["date"])
        when = day + shift + _MORNING + _WAKING_HOURS * seen[day] / per_day[day]
        seen[day] += 1
        session = sessions[name] = _Session([], [])
        for number, turn in enumerate(file["conversation"].each("turn"), 1):
            if (role := _ROLES.get(turn["speaker"].text(MAX_ROLE))) is None:
                turn.fail(f"the speaker must be {' or '.join(_ROLES)}")
            text = turn["message"].text(MAX_CONTENT, may_be_blank=True)
            session.messages.append(Draft(text, role=role, timestamp=when, external_id=f"{name}.{number}"))
            if role == "user" and text.strip() and turn.get("share_memory", False).flag():
                session.shared.append(session.messages[-1])
    return sessions


def _category(task: str, evidence: Node) -> str:
    by_task = {"reasoning": "sums and goals", "recommending": "tastes"}
    return by_task.get(task, "documents" if evidence.has("content_data") else "to-dos")


def _entries(node: Node, depth: int = 0) -> Iterator[Node]:
    """The objects that name a session, at any depth."""
    if node.has("session_id"):
        yield node
    elif isinstance(node.value, dict | list) and depth < _MAX_DEPTH:
        for value in node.value.values() if isinstance(node.value, dict) else node.value:
            yield from _entries(Node(value, node.where), depth + 1)


def _value(entry: Node) -> object:
    return next((entry[key].value for key in _VALUES if entry.has(key)), None)


def _total(evidence: Node) -> float | None:
    if evidence.has("activity_sessions"):  # of a goal, which gives only the daily mean of steps
        amounts = (Node(_value(each), each.where, "an amount") for each in _entries(evidence["activity_sessions"]))
        return sum(amount.number() for amount in amounts)
    return next((evidence[key].number() for key in _TOTALS if evidence.has(key)), None)


def _pieces(evidence: Node, sessions: Mapping[str, _Session]) -> Iterator[Piece]:
    def shared(name: Node) -> list[Draft]:
        return sessions[name.label()].shared if name.label() in sessions else []

    if evidence.has("content_data"):  # a document needs its first draft and every edit
        for name in evidence.get("session_history", []).each("session"):
            yield from _holding(None, shared(name))
        return
    goal = evidence.get("goal_session", {}).value
    for entry in _entries(evidence):
        is_goal = entry.value is goal
        for piece in _holding(evidence["goal_value"].value if is_goal else _value(entry), shared(entry["session_id"])):
            yield replace(piece, is_summed=not is_goal)


def _holding(value: object, turns: Sequence[Draft]) -> list[Piece]:
    """The sentence that has the amount, or most words of the item. If none does, all of the turns."""
    own = [(str(turn.external_id), sentence) for turn in turns for sentence in sentences(turn.content)]
    if isinstance(value, int | float):
        fits = [int(value in numbers_in(sentence)) for _, sentence in own]
    else:
        wanted = set(query_terms(value)) if isinstance(value, str) else set()
        fits = [len(wanted.intersection(query_terms(sentence))) for _, sentence in own]
    if not any(fits):
        return [Piece.whole(str(turn.external_id), turn.content) for turn in turns]
    best = [pair for pair, fit in zip(own, fits, strict=True) if fit == max(fits)]
    return [Piece(best[0][0], tuple(sentence for _, sentence in best))]
