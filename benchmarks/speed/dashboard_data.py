"""Fills a scratch instance with made-up traces, feedback, tool calls and pages, for `bench_dashboard` alone."""

from typing import Any

from django.db import connection
from django.test import Client

from accounts.access import scope_of, writable_workspace
from accounts.models import User
from evaluation.dashboard import aggregates
from memories.services import Draft, add_memories
from routing import traces
from routing.levels import recall
from routing.types import Context

_FIRST = 10_000  # of the ids that are made here
_MEMORY = """INSERT INTO memories_memory (id, owner_id, workspace_id, type, content, timestamp, metadata,
    conversation_id, position, role, anchor, pinned, indexed, created_at, length, traits)"""

# Every trace has the candidates of one real search, so that the rows are as wide as real ones.
_STATEMENTS = f"""
    SELECT setseed(0);
    INSERT INTO routing_trace (id, user_id, created_at, query, route, operation, level, reason, confidence, degraded,
        candidates, sources, memories, stages, latency_ms, tokens_used, tokens_saved, domain, steps, conversation)
    SELECT {_FIRST} + g, t.user_id, now() - (1 - g::float / %(count)s) * %(days)s * interval '1 day', 'Question ' || g,
           'recall', 'search', made.level, t.reason, random(), g %% 97 = 0, t.candidates, t.sources, t.sources[:1],
           t.stages, (ARRAY[5, 30, 2500])[made.level] * exp(2 * (random() + random() + random() - 1.5)),
           CASE WHEN made.level = 3 THEN 900 ELSE 0 END, CASE WHEN made.level < 3 THEN 600 ELSE 0 END,
           (ARRAY['', '', '', 'technical', 'creative', 'business', 'consciousness'])[1 + g %% 7], g %% 11 / 2,
           ({_FIRST} + g) / 500
    FROM routing_trace t, generate_series(1, %(count)s) AS g,
    LATERAL (SELECT (ARRAY[1, 2, 2, 2, 3, 3])[1 + g / 3 %% 6] AS level) AS made;

    INSERT INTO inference_modelcall
        (created_at, user_id, purpose, model, outcome, prompt_tokens, completion_tokens, is_estimate)
    SELECT created_at, user_id, 'chat', 'model', 'done', 800, 100, false FROM routing_trace WHERE level = 3;

    CREATE TEMP TABLE said AS
    SELECT id, created_at, sources, id / 500 AS conversation, id / 100 %% 5 * 2 AS position
    FROM routing_trace WHERE id %% 100 = 0;
    INSERT INTO memories_conversation
        (id, owner_id, workspace_id, title, opening, next_position, summarized_to, created_at, updated_at)
    SELECT conversation, %(user)s, %(workspace)s, '', '', 10, 10, min(created_at), max(created_at)
    FROM said GROUP BY conversation;
    {_MEMORY}
    SELECT id, %(user)s, %(workspace)s, 'message', 'A reply.', created_at, jsonb_build_object(), conversation,
           position + 1, 'assistant', false, false, false, created_at, 8, 0 FROM said;
    INSERT INTO chat_turn (conversation_id, position, user_id, reply_id, trace_id, asked, answered, status, to_index,
        finds_anchors, route, explanation, notice, degraded, model, tokens_used, latency_ms, given, sources, updated_at)
    SELECT conversation, position, %(user)s, id, id, '', '', 'done', ARRAY[]::bigint[], false, 'recall', '', '', false,
           '', 0, 0, sources, jsonb_build_array(), created_at FROM said;
    INSERT INTO chat_feedback (id, user_id, message_id, trace_id, helpful, updated_at)
    SELECT id, %(user)s, id, id, random() < 0.8, created_at FROM said;
    INSERT INTO chat_feedback_relevant (feedback_id, memory_id)
    SELECT id, sources[1 + id / 100 %% 7] FROM said WHERE id %% 500 = 0;
    INSERT INTO chat_rating (user_id, conversation_id, trace_id, rating, goal_met, rating_at, goal_met_at)
    SELECT %(user)s, conversation, max(id), 1 + conversation %% 5, random() < 0.8, max(created_at), max(created_at)
    FROM said GROUP BY conversation;

    INSERT INTO tools_toolcall (name, service, user_id, arguments, status, error, cached, timed_out, latency_ms,
        memories, in_chat, created_at)
    SELECT 'tool_' || id / 10 %% 15, 'wiki', user_id, jsonb_build_object(),
           CASE WHEN id %% 370 = 0 THEN 'failed' ELSE 'done' END, '', false, false, latency_ms, ARRAY[]::bigint[],
           true, created_at FROM routing_trace WHERE id %% 10 = 0;

    {_MEMORY}
    SELECT id + 1, %(user)s, %(workspace)s, 'page', 'A page.', created_at, jsonb_build_object(), NULL, NULL, NULL,
           false, false, false, created_at, 7, 0 FROM said WHERE id %% 200 = 0;
    INSERT INTO wiki_page (memory_id, workspace_id, title, path, aliases, tags, names, version, origin, created_at,
        updated_at)
    SELECT id, workspace_id, id, id, ARRAY[]::text[], ARRAY[]::text[], ARRAY[id::text], 1, 'person', created_at,
           created_at FROM memories_memory WHERE type = 'page';
    INSERT INTO wiki_link (source_id, target_id, written, names, is_held, created_at)
    SELECT p.memory_id, t.memory_id, t.title, t.names, false, p.created_at
    FROM wiki_page p CROSS JOIN generate_series(1, 4) AS n JOIN wiki_page t ON t.memory_id = p.memory_id - 200 * n;
    SELECT setval(pg_get_serial_sequence('routing_trace', 'id'), {_FIRST} + %(count)s)
"""


def fill(username: str, count: int, days: int) -> dict[str, Any]:
    """That user owns every trace. Returns their session and a superuser's."""
    owner = User.objects.get(username=username)
    add_memories(user=owner, drafts=[Draft(f"Pot {number} has tea in it.") for number in range(30)])
    context = Context(scope_of(owner))
    real = traces.record(context, "tea", recall.search(context, "tea", 10))
    values = {"count": count, "days": days, "user": owner.pk, "workspace": writable_workspace(owner, None).workspace_id}
    with connection.cursor() as cursor:
        for statement in _STATEMENTS.split(";"):
            cursor.execute(statement, values)
        aggregates.fold()
        cursor.execute("VACUUM ANALYZE")
    sessions = {}
    for name, user in (("staff", User.objects.create_superuser("staff")), ("owner", owner)):
        client = Client()
        client.force_login(user)
        sessions[name] = client.session.session_key
    return {"sessions": sessions, "trace": real.pk}
