"""Finds the secrets in the store, so that redaction can recognise one by its value where no label names it."""

import numpy as np

from accounts.access import Scope
from core.db import fetch
from inference.llm.redaction import Disclosure
from nlp.secrets.detector import Secret, find_secrets
from nlp.terms import query_terms

_TERMS = query_terms(
    "password passphrase passcode pw pwd pin code combination key token secret card account iban phrase passwort"
)
_MAX_PER_TERM = 30  # in each workspace, the newest
_NAMING = f"""
    SELECT substr(m.content, p.start + 1, p."end" - p.start) FROM (
        SELECT DISTINCT memory_id, passage
        FROM unnest(%(workspaces)s::bigint[]) AS workspace, unnest(%(terms)s::text[]) AS wanted, LATERAL (
            SELECT memory_id, passage FROM memories_posting WHERE workspace_id = workspace AND term = wanted
            ORDER BY memory_id DESC LIMIT {_MAX_PER_TERM}
        ) AS newest
    ) AS found,
    LATERAL (SELECT content, role FROM memories_memory WHERE id = found.memory_id OFFSET 0) AS m,
    LATERAL (SELECT * FROM memories_passage WHERE memory_id = found.memory_id AND ordinal = passage OFFSET 0) AS p
    WHERE m.role IS DISTINCT FROM 'assistant'
"""
_MAX_CLEAN = 100_000
_clean: set[int] = set()  # hashes of passages without secrets, which is nearly all of them


def _secrets_in(passage: str) -> list[Secret]:
    if hash(passage) in _clean:
        return []
    if len(_clean) >= _MAX_CLEAN:
        _clean.clear()
    if not (found := find_secrets(passage)):
        _clean.add(hash(passage))
    return found


def known_secrets(scope: Scope) -> list[Secret]:
    rows = fetch(_NAMING, {"workspaces": np.array(scope.workspace_ids), "terms": list(_TERMS)})
    return [secret for (passage,) in rows for secret in _secrets_in(passage)]


def disclosure_for(scope: Scope, request: str) -> Disclosure:
    return Disclosure(request, known=known_secrets(scope))
