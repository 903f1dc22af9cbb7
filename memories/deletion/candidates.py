"""Finds the texts that may be about a subject, by their stored vectors and terms. It embeds none of them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from django.db import connection
from django.db.models import BinaryField, Exists, F, FloatField, Func, OuterRef, Q, QuerySet, Window
from django.db.models.expressions import RawSQL
from django.db.models.functions import RowNumber
from rapidfuzz import fuzz

from accounts.access import Scope
from inference.encoder import vector_literal
from inference.runtime import Floats
from memories.deletion.clauses import held_terms, is_alike
from memories.deletion.leaks import among
from memories.deletion.subjects import Subject
from memories.models import Memory, Passage, Statement
from memories.statements.extraction import Span, clauses_of
from memories.statements.selectors import unpack_vector
from memories.statements.tagger import tag
from nlp.passages import sentences

# How many of the nearest are read, of each sort.
_STATEMENTS, _UNREAD, _OTHERS, _REPLIES, _WORDED = 30, 20, 8, 4, 60
_PASSAGES = 3  # of one memory
_MISSPELT = 80  # of 100
_IS_REPLY = Q(memory__role__in=("assistant", "tool"))
_VECTOR = Func("vector", function="halfvec_send", output_field=BinaryField())
_TERMS = "SELECT DISTINCT term FROM memories_posting WHERE workspace_id = ANY(%s) AND term >= %s AND term < %s"


@dataclass(frozen=True)
class Candidate:
    """A statement, or else a clause or passage, which has its passage's vector."""

    memory_id: int
    span: Span
    text: str
    vector: Floats
    kind: str
    topic: str
    weight: float
    about: str = ""  # who, if not the speaker
    is_reply: bool = False
    shares_vector: bool = False  # with other clauses


def spellings(scope: Scope, term: str) -> list[str]:
    """The stored terms that are another form of this one, or a slip of the finger away."""
    if len(term) < 4 or not term.isalpha():
        return [term]
    with connection.cursor() as cursor:
        cursor.execute(_TERMS, [scope.workspace_ids, term[:2], term[:2] + "\U0010ffff"])
        stored = [each for (each,) in cursor.fetchall()]
    return [term, *(each for each in stored if is_alike(term, each) or fuzz.ratio(term, each) >= _MISSPELT)]


def with_similar_words(scope: Scope, memories: QuerySet[Memory], subject: Subject) -> QuerySet[Memory]:
    """Those that have each of its terms, in some spelling."""
    holders = "SELECT memory_id FROM memories_posting WHERE workspace_id = ANY(%s) AND term = ANY(%s)"
    each = [Q(pk__in=RawSQL(holders, [scope.workspace_ids, spellings(scope, term)])) for term in subject.terms]
    return memories.filter(*each) if each else memories.none()


def _distance(direction: Floats) -> RawSQL:
    return RawSQL("vector <#> (SELECT %s::halfvec)", [vector_literal(direction)], FloatField())


def _nearest(rows: QuerySet, direction: Floats, count: int) -> list[int]:
    """An exact scan, since an approximate index may miss what the user wants gone."""
    return list(rows.order_by(_distance(direction).asc()).values_list("memory", flat=True)[:count])


def find(scope: Scope, memories: QuerySet[Memory], subject: Subject, worded: Collection[int]) -> list[Candidate]:
    """All the clauses of the nearest of these `memories`, and of the nearest of those that have its words."""
    within = Q(workspace__in=scope.workspace_ids, encoder=subject.encoder.name, memory__in=memories.values("pk"))
    statements, passages = Statement.objects.filter(within), Passage.objects.filter(within)
    others = passages.exclude(_IS_REPLY).exclude(Exists(Statement.objects.filter(memory=OuterRef("memory"))))
    direction = subject.directions[-1]
    found = {pk for each in subject.directions for pk in _nearest(statements, each, _STATEMENTS)}
    for rows, count in (
        (others.filter(is_parsed=False), _UNREAD),
        (others.filter(is_parsed=True), _OTHERS),
        (passages.filter(_IS_REPLY), _REPLIES),
        (passages.filter(memory__in=among(worded)).exclude(_IS_REPLY), _WORDED),
    ):
        found.update(_nearest(rows, direction, count))
    return _load(subject, statements.filter(memory__in=among(found)), passages.filter(memory__in=among(found)))


def _load(subject: Subject, statements: QuerySet[Statement], passages: QuerySet[Passage]) -> list[Candidate]:
    stated: dict[int, list[Statement]] = defaultdict(list)
    parts: dict[int, list[tuple[Span, Floats]]] = defaultdict(list)
    for statement in statements.defer("vector").annotate(sent=_VECTOR):
        statement.vector = unpack_vector(statement.sent)
        stated[statement.memory_id].append(statement)
    place = Window(RowNumber(), partition_by=F("memory"), order_by=_distance(subject.directions[-1]).asc())
    nearest = passages.annotate(place=place, sent=_VECTOR).filter(place__lte=_PASSAGES)
    for pk, start, end, sent in nearest.values_list("memory", "start", "end", "sent"):
        parts[pk].append(((start, end), unpack_vector(sent)))
    memories = Memory.objects.filter(pk__in=among(parts)).defer("metadata").order_by("-pk").iterator(20)
    return [each for memory in memories for each in of_memory(subject, memory, stated[memory.pk], parts[memory.pk])]


def of_memory(
    subject: Subject, memory: Memory, statements: Sequence[Statement], passages: Sequence[tuple[Span, Floats]]
) -> Iterator[Candidate]:
    for each in statements:
        text = memory.content[each.start : each.end]
        yield Candidate(
            memory.pk, (each.start, each.end), text, each.vector, each.kind, each.topic, each.weight, each.subject
        )
    clauses, is_reply = clauses_of(memory), memory.role in ("assistant", "tool")
    unstated = [(start, end) for start, end in clauses if not any(start <= each.start < end for each in statements)]
    for (first, last), vector in passages:
        texts = {span: memory.content[slice(*span)] for span in unstated if first <= span[0] < last}
        if not any(start < last and first < end for start, end in clauses):
            texts = {(first, last): _excerpt(subject, memory.content[first:last])}
        for span, text in texts.items():
            tagged = tag(text, subject.encoder.name, vector)
            yield Candidate(
                memory.pk, span, text, vector, tagged.kind, tagged.topic, tagged.weight, "", is_reply, len(clauses) > 1
            )


def _excerpt(subject: Subject, passage: str) -> str:
    """Its sentences with the subject's words, if it has any."""
    return " ".join(each for each in sentences(passage) if held_terms(each, subject.terms)) or passage
