"""Level 3: a language model writes from memories, and cites them. Without one, the best passages are quoted."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

from inference.llm import client
from inference.llm.client import Completion, ModelFailure
from inference.llm.redaction import disclosing
from memories.retrieval.pipeline import Hit
from memories.secrets import disclosure_for
from nlp.claims import compare
from routing import formatting, prompts
from routing.context import builder, documents
from routing.context.types import Material
from routing.levels import parts
from routing.types import NOTHING, Answer, Context, RouteRequest

CITATION = re.compile(r"\bmem_[0-9a-z]+\b")
_SAYS_NOTHING = re.compile(r"\W*(?:I|you) have nothing on that\b[^.\n]*\W*(?:\[?mem_\w+\W*)*", re.IGNORECASE)


def complete(context: Context, prompt: prompts.Prompt, max_tokens: int | None = None) -> Completion:
    if context.is_dry_run:
        return Completion("", prompt.estimated_tokens)
    disclosure = disclosure_for(context.profile, prompt.request)
    with context.stopwatch.stage("model"), disclosing(disclosure):
        return client.complete(
            system=prompt.system, user=prompt.user, max_tokens=max_tokens or context.policy.answer_tokens
        )


def says_nothing(text: str) -> bool:
    return bool(_SAYS_NOTHING.fullmatch(text))


def _cited(text: str, given: Sequence[Hit]) -> tuple[str, list[Hit]]:
    """The text without ids that the model made up, and its sources: the best few memories, if it cites none."""
    by_id = {hit.memory.public_id: hit for hit in given}
    # A memory may speak of a setting named mem_limit, and then so may the answer.
    quoted = {word for hit in given for word in CITATION.findall(hit.excerpt) if f"[{word}]" not in text}
    for invented in set(CITATION.findall(text)) - by_id.keys() - quoted:
        text = re.sub(rf" ?\[{invented}\]|, ?{invented}\b|\b{invented}\b,? ?", "", text)
    if cited := [by_id[each] for each in dict.fromkeys(CITATION.findall(text)) if each in by_id]:
        return text, cited
    best = list(by_id.values())[:3]
    drawn_from = " ".join(f"[{hit.memory.public_id}]" for hit in best)
    return (f"{text}\n\nWritten from: {drawn_from}" if best else text), best


def _without_model(context: Context, found: Material, failure: ModelFailure) -> list[str]:
    """The paragraphs of the reply. What was worked out or picked for certain needs no warning, unlike a close match."""
    why = f"No answer was written, because {failure}."
    if found.digest:
        return [why, found.digest]
    quoted = formatting.quotes(context, found.quotable)
    work = "\n".join(f"- {formatting.work_item(context, hit)}" for hit in found.work)
    more = "This list is not complete: there is more on it in memory." if found.is_partial else ""
    if found.findings:
        return [*found.findings, quoted, work, more, why]
    doubt = "I am not sure of the answer. " if found.confidence < 1 or not found.quotable else ""
    return [f"{doubt}{why} This is the closest in memory:", quoted, work, more]


def write(
    context: Context,
    operation: str,
    found: Material,
    compose: Callable[[], Completion],
    remark: str = "",
    *,
    always: bool = False,
) -> Answer:
    """`compose` calls the model, if something was found or `always`. `remark` goes beside the quotes if it fails."""
    nothing = Answer(
        operation,
        3,
        NOTHING,
        NOTHING,
        "Nothing stored bears on it, so no language model was called.",
        confidence=0.0,
        degraded=not client.is_configured(),
        ranking=found.ranking,
    )
    if not (found.hits or found.findings or found.work or (always and client.is_configured())):
        return nothing
    try:
        completion = compose()
    except ModelFailure as failure:
        if not (found.digest or found.quotable or found.findings or found.work):
            return replace(
                nothing, degraded=True, explanation=f"Nothing stored is close enough to quote, and {failure}."
            )
        text = "\n\n".join(filter(None, [*_without_model(context, found, failure), remark]))
        explanation = f"The best passages are quoted, because {failure}."
        return Answer(
            operation, 3, text, text, explanation, found.quotable, found.confidence, True, ranking=found.ranking
        )
    answer = replace(nothing, tokens_used=completion.tokens, considered=found.hits)
    if says_nothing(completion.text):
        return replace(answer, explanation="The language model found no answer in the closest memories.")
    text, sources = _cited(completion.text, found.hits)
    if found.remark:
        text += f"\n\n{found.remark}"
    elif found.is_partial:
        text += f"\n\nThis draws on {formatting.counted(len(found.hits), 'memory')}. There are more on it."
    explanation = (
        f"A language model wrote it from {formatting.counted(len({h.memory.pk for h in found.hits}), 'memory')}."
    )
    return replace(answer, value=text, text=text, explanation=explanation, sources=sources, confidence=found.confidence)


def from_material(
    context: Context, task: str, query: str, found: Material, max_tokens: int | None = None, *, always: bool = False
) -> Answer:
    """`task` is synthesize, summarize or explain."""

    def compose() -> Completion:
        if parts.are_needed(context, found.hits):
            return _in_parts(context, task, query, found.hits, max_tokens)
        return complete(context, prompts.build(context, task, query, found), max_tokens)

    return write(context, task, found, compose, _conflict(found.quotable) if task == "explain" else "", always=always)


def _in_parts(context: Context, task: str, query: str, hits: Sequence[Hit], max_tokens: int | None) -> Completion:
    asked = parts.note_prompts(context, query, hits)
    room = context.policy.context_tokens
    drafts = [complete(context, prompt, parts.note_tokens(context, len(asked), room)) for prompt in asked]
    notes = [formatting.one_line(draft.text) for draft in drafts]
    joining = prompts.build(context, "combine", query, Material(), parts=notes, explain=task == "explain")
    whole = complete(context, joining, max_tokens)
    return Completion(whole.text, whole.tokens + sum(draft.tokens for draft in drafts))


def _conflict(hits: Sequence[Hit]) -> str:
    """What can be said of a contradiction with no model."""
    in_order = sorted(hits[:10], key=lambda hit: (hit.memory.timestamp, hit.memory.pk))
    for older, newer in combinations(in_order, 2):
        if cause := compare(older.excerpt, newer.excerpt).conflict or compare(newer.excerpt, older.excerpt).conflict:
            first, second = older.memory.public_id, newer.memory.public_id
            return (
                f"[{first}] and [{second}] conflict by {cause}. [{second}] is newer, so more likely to hold now; "
                "correct or delete the one that is wrong."
            )
    if len(in_order) < 2:
        return ""
    newest = in_order[-1].memory.public_id
    return f"No negation or changed number sets them apart. If they do conflict, [{newest}] is the newest."


def _chosen(context: Context, entity_ids: Sequence[str], query: str) -> Material:
    if entity_ids:
        return documents.whole(context, entity_ids)
    return documents.gather(context, RouteRequest(query)) or builder.build(context, query, is_asked=True, is_broad=True)


def summarize(
    context: Context, entity_ids: Sequence[str] = (), query: str = "", max_tokens: int | None = None
) -> Answer:
    return from_material(context, "summarize", query, _chosen(context, entity_ids, query), max_tokens)


def explain(context: Context, entity_ids: Sequence[str] = (), query: str = "", max_tokens: int | None = None) -> Answer:
    return from_material(context, "explain", query, _chosen(context, entity_ids, query), max_tokens)
