"""Vectors and statements for memories that are stored already. They are made with no lock, and then stored under it.

An edit makes new passages, so what was made from the old text finds no row to go to.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from django.db import connection, transaction
from django.db.models import BinaryField, Func, Q, QuerySet

from inference.encoder import Encoder, current_encoder, vector_literal
from inference.runtime import Floats
from memories.indexing import entries
from memories.models import Memory, Passage, Statement
from memories.statements import extraction, index
from memories.statements.selectors import unpack_vector


@dataclass(frozen=True)
class Vectors:
    encoder: str  # may no longer be the current encoder when they are stored
    by_id: Mapping[int, Floats]


@dataclass(frozen=True)
class Statements:
    new: Mapping[int, tuple[Memory, Sequence[Statement]]]  # by their memory's first passage
    renewed: Vectors  # for those that another encoder embedded


def embed_passages(passages: Sequence[Passage]) -> Vectors:
    encoder = current_encoder()
    memories = Memory.objects.only("content", "speaker", "role").in_bulk({each.memory_id for each in passages})
    texts = {
        each.pk: entries.text_to_embed(memories[each.memory_id], (each.start, each.end))
        for each in passages
        if each.memory_id in memories
    }
    return Vectors(encoder.name, dict(zip(texts, encoder.encode_passages(list(texts.values())), strict=True)))


@transaction.atomic(savepoint=False)
def store_passages(vectors: Vectors) -> int:
    _lock(Passage.objects.filter(pk__in=list(vectors.by_id)))
    return _store("memories_passage", vectors)


def mark_parsed(memory_ids: QuerySet) -> None:
    """For memories that have no statements."""
    Passage.objects.filter(memory__in=memory_ids, ordinal=0, is_parsed=False).update(is_parsed=True)


def read_statements(memory_ids: Collection[int]) -> Statements | None:
    """None if there is nothing to store."""
    encoder = current_encoder()
    unparsed = Passage.objects.filter(memory__in=memory_ids, ordinal=0, is_parsed=False).select_related("memory")
    sent = Func("vector", function="halfvec_send", output_field=BinaryField())
    firsts = list(unparsed.defer("vector").annotate(sent=sent))
    stale = Statement.objects.filter(~Q(encoder=encoder.name), memory__in=memory_ids)
    known = list(stale.select_related("memory").defer("vector"))
    if not (firsts or known):
        return None
    memories = [each.memory for each in firsts]
    clauses = entries.clauses_to_read(memories)
    texts = [[entries.text_to_embed(each, span) for span in own] for each, own in zip(memories, clauses, strict=True)]
    # The only clause of a one-sentence message is its passage, which has a vector already.
    embedded = {
        entries.text_to_embed(each.memory, (each.start, each.end)): unpack_vector(each.sent)
        for each in firsts
        if each.encoder == encoder.name
    }
    embedded |= _embed(encoder, [text for own in texts for text in own if text not in embedded])
    new = {}
    for first, own, said in zip(firsts, clauses, texts, strict=True):
        vectors = np.array([embedded[text] for text in said])
        new[first.pk] = first.memory, extraction.extract(first.memory, own, encoder.name, vectors)
    renewed = dict(zip((each.pk for each in known), entries.embed_statements(encoder, known), strict=True))
    return Statements(new, Vectors(encoder.name, renewed))


def _embed(encoder: Encoder, texts: Sequence[str]) -> dict[str, Floats]:
    return dict(zip(texts, encoder.encode_passages(texts), strict=True))


@transaction.atomic(savepoint=False)
def store_statements(statements: Statements) -> None:
    unparsed = Passage.objects.filter(pk__in=list(statements.new), is_parsed=False)
    _lock(unparsed, Statement.objects.filter(pk__in=list(statements.renewed.by_id)))
    _store("memories_statement", statements.renewed)
    found = []
    for pk, workspace_id in unparsed.values_list("pk", "workspace_id"):
        found.append(statements.new[pk])
        found[-1][0].workspace_id = workspace_id  # it may have been moved meanwhile
    index.add(found)
    unparsed.update(is_parsed=True)


def _lock(*tables: QuerySet) -> None:
    entries.lock_workspaces([pk for rows in tables for pk in rows.values_list("workspace_id", flat=True).distinct()])


def _store(table: str, vectors: Vectors) -> int:
    ids, literals = list(vectors.by_id), [*map(vector_literal, vectors.by_id.values())]
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE {table} SET encoder = %s, vector = new.vector::halfvec "
            "FROM unnest(%s::bigint[], %s::text[]) AS new (id, vector) "
            f"WHERE {table}.id = new.id AND {table}.id = ANY(%s::bigint[])",
            [vectors.encoder, ids, literals, ids],
        )
        return cursor.rowcount
