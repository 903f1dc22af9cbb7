"""Prepares a memory's index entries, and writes and removes them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain, pairwise

from django.db import connection
from django.db.models import Count, Sum

from accounts.models import Workspace
from core.db import fetch
from core.overload import Deleted, waiting_for_lock
from inference.encoder import Encoder, vector_literal
from inference.runtime import Floats
from memories.documents import MESSENGER_KEY
from memories.indexing import hnsw
from memories.models import Memory, Passage, Posting, Statement
from memories.statements import extraction, fiction, index
from memories.statements.extraction import Span
from nlp.passages import key_words, split_passages
from nlp.terms import index_terms, query_terms, speaker_term, tag_term
from nlp.traits import Trait, traits_of

UNEMBEDDED = ""  # in place of an encoder's name
_KEY_WORDS = 24
_TAG_KEYS = ("tags", "topic", "topics")
_MAX_CACHED_WORD = 40  # characters; a longer word is unlikely to recur, and is not cached
_LOCK_IF_FREE = """
    UPDATE memories_indexsize SET writes = writes + 1
    WHERE workspace_id = (SELECT workspace_id FROM memories_indexsize WHERE workspace_id = %s FOR UPDATE SKIP LOCKED)
"""
_LOCK = """
    INSERT INTO memories_indexsize AS size (workspace_id, passages, terms, writes) VALUES (%s, 0, 0, 1)
    ON CONFLICT (workspace_id) DO UPDATE SET writes = size.writes + 1 RETURNING writes
"""
_RESIZE = """
    UPDATE memories_indexsize SET passages = passages + %(passages)s::bigint, terms = terms + %(terms)s::bigint
    WHERE workspace_id = %(workspace)s::bigint RETURNING passages
"""


@dataclass(frozen=True)
class Entries:
    """All that indexing one memory needs. Made before a transaction opens, because embedding is slow."""

    memory: Memory
    spans: list[Span]
    terms: list[Counter[str]]
    encoder: str
    vectors: Floats | None
    statements: Sequence[Statement] = ()


def passage_text(speaker: str | None, text: str) -> str:
    """A passage as the encoder and the reranker read it."""
    return f"{speaker}: {text.strip()}" if speaker else text.strip()


def text_to_embed(memory: Memory, span: Span) -> str:
    """Long replies are most of a chat history. Their key words take a fifth of the time, and are found as well."""
    text = memory.content[span[0] : span[1]]
    if memory.role == "assistant" and len(text) < len(memory.content):
        text = key_words(text, _KEY_WORDS) or text
    return passage_text(memory.speaker, text)


def embed(encoder: Encoder, wanted: Sequence[tuple[Memory, Sequence[Span]]]) -> list[Floats]:
    """The vectors of those parts of each memory. In one call, so that a one-sentence memory is embedded once."""
    texts = [text_to_embed(memory, span) for memory, own in wanted for span in own]
    vectors = encoder.encode_passages(texts)
    return [vectors[first:last] for first, last in pairwise(accumulate((len(own) for _, own in wanted), initial=0))]


def embed_statements(encoder: Encoder, statements: Sequence[Statement]) -> Floats:
    """For stored statements, which may have been given other words since."""
    texts = [passage_text(each.memory.speaker, f"{each.text} {each.other_words}") for each in statements]
    return encoder.encode_passages(texts)


def clauses_to_read(memories: Sequence[Memory]) -> list[list[Span]]:
    made_up = fiction.among(memories)
    return [[] if each.pk in made_up else extraction.clauses_of(each) for each in memories]


def prepare(memories: Sequence[Memory], encoder: Encoder | None) -> list[Entries]:
    """Also sets the fields that follow from a memory's text. Without an encoder, vectors and statements come later."""
    readable = clauses_to_read(memories) if encoder else [[] for _ in memories]
    parts = [(split_passages(each.content), clauses) for each, clauses in zip(memories, readable, strict=True)]
    wanted = [(memory, spans + clauses) for memory, (spans, clauses) in zip(memories, parts, strict=True)]
    embedded = iter(embed(encoder, wanted) if encoder else [])
    prepared = []
    for memory, (spans, clauses) in zip(memories, parts, strict=True):
        memory.length, memory.traits = len(memory.content), traits_of(memory.content)
        if MESSENGER_KEY in memory.metadata:
            memory.traits &= ~Trait.INSTRUCTION.value
        terms = [count_terms(memory.content[start:end]) for start, end in spans]
        if encoder is None:
            prepared.append(Entries(memory, spans, terms, UNEMBEDDED, None))
            continue
        vectors = next(embedded)
        statements = extraction.extract(memory, clauses, encoder.name, vectors[len(spans) :])
        prepared.append(Entries(memory, spans, terms, encoder.name, vectors[: len(spans)], statements))
    return prepared


_terms_of_word = lru_cache(maxsize=50_000)(index_terms)


def count_terms(text: str) -> Counter[str]:
    """No term spans a space, and most words have been seen before, so looking each up is several times faster."""
    pieces = text.split()
    if max(map(len, pieces), default=0) <= _MAX_CACHED_WORD:
        return Counter(chain.from_iterable(map(_terms_of_word, pieces)))
    terms = ((_terms_of_word if len(piece) <= _MAX_CACHED_WORD else index_terms)(piece) for piece in pieces)
    return Counter(chain.from_iterable(terms))


def _labels(memory: Memory) -> set[str]:
    """Terms for the speaker and the tags, prefixed so that they never match a word of the text."""
    values = [memory.metadata.get(key) for key in _TAG_KEYS]
    tags = [tag for value in values for tag in (value if isinstance(value, list) else [value]) if isinstance(tag, str)]
    if not (tags or memory.speaker):
        return set()
    return {*map(speaker_term, query_terms(memory.speaker or "")), *map(tag_term, index_terms(" ".join(tags)))}


def relabel(before: Memory, after: Memory) -> None:
    """Follows a change of metadata, which needs no embedding. The caller holds the lock."""
    old, new = _labels(before), _labels(after)
    if old != new and (first := Passage.objects.filter(memory=after, ordinal=0).defer("vector").first()):
        Posting.objects.filter(memory=after, passage=0, term__in=old).delete()
        place = {"workspace_id": after.workspace_id, "conversation_id": after.conversation_id or 0, "passage": 0}
        Posting.objects.bulk_create(
            Posting(memory=after, **place, term=term, frequency=1, length=first.term_count) for term in new
        )


def lock_workspaces(workspace_ids: Iterable[int]) -> None:
    """Take the write locks, always in the same order. They last until the transaction ends."""
    ordered = sorted(set(workspace_ids))
    with connection.cursor() as cursor:
        for pk in ordered:
            cursor.execute(_LOCK_IF_FREE, [pk])  # or already held, and the holder must not queue behind its waiters
            if cursor.rowcount:
                continue
            with waiting_for_lock(pk):
                cursor.execute(_LOCK, [pk])
            is_new = cursor.fetchone() == (1,)
            if is_new and not Workspace.objects.filter(pk=pk).exists():
                raise Deleted


def add(prepared: Iterable[Entries]) -> list[Entries]:
    """Index saved memories. The caller holds their workspaces' locks."""
    passages: Counter[int] = Counter()
    terms: Counter[int] = Counter()
    written = []
    with connection.cursor() as cursor, connection.wrap_database_errors:
        columns = "memory_id, workspace_id, conversation_id, passage, length, term, frequency"
        with cursor.copy(f"COPY memories_posting ({columns}) FROM STDIN") as copy:
            for entries in prepared:
                copy.write(_postings(entries))
                written.append(entries)
        columns = 'memory_id, workspace_id, ordinal, start, "end", term_count, encoder, vector, is_parsed'
        with cursor.copy(f"COPY memories_passage ({columns}) FROM STDIN") as copy:
            for entries in written:
                memory = entries.memory
                for ordinal, (span, counts) in enumerate(zip(entries.spans, entries.terms, strict=True)):
                    vector = None if entries.vectors is None else vector_literal(entries.vectors[ordinal])
                    place = (memory.pk, memory.workspace_id, ordinal)
                    copy.write_row((*place, *span, counts.total(), entries.encoder, vector, vector is not None))
                    passages[memory.workspace_id] += 1
                    terms[memory.workspace_id] += counts.total()
    index.add([(each.memory, each.statements) for each in written])
    for workspace_id, added in passages.items():
        if hnsw.LARGE <= _resize(workspace_id, added, terms[workspace_id]) < hnsw.LARGE + added:
            hnsw.request_build()
    return written


def _postings(entries: Entries) -> str:
    """Rows in COPY's text format. A term has no space or backslash, so nothing needs escaping."""
    memory, lines = entries.memory, []
    for ordinal, counts in enumerate(entries.terms):
        place = f"{memory.pk}\t{memory.workspace_id}\t{memory.conversation_id or 0}\t{ordinal}\t{counts.total()}\t"
        labels = dict.fromkeys(_labels(memory), 1) if ordinal == 0 else {}
        lines += [f"{place}{term}\t{frequency}\n" for term, frequency in (*counts.items(), *labels.items())]
    return "".join(lines)


def remove(memory_ids: Sequence[int]) -> None:
    """The caller holds their workspaces' locks."""
    passages = Passage.objects.filter(memory_id__in=memory_ids)
    for workspace_id, count, terms in passages.values_list("workspace_id").annotate(Count("id"), Sum("term_count")):
        _resize(workspace_id, -count, -terms)
    passages.delete()
    Statement.objects.filter(memory_id__in=memory_ids).delete()
    Posting.objects.filter(memory_id__in=memory_ids).delete()


def _resize(workspace_id: int, passages: int, terms: int) -> int:
    """Returns how many passages it has now."""
    rows = fetch(_RESIZE, {"workspace": workspace_id, "passages": passages, "terms": terms})
    return rows[0][0] if rows else 0
