"""Reads statements, within a scope."""

import numpy as np
from django.db.models import QuerySet

from accounts.access import Scope
from inference.runtime import Floats
from memories.models import Statement


def visible_statements(scope: Scope) -> QuerySet[Statement]:
    """With their memories. `vector` is deferred, since parsing it takes longer than the query."""
    return Statement.objects.filter(workspace__in=scope.workspace_ids).select_related("memory").defer("vector")


def unpack_vector(sent: bytes | memoryview) -> Floats:
    """Decodes `halfvec_send(vector)`."""
    return np.frombuffer(sent, ">f2", offset=4).astype(np.float32)
