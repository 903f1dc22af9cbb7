"""Runs what the grammar read."""

from django.http import Http404

from memories.retrieval.candidates import SEARCHED_TYPES
from routing.grammar import Lookup
from routing.levels import check, generate, lookup, recall
from routing.types import Answer, Context


def run_lookup(context: Context, read: Lookup, limit: int) -> Answer | None:
    """None if the reading was uncertain and found nothing, so that the message is treated as any other."""
    try:
        answer = _run(context, read, limit)
    except Http404:
        if read.is_certain:
            raise
        return None
    return answer if read.is_certain or answer.extras.get("verdict") != "unknown" else None


def _run(context: Context, read: Lookup, limit: int) -> Answer:
    match read.operation:
        case "get":
            return lookup.get(context, read.ids[0])
        case "count":
            return lookup.count(context, read.filters, read.workspace, read.conversations)
        case "exists":
            return lookup.exists(context, read.filters, read.workspace, read.conversations)
        case "list":
            return lookup.newest(context, read.filters, limit, read.workspace)
        case "search":
            # People call anything that they stored a note.
            types = SEARCHED_TYPES if read.filters.type in (None, "note") else (str(read.filters.type),)
            return recall.related(context.within(read.workspace), read.filters.topic or "", limit, types)
        case "check":
            return check.check(context, read.claim)
        case "neighbors":
            return recall.neighbors(context, read.ids[0], limit)
        case "summarize":
            return generate.summarize(context, read.ids)
        case _:
            return generate.explain(context, read.ids)
