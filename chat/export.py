"""Chat's part of an export: how each reply came about, and what the user thought of it."""

from collections.abc import Iterator, Sequence

from rest_framework import serializers

from accounts.models import User
from chat import history_sync
from chat.models import Feedback, Rating, Status, Turn
from core.api.fields import StrictBoolean, StrictChoice, StrictInteger, StrictSerializer
from memories.ids import conversation_id, memory_id
from memories.models import Conversation, Memory
from transfer.archive.records import ConversationId, MemoryId, Position, Record, Verbatim
from transfer.archive.sections import Links, Section

_COPIED_FIELDS = (
    "finds_anchors route level explanation notice degraded model tokens_used latency_ms domain scenario"
).split()
_TOOL_FIELDS = ("name", "agent", "status", "cached", "latency_ms")
_SOURCE_FIELDS = ("memory", "start", "end", "score", "similarity")


class SourceRecord(StrictSerializer):
    memory = MemoryId()
    start = Position()
    end = Position()
    score = serializers.FloatField(allow_null=True)
    similarity = serializers.FloatField(allow_null=True)


class ToolRecord(StrictSerializer):
    name = Verbatim(200)
    agent = Verbatim(50)
    status = Verbatim(16)
    cached = StrictBoolean()
    latency_ms = serializers.FloatField()


class TurnRecord(StrictSerializer):
    conversation = ConversationId()
    position = Position()
    question = MemoryId(allow_null=True)
    reply = MemoryId(allow_null=True)
    is_resent = StrictBoolean()
    status = StrictChoice(Status.values)
    to_index = serializers.ListField(child=MemoryId())
    finds_anchors = StrictBoolean()
    route = Verbatim(16)
    level = StrictInteger(allow_null=True, min_value=0, max_value=3)
    explanation = Verbatim()
    notice = Verbatim()
    degraded = StrictBoolean()
    model = Verbatim(255)
    tokens_used = Position()
    latency_ms = serializers.FloatField()
    given = serializers.ListField(child=MemoryId())
    sources = SourceRecord(many=True)
    domain = serializers.CharField(max_length=50, allow_blank=True, default="")
    scenario = serializers.CharField(max_length=50, allow_blank=True, default="")
    tools = ToolRecord(many=True, required=False)


class FeedbackRecord(StrictSerializer):
    message = MemoryId()
    helpful = StrictBoolean(allow_null=True)
    relevant = serializers.ListField(child=MemoryId())
    irrelevant = serializers.ListField(child=MemoryId())


class RatingRecord(StrictSerializer):
    conversation = ConversationId()
    rating = StrictInteger(allow_null=True, min_value=1, max_value=5)
    goal_met = StrictBoolean(allow_null=True)
    rating_at = serializers.DateTimeField(required=False)
    goal_met_at = serializers.DateTimeField(required=False)


def _export_turns(user: User) -> Iterator[Record]:
    for turn in Turn.objects.filter(conversation__owner=user).order_by("pk").iterator():
        yield {
            "conversation": conversation_id(turn.conversation_id),
            "question": turn.question_id and memory_id(turn.question_id),
            "reply": turn.reply_id and memory_id(turn.reply_id),
            "is_resent": bool(turn.asked),  # the hashes themselves are keyed to this instance
            "position": turn.position,
            "status": turn.status,
            **{name: getattr(turn, name) for name in _COPIED_FIELDS},
            "to_index": [*map(memory_id, turn.to_index)],
            "tools": [{name: each[name] for name in _TOOL_FIELDS} for each in turn.activity if each["type"] == "tool"],
            "given": [*map(memory_id, turn.given)],
            "sources": [dict(zip(_SOURCE_FIELDS, (memory_id(pk), *rest), strict=True)) for pk, *rest in turn.sources],
        }


def _restore_turns(links: Links, records: Sequence[Record]) -> None:
    resent = links.all_of(each[side] for each in records if each["is_resent"] for side in ("question", "reply"))
    texts = dict(Memory.objects.filter(pk__in=resent).values_list("pk", "content"))
    conversations = Conversation.objects.filter(
        pk__in=[pk for each in records if (pk := links.conversations.get(each["conversation"]))]
    )
    ends = dict(conversations.values_list("pk", "next_position"))
    turns = []
    for record in records:
        position = (
            links.position(record["conversation"], record["position"] + 1) - 1
        )  # mapped through its reply's position
        if position >= ends.get(links.conversations.get(record["conversation"], 0), 0):
            continue  # its conversation is gone, or the position is past its end
        turn = Turn(
            conversation_id=links.conversations[record["conversation"]],
            position=position,
            user=links.user,
            question_id=links.memory(record["question"]),
            reply_id=links.memory(record["reply"]),
            status=Status.STOPPED if record["status"] == Status.RUNNING else record["status"],
            to_index=links.all_of(record["to_index"]),
            activity=[{"type": "tool", **each} for each in record.get("tools", ())],
            given=links.all_of(record["given"]),
            sources=[
                [pk, *(source[name] for name in _SOURCE_FIELDS[1:])]
                for source in record["sources"]
                if (pk := links.memory(source["memory"]))
            ],
            **{name: record[name] for name in _COPIED_FIELDS},
        )
        if record["is_resent"]:
            turn.asked = history_sync.digest(texts.get(turn.question_id or 0, ""))
            turn.answered = history_sync.digest(texts.get(turn.reply_id or 0, ""))
        if any(record[side] and record[side] not in links.memories for side in ("question", "reply")):
            turn.notice = turn.explanation = ""  # as forgetting leaves them
        turns.append(turn)
    Turn.objects.bulk_create(turns, ignore_conflicts=True)


def _export_feedback(user: User) -> Iterator[Record]:
    for feedback in Feedback.objects.filter(user=user, message__owner=user).order_by("pk").iterator():
        assert feedback.message_id
        yield {
            "message": memory_id(feedback.message_id),
            "helpful": feedback.helpful,
            **{
                name: [*map(memory_id, getattr(feedback, name).order_by("pk").values_list("pk", flat=True))]
                for name in ("relevant", "irrelevant")
            },
        }


def _restore_feedback(links: Links, records: Sequence[Record]) -> None:
    for record in records:
        if message := links.memory(record["message"]):
            thumbs = {"helpful": record["helpful"]}
            feedback, is_new = Feedback.objects.get_or_create(user=links.user, message_id=message, defaults=thumbs)
            if is_new:
                feedback.relevant.set(links.all_of(record["relevant"]))
                feedback.irrelevant.set(links.all_of(record["irrelevant"]))


def _export_ratings(user: User) -> Iterator[Record]:
    for each in Rating.objects.filter(user=user, conversation__owner=user).order_by("pk").iterator():
        assert each.conversation_id
        times = {name: getattr(each, name).isoformat() for name in ("rating_at", "goal_met_at")}
        values = {"rating": each.rating, "goal_met": each.goal_met}
        yield {"conversation": conversation_id(each.conversation_id), **values, **times}


def _restore_ratings(links: Links, records: Sequence[Record]) -> None:
    ratings = [
        Rating(user=links.user, conversation_id=pk, **{k: v for k, v in record.items() if k != "conversation"})
        for record in records
        if (pk := links.conversations.get(record["conversation"]))
    ]
    Rating.objects.bulk_create(ratings, ignore_conflicts=True)


SECTIONS = (
    Section("turns.jsonl", TurnRecord, _export_turns, _restore_turns),
    Section("feedback.jsonl", FeedbackRecord, _export_feedback, _restore_feedback),
    Section("ratings.jsonl", RatingRecord, _export_ratings, _restore_ratings),
)
