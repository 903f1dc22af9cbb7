"""Scores two policies or rankers on the same labelled questions."""

from collections.abc import Sequence
from dataclasses import dataclass

from evaluation import statistics, strategies
from evaluation.datasets.types import LabelledQuestion
from evaluation.labels.replay import Replay, Replayer
from evaluation.labels.selectors import Question
from evaluation.statistics import Paired
from memories.retrieval.ranker import Ranker
from routing.policy import Policy

DECIDING = "ndcg@10"
ANSWERED = "given_recall"
MEASURES = {
    DECIDING: ("NDCG@10", ".3f"),
    "recall@5": ("Recall@5", ".3f"),
    "precision@5": ("Precision@5", ".3f"),
    "precision@5_of_ceiling": ("Precision@5, as a share of its ceiling", ".3f"),
    "mrr": ("MRR", ".3f"),
    ANSWERED: ("Recall of what the answer draws on", ".3f"),
    "given_precision": ("Precision of what the answer draws on", ".3f"),
    "given_mrr": ("MRR of what the answer draws on", ".3f"),
    "level_3": ("Questions that reach level 3", ".1%"),
    "judged": ("Share of the first five that has a label", ".1%"),
    "ms": ("Milliseconds, without writing an answer", ",.0f"),
}
MISLED = "misled"  # of a refit alone
_SHOWN = MEASURES | {MISLED: ("Sure of an answer to a borrowed question that has none", ".1%")}


@dataclass(frozen=True)
class Side:
    policy: Policy
    ranker: Ranker


def _scores(questions: Sequence[Question], replays: Sequence[Replay]) -> list[dict[str, float]]:
    outcomes = [
        strategies.Outcome(
            LabelledQuestion("", frozenset(map(str, each.relevant)), ""), [*map(str, replay.ranked)], 0, 0
        )
        for each, replay in zip(questions, replays, strict=True)
    ]
    scores = strategies.scores_of(outcomes)
    ceiling = sum(own["precision@5_ceiling"] for own in scores) / len(scores)
    for own, question, replay in zip(scores, questions, replays, strict=True):
        own["precision@5_of_ceiling"] = own["precision@5"] / ceiling  # so that its mean is the ratio of the means
        places = [place for place, pk in enumerate(replay.given, 1) if pk in question.relevant]
        own[ANSWERED] = len(places) / len(question.relevant)
        own["given_precision"] = len(places) / max(len(replay.given), 1)
        own["given_mrr"] = 1 / places[0] if places else 0
        own["level_3"] = replay.level == 3
        own["judged"] = len(question.judged.intersection(replay.ranked[:5])) / max(len(replay.ranked[:5]), 1)
        own["ms"] = replay.milliseconds
    return scores


def compare(questions: Sequence[Question], served: Side, other: Side) -> dict[str, Paired]:
    """Of at least one question, by the keys of MEASURES."""
    replays: tuple[list[Replay], list[Replay]] = ([], [])
    turns = list(zip((served, other), replays, strict=True))
    for question in questions:
        replayer = Replayer(question.trace, question.relevant)
        turns.reverse()  # whichever goes second finds the caches warm
        for side, own in turns:
            own.append(replayer.under(side.policy, side.ranker))
    before, after = (_scores(questions, own) for own in replays)
    subjects = [question.subject for question in questions]
    return {
        name: statistics.paired(
            [each[name] for each in before], [each[name] for each in after], subjects, are_shares=name != "ms"
        )
        for name in MEASURES
    }


def rows_of(compared: dict[str, Paired]) -> list[dict[str, str | bool]]:
    """As a trial keeps and shows them."""
    return [
        {
            "label": label,
            "served": format(compared[name].baseline, spec),
            "other": format(compared[name].candidate, spec),
            "difference": compared[name].difference.show(f"+{spec}"),
            "p": "< 0.001" if compared[name].p < 0.001 else f"{compared[name].p:.3f}",
            "is_significant": compared[name].is_significant,
        }
        for name, (label, spec) in _SHOWN.items()
        if name in compared
    ]
