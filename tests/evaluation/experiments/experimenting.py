"""Experiments, and the rows that live chat would leave under their arms."""

from django.urls import reverse
from django.utils import timezone

from accounts.access import writable_workspace
from chat.models import Feedback, Rating, Turn
from evaluation.experiments import stages
from evaluation.experiments.models import Experiment
from evaluation.labels.variants import Variant
from memories.models import Conversation, Memory
from routing.models import Trace

KEYWORD = Variant(strategy="keyword")


def start(*path, name="Keywords", control=None, treatment=KEYWORD, **fields):
    experiment = Experiment(name=name, salt="fixed", **fields)
    stages.save_draft(experiment=experiment, control=control or Variant(), treatment=treatment)
    for stage in path:
        stages.move(experiment=experiment, stage=stage)
    return experiment


def traced(user, arm=None, **fields):
    usual = {"query": "A question", "level": 2, "confidence": 1, "degraded": False, "latency_ms": 10, "tokens_used": 0}
    empty = {"candidates": [], "sources": [], "memories": [], "stages": {}, "tokens_saved": 0}
    return Trace(user=user, arm=arm and arm.pk, **usual | empty | fields)


def converse(user, arm, ratings, *, hits=None, helpful=None, goal_met=None, **fields):
    """A conversation of one turn for each rating. `hits` is how many of each one's five sources are marked relevant."""
    now = timezone.now()
    place = {"owner": user, "workspace_id": writable_workspace(user, None).workspace_id}

    def memories(count):
        return Memory.objects.bulk_create(Memory(timestamp=now, length=0, traits=0, **place) for _ in range(count))

    chats = Conversation.objects.bulk_create(Conversation(created_at=now, updated_at=now, **place) for _ in ratings)
    sources, replies = [each.pk for each in memories(5)], memories(len(ratings))
    traces = Trace.objects.bulk_create(
        traced(user, arm, conversation=chat.pk, **{"sources": sources} | fields) for chat in chats
    )
    Turn.objects.bulk_create(
        Turn(conversation=chat, position=0, user=user, reply=reply, trace=trace, status="done")
        for chat, reply, trace in zip(chats, replies, traces, strict=True)
    )
    Rating.objects.bulk_create(
        Rating(user=user, conversation=chat, trace=trace, rating=rating, goal_met=goal_met)
        for chat, trace, rating in zip(chats, traces, ratings, strict=True)
    )
    said = Feedback.objects.bulk_create(
        Feedback(user=user, message=reply, trace=trace, helpful=helpful)
        for reply, trace in zip(replies, traces, strict=True)
    )
    for marks, chosen in ((Feedback.relevant, lambda n: sources[:n]), (Feedback.irrelevant, lambda n: sources[n:])):
        marks.through.objects.bulk_create(
            marks.through(feedback=each, memory_id=pk)
            for each, n in zip(said, hits or (), strict=False)
            for pk in chosen(n)
        )
    return traces


def page(name, *arguments):
    return reverse(f"admin:{name}", args=arguments)


def notices(response):
    return " ".join(str(message) for message in response.context["messages"])


def asked(api, question, **fields):
    """Its trace."""
    api.ask(question, **fields)
    return Trace.objects.latest("pk")
