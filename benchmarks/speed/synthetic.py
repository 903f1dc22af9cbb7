"""Fills a scratch store by SQL, many times faster than embedding would.

Each memory is two real messages joined, with their postings added up and their vectors averaged.
It has the statements of the first.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.db import connection
from django.test import Client

from accounts.models import User, Workspace
from benchmarks.speed.workload import Workload
from evaluation.datasets import load_datasets
from memories.services import Draft, add_memories
from nlp.terms import speaker_term

RUN = 20  # messages in a conversation; every fifth run of so many is notes instead
_FIRST_ID = 100_000  # beyond the seeds'
_SEEDS = 600
_OTHER_USERS = 20

# Checking millions of foreign keys would take longer than all the rest.
_RECOMBINE = """
    SET session_replication_role = replica;
    SET maintenance_work_mem = '256MB';
    CREATE TEMP TABLE seed_posting AS SELECT * FROM memories_posting;
    CREATE INDEX ON seed_posting (memory_id);

    CREATE TEMP TABLE seed AS
    SELECT row_number() OVER (ORDER BY m.id) - 1 AS n, m.id, m.content, m.speaker, m.traits, p.term_count, p.encoder,
           p.vector, m.timestamp
    FROM memories_memory m JOIN memories_passage p ON p.memory_id = m.id AND p."end" - p.start = m.length;

    CREATE TEMP TABLE made AS
    SELECT {first} + g AS id, g, w.id AS workspace, w.owner_id, run % 5 <> 1 AS is_said, {first} + run AS run,
           opening.timestamp - run * 7919 % {days} * interval '1 day' - ({run} - g % {run}) * interval '1 min' AS at,
           g % s.size AS a, (hashint8(g) & 2147483647) % s.size AS b
    FROM unnest(ARRAY{workspaces}) WITH ORDINALITY AS runs (workspace, run)
    JOIN accounts_workspace w ON w.id = workspace,
    (SELECT count(*) AS size FROM seed) AS s, seed AS opening, generate_series((run - 1) * {run}, run * {run} - 1) AS g
    WHERE opening.n = (run - 1) * {run} % s.size ORDER BY g;
    ANALYZE seed_posting, seed, made;

    INSERT INTO memories_conversation
        (id, owner_id, workspace_id, title, opening, next_position, summarized_to, created_at, updated_at)
    SELECT run, owner_id, workspace, 'Chat ' || run, '', {run}, 0, min(at), max(at) FROM made WHERE is_said
    GROUP BY run, owner_id, workspace;

    INSERT INTO memories_memory (id, owner_id, workspace_id, type, content, timestamp, metadata, conversation_id,
        position, role, speaker, anchor, pinned, indexed, created_at, length, traits)
    SELECT made.id, owner_id, workspace, CASE WHEN is_said THEN 'message' ELSE 'note' END,
           a.content || ' ' || b.content, at, jsonb_build_object(), CASE WHEN is_said THEN run END,
           CASE WHEN is_said THEN g % {run} END,
           CASE WHEN is_said THEN CASE WHEN a.speaker IS NULL AND g % 2 = 1 THEN 'assistant' ELSE 'user' END END,
           a.speaker, g % 1000 = 0, false, true, now(), length(a.content) + 1 + length(b.content), a.traits | b.traits
    FROM made JOIN seed a ON a.n = made.a JOIN seed b ON b.n = made.b ORDER BY made.id;

    INSERT INTO memories_passage (memory_id, workspace_id, ordinal, start, "end", term_count, encoder, vector,
        is_parsed)
    SELECT made.id, workspace, 0, 0, length(a.content) + 1 + length(b.content), a.term_count + b.term_count,
           a.encoder, l2_normalize(a.vector + b.vector), true
    FROM made JOIN seed a ON a.n = made.a JOIN seed b ON b.n = made.b ORDER BY made.id;

    INSERT INTO memories_statement (memory_id, workspace_id, start, "end", kind, topic, weight, subject, held_at,
        amount, unit, other_words, encoder, vector)
    SELECT m.id, m.workspace_id, s.start, s."end", s.kind, s.topic, s.weight, s.subject, m.timestamp, s.amount, s.unit,
           s.other_words, s.encoder, l2_normalize(s.vector + s.vector + b.vector)
    FROM made JOIN memories_memory m USING (id) JOIN seed a ON a.n = made.a JOIN seed b ON b.n = made.b
    JOIN memories_statement s ON s.memory_id = a.id WHERE m.role IS DISTINCT FROM 'assistant' ORDER BY m.id;

    DROP INDEX posting_covering;
    INSERT INTO memories_posting (memory_id, passage, term, workspace_id, conversation_id, frequency, length)
    SELECT id, 0, term, workspace, CASE WHEN is_said THEN run ELSE 0 END, frequency, length FROM (
        SELECT made.*, a.id AS first, b.id AS second, a.term_count + b.term_count AS length
        FROM made JOIN seed a ON a.n = made.a JOIN seed b ON b.n = made.b ORDER BY made.id
    ) AS pairs, LATERAL (
        SELECT term, sum(frequency) AS frequency FROM seed_posting
        WHERE memory_id IN (first, second) AND (memory_id = first OR NOT starts_with(term, '{spoken}')) GROUP BY term
    ) AS terms;
    {posting_index};

    DELETE FROM memories_indexsize;
    INSERT INTO memories_indexsize (workspace_id, passages, terms)
    SELECT workspace_id, count(*), sum(term_count) FROM memories_passage GROUP BY workspace_id;

    INSERT INTO curation_duplicatescan (workspace_id, passage)
    SELECT workspace_id, max(id) FROM memories_passage GROUP BY workspace_id
    ON CONFLICT (workspace_id) DO UPDATE SET passage = excluded.passage;

    SELECT setval(pg_get_serial_sequence('memories_memory', 'id'), (SELECT max(id) FROM made));
    SELECT setval(pg_get_serial_sequence('memories_conversation', 'id'), (SELECT max(run) FROM made));
    VACUUM ANALYZE
"""
_FOR_CURATORS = """
    UPDATE memories_memory SET superseded_by_id = id + 1 WHERE id IN (SELECT id FROM made WHERE g % 100 = 5);
    UPDATE memories_statement SET replaced_by_id = memory_id + 1
    WHERE memory_id IN (SELECT id FROM made WHERE g % 100 = 5);

    INSERT INTO memories_pair (workspace_id, kind, older_id, newer_id, state, score, reason, created_at)
    SELECT workspace, (ARRAY['duplicate', 'contradiction'])[run % 2 + 1], id, id + 1, 'open', random(), '', now()
    FROM made WHERE g % {run} = 1;

    INSERT INTO routing_trace (user_id, created_at, query, route, operation, level, reason, confidence, degraded,
        candidates, sources, memories, stages, latency_ms, tokens_used, tokens_saved)
    SELECT owner_id, at, left(seed.content, 80), 'recall', 'search', 2, '', 1, false, jsonb_build_array(),
           ARRAY[made.id], ARRAY[made.id], jsonb_build_object(), 10, 0, 0
    FROM made JOIN seed ON seed.n = made.a WHERE g % 5 = 0;

    INSERT INTO curation_auditentry (at, actor_number, action, ids, count, owners)
    SELECT at, owner_id, 'read', ARRAY['mem_1'], 1, ARRAY[owner_id] FROM made WHERE g % 5 = 0;

    VACUUM ANALYZE
"""


def _execute(statements: str) -> None:
    with connection.cursor() as cursor:
        for statement in statements.split(";"):
            cursor.execute(statement)


def recombine(workspaces: Sequence[int], days: int) -> None:
    """Adds RUN memories for each time that a workspace is listed, up to `days` older than those they are made of."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_get_indexdef('posting_covering'::regclass)")  # far quicker built afterwards
        values = {"posting_index": cursor.fetchone()[0], "spoken": speaker_term(""), "workspaces": list(workspaces)}
    _execute(_RECOMBINE.format(first=_FIRST_ID, run=RUN, days=days, **values))


def workspace_of_new_user(name: str) -> int:
    return Workspace.objects.create(owner=User.objects.create_user(name), name="default").pk


def fill(username: str, count: int) -> dict[str, Any]:
    """Gives the user `count` memories, and twenty others a tenth as many between them. Says how to log in."""
    User.objects.filter(username=username).update(is_staff=True, is_superuser=True)
    user = User.objects.get(username=username)
    conversations = Workload(load_datasets([Path("notes"), Path("chats")])).conversations(_SEEDS)
    texts = [message["content"] for conversation in conversations for message in conversation["messages"]]
    home = add_memories(user=user, drafts=[Draft(text[:400], anchor=False) for text in texts])[0].workspace_id
    others = [workspace_of_new_user(f"other{number}") for number in range(_OTHER_USERS)]
    runs = [home] * -(-max(count - len(texts), 0) // RUN)
    runs += [others[number % _OTHER_USERS] for number in range(count // 10 // RUN)]
    recombine(runs, days=1000)
    _execute(_FOR_CURATORS.format(run=RUN))
    client = Client()
    client.force_login(user)
    stored = {"session": client.session.session_key, "owner": user.pk, "workspace": home, "memory": _FIRST_ID}
    return stored | {"memories": len(texts) + RUN * len(runs)}
