"""Checks the database against the acknowledged writes, and the index against the memories."""

from collections import Counter, defaultdict
from collections.abc import Callable

from django.utils.http import int_to_base36

from benchmarks.faults.load import Ledger
from memories.ids import memory_id

Rows = Callable[[str], list[tuple]]
_UNFINISHED = {
    "imports unfinished": "SELECT count(*) FROM transfer_import WHERE status <> 'done'",
    "turns unfinished": "SELECT count(*) FROM chat_turn WHERE status = 'running' OR to_index <> '{}'",
    "passages without a vector": "SELECT count(*) FROM memories_passage WHERE vector IS NULL",
    "jobs of a dead worker": """
        SELECT count(*) FROM procrastinate_jobs job LEFT JOIN procrastinate_workers worker ON worker.id = worker_id
        WHERE status = 'doing' AND coalesce(last_heartbeat < now() - interval '30 seconds', true)
    """,
}
_HALF_INDEXED = {
    "memories whose passages do not reach their end": """
        SELECT count(*) FROM memories_memory m WHERE indexed AND length(content) IS DISTINCT FROM
            (SELECT max("end") FROM memories_passage WHERE memory_id = m.id)
    """,
    "memories whose statements were not read": """
        SELECT count(*) FROM memories_passage WHERE NOT is_parsed AND ordinal = 0
    """,
    "statements outside their memory or its workspace": """
        SELECT count(*) FROM memories_statement s LEFT JOIN memories_memory m ON m.id = s.memory_id
        WHERE m.id IS NULL OR NOT m.indexed OR s."end" > length(m.content) OR s.workspace_id <> m.workspace_id
    """,
    "passages without postings": """
        SELECT count(*) FROM memories_passage p WHERE term_count > 0
        AND NOT EXISTS (SELECT FROM memories_posting WHERE memory_id = p.memory_id AND passage = p.ordinal)
    """,
    "postings without a memory": """
        SELECT count(*) FROM memories_posting
        WHERE NOT EXISTS (SELECT FROM memories_memory m WHERE m.id = memory_id AND indexed)
    """,
    "workspaces with wrong totals": """
        SELECT count(*) FROM memories_indexsize size WHERE (passages, terms) <>
            (SELECT count(*), coalesce(sum(term_count), 0) FROM memories_passage WHERE workspace_id = size.workspace_id)
    """,
}


def _counts(rows: Rows, queries: dict[str, str]) -> dict[str, int]:
    return {name: rows(query)[0][0] for name, query in queries.items()}


def is_settled(rows: Rows) -> bool:
    return not any(_counts(rows, _UNFINISHED).values())


def audit(rows: Rows, ledger: Ledger) -> dict[str, int]:
    """How many there are of each kind of damage."""
    notes = rows("SELECT id, content FROM memories_memory WHERE type = 'note' AND indexed")
    by_id, copies = {memory_id(pk): content for pk, content in notes}, Counter(content for _, content in notes)
    said = defaultdict(list)
    for pk, content in rows(
        "SELECT conversation_id, content FROM memories_memory WHERE type = 'message' ORDER BY position"
    ):
        said[f"conv_{int_to_base36(pk)}"].append(content)
    return {
        "notes lost": sum(by_id.get(each) != note.content for each, note in ledger.notes),
        "imported notes lost": sum(note.content not in copies for _, sent in ledger.imports for note in sent),
        "turns lost": sum(said[conversation] != texts for conversation, *texts in ledger.turns),
        "notes stored twice": sum(count > 1 for count in copies.values()),
        "batches stored in part": sum(len({note.content in copies for note in sent}) > 1 for sent in ledger.batches),
        **_counts(rows, _HALF_INDEXED | _UNFINISHED),
    }
