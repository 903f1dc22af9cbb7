"""Gathers what a request needs of one document: all of it, a section, its errors, or the passages on a question."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from django.core.exceptions import ValidationError
from pgvector import HalfVector
from pgvector.django import MaxInnerProduct

from memories.ids import MENTION
from memories.key_sentences import key_sentences_of_document
from memories.models import Memory, MemoryType
from memories.retrieval.pipeline import Hit
from memories.retrieval.question import read_question
from memories.selectors import get_memory
from nlp import outline
from nlp.front_matter import read_front_matter
from nlp.layout import Span, code_blocks, errors_in, is_code, is_log
from nlp.passages import split_passages
from nlp.terms import query_terms
from routing import formatting, prompts
from routing.context import document_choice as choice
from routing.context.document_requests import Request, Want, read_request
from routing.context.types import Material
from routing.levels import parts, recall
from routing.types import Context, RouteRequest, as_hit

MAX_SUMMARY_BYTES = 100_000
MAX_QUOTED = 20_000  # characters of one reply's quotes
_MAX_PASSAGES = 6  # from memories that a message names; about what the budget holds
_MAX_REQUEST = 400  # characters
_BRINGS_ITS_TEXT = re.compile(r"[:\n]\s*(?:\S+\s+){8}|```")
_SUMMARY_TOKENS = 450
_SHORT = 1200  # characters; a shorter text is its own summary
_MAINLY_PROSE = 1500  # characters around code, from which the code alone is shown
_INTRODUCTION = 200  # characters before a block of code
_SURELY_WANTED = 0.7
_MAX_ERRORS_QUOTED = 5


def gather(context: Context, turn: RouteRequest) -> Material | None:
    """None for a message that is about no stored document. Unless it sounds as if it were, no query is made."""
    named = choice.mentioned(context, choice.ids_in(turn.message), _MAX_PASSAGES)
    request = _read(context, MENTION.sub("it", turn.message) if named else turn.message)
    if not (request or named):
        return None
    with context.stopwatch.stage("context"):
        if request is None or (len(named) > 1 and request.want != Want.SUMMARY):
            return named_in(context, turn.message)
        if named:
            found = _summary(context, named) if len(named) > 1 else _wanted(context, request, named[0], is_sure=True)
            return found or _instead(context, request, named[0])
        tried = []
        for memory, is_sure in choice.candidates(context, turn, request):
            if found := _wanted(context, request, memory, is_sure=is_sure):
                return found
            tried.append(memory)
        return _instead(context, request, tried[0]) if tried else None


def _read(context: Context, message: str) -> Request | None:
    if not message or len(message) > _MAX_REQUEST or _BRINGS_ITS_TEXT.search(message):
        return None
    return read_request(message, recall.embed(context, message))


def _wanted(context: Context, request: Request, memory: Memory, *, is_sure: bool) -> Material | None:
    """None if the memory has no such part."""
    if request.want == Want.SECTION or outline.places_in(request.message):
        return _section(context, request, memory)
    match request.want:
        case Want.SUMMARY:
            return _summary(context, [memory])
        case Want.ERRORS:
            return _errors(context, memory)
        case Want.TEXT:
            return _text(context, request, memory, is_sure=is_sure and request.probability >= _SURELY_WANTED)
        case _:
            return _answer(context, request, memory)


def _instead(context: Context, request: Request, memory: Memory) -> Material:
    """For a section or an error that is not there. The model gets other passages, and is told so."""
    places, found = outline.places_in(request.message), _answer(context, request, memory)
    if not places and request.want != Want.ERRORS:
        return found
    missing = f"{places[0].label} numbered {places[0].written}" if places else "line that reports an error"
    finding = f"No {missing} was found in {_name(memory)}."
    return replace(found, findings=[finding], digest=finding)


def _name(memory: Memory) -> str:
    title = formatting.one_line(choice.title_of(memory))[:200]
    return f"{f'“{title}”' if title else 'the text'} [{memory.public_id}]"


def _body(memory: Memory) -> Span:
    return read_front_matter(memory.content)[1] if memory.type == MemoryType.PAGE else 0, len(memory.content)


def _read_whole(
    context: Context, spans: Sequence[tuple[Memory, Span]], quotable: Sequence[Hit], digest: str
) -> Material:
    stretches = [hit for memory, span in spans for hit in parts.stretches(context, memory, span)]
    hits, remark = parts.within_reach(context, stretches)
    return Material(hits, quotable, 1.0, is_partial=bool(remark), asks_for_memory=True, digest=digest, remark=remark)


def _quoted_whole(context: Context, memory: Memory, spans: Sequence[Span], most_quoted: int | None = None) -> Material:
    """Those parts of the memory, for a model to read and for a person to see."""
    quotable, left = [], MAX_QUOTED
    for start, end in spans[:most_quoted]:
        if text := memory.content[start:end][:left].strip():
            quotable.append(Hit(memory, text if end - start <= left else text.rpartition("\n")[0].strip() or text))
        left = max(left - (end - start), 0)
    shown, wanted = MAX_QUOTED - left, sum(end - start for start, end in spans)
    more = f"That is only the first {max(shown / wanted, 0.01):.0%} of it." if shown < wanted else ""
    quotable = quotable or [as_hit(memory)]
    digest = "\n\n".join(filter(None, [formatting.quotes(context, quotable), more]))
    return _read_whole(context, [(memory, span) for span in spans], quotable, digest)


def _summary(context: Context, memories: Sequence[Memory]) -> Material:
    digests = [_digest(context, memory, _SUMMARY_TOKENS // min(len(memories), 3)) for memory in memories]
    spans = [(memory, _body(memory)) for memory in memories]
    return _read_whole(context, spans, [as_hit(memory) for memory in memories], "\n\n".join(digests))


def _digest(context: Context, memory: Memory, tokens: int) -> str:
    """What stands for a summary if there is no model."""
    text = memory.content[slice(*_body(memory))]
    if len(text) <= _SHORT:
        return formatting.quote(context, Hit(memory, text.strip()))
    if is_code(text) and is_log(text) and (errors := _errors(context, memory)):
        return f"These are the errors in {_name(memory)}:\n\n{errors.digest}"
    lines = (formatting.without_markup(memory, each) for each in key_sentences_of_document(text, tokens))
    listed = "\n".join(f"- “{line}”" for line in lines if line)
    return (
        f"These are the key sentences of {_name(memory)}:\n\n{listed}"
        if listed
        else formatting.quote(context, as_hit(memory))
    )


def _subject(request: Request, memory: Memory) -> set[str]:
    """The request's own terms, less those that name the document."""
    title = set(query_terms(f"{choice.title_of(memory)} {(memory.external_id or '').replace('.', ' ')}"))
    phrases = request.phrases()
    naming = next((phrase for phrase in phrases if request.names_it and title.issuperset(phrase)), None)
    return {term for phrase in phrases if phrase is not naming for term in phrase}


def _section(context: Context, request: Request, memory: Memory) -> Material | None:
    start, text = _body(memory)[0], memory.content[slice(*_body(memory))]
    if places := outline.places_in(request.message):
        found = [outline.numbered_section(text, place) for place in places]
    else:  # a heading such as "Summary" is among the words of a request
        found = [
            outline.titled_section(text, _subject(request, memory))
            or outline.titled_section(text, query_terms(request.message))
        ]
    spans = sorted({(start + span[0], start + span[1]) for span in found if span})
    return _quoted_whole(context, memory, spans) if spans else None


def _errors(context: Context, memory: Memory) -> Material | None:
    spans = errors_in(memory.content)
    return _quoted_whole(context, memory, spans, _MAX_ERRORS_QUOTED) if spans else None


def _text(context: Context, request: Request, memory: Memory, *, is_sure: bool) -> Material:
    """All of it; or of a long text with code in it, the block that the request describes."""
    text, span = memory.content, _body(memory)
    blocks, wanted = code_blocks(text), _subject(request, memory)
    if blocks and wanted and len(text) - sum(each.outer[1] - each.outer[0] for each in blocks) > _MAINLY_PROSE:
        ends = [0, *(each.outer[1] for each in blocks)]
        introduced = (text[max(ends[n], each.outer[0] - _INTRODUCTION) : ends[n + 1]] for n, each in enumerate(blocks))
        shared = [len(wanted.intersection(query_terms(each))) for each in introduced]
        span = blocks[shared.index(max(shared))].outer if max(shared) else span
    found = _quoted_whole(context, memory, [span])
    return replace(found, is_verbatim=True) if is_sure else replace(found, digest="", confidence=0.5)


def _answer(context: Context, request: Request, memory: Memory) -> Material:
    """The section on the subject, if there is one, and the best passages."""
    wanted, start = _subject(request, memory), _body(memory)[0]
    passages = _best_passages(context, memory, request.message, wanted, _MAX_PASSAGES)
    span = outline.titled_section(memory.content[start:], wanted)
    section = memory.content[start:][slice(*span)].strip() if span else ""
    own = [Hit(memory, section[first:last].strip()) for first, last in split_passages(section)] if span else []
    hits = prompts.within_budget(context, [*own, *(hit for hit in passages if hit.excerpt not in section)])
    quotable = Hit(memory, section[:MAX_QUOTED]) if section else passages[0]
    doubt = "" if section else f"I am not sure of the answer. This is the closest in {_name(memory)}:\n\n"
    digest = doubt + formatting.quote(context, quotable)
    return Material(hits, [quotable], 0.9 if section else 0.5, asks_for_memory=True, digest=digest)


def whole(context: Context, entity_ids: Sequence[str]) -> Material:
    """All of each memory."""
    memories = list(dict.fromkeys(get_memory(context.scope, each) for each in entity_ids))
    if sum(len(memory.content.encode()) for memory in memories) > MAX_SUMMARY_BYTES:
        problem = f"Together they hold more than {MAX_SUMMARY_BYTES // 1000} KB. Name fewer."
        raise ValidationError({"entity_ids": problem})
    if len(memories) <= _MAX_PASSAGES and any(memory.length > _SHORT for memory in memories):
        return _summary(context, memories)
    return _read_whole(context, [(each, _body(each)) for each in memories], [as_hit(each) for each in memories], "")


def named_in(context: Context, message: str, ids: Sequence[str] = ()) -> Material | None:
    """The best passages of the memories with those ids, or else of those that the message names."""
    if not (memories := choice.mentioned(context, ids or choice.ids_in(message), _MAX_PASSAGES)):
        return None
    question = MENTION.sub(" ", message)
    wanted, count = set(read_question(question, context.now).terms), _MAX_PASSAGES // len(memories)
    passages = [_best_passages(context, memory, question, wanted, count) for memory in memories]
    return Material([*chain(*passages)], [hits[0] for hits in passages], 1.0, asks_for_memory=True)


def _best_passages(context: Context, memory: Memory, question: str, wanted: set[str], count: int) -> list[Hit]:
    """By turns those with the rarest of the wanted terms and the closest in meaning; then others, spread evenly."""
    texts = [memory.content[start:end].strip() for start, end in split_passages(memory.content)]
    held = [wanted.intersection(query_terms(text)) if wanted else set() for text in texts]
    spread = Counter(term for terms in held for term in terms)
    matching = sorted((n for n, terms in enumerate(held) if terms), key=lambda n: -sum(1 / spread[t] for t in held[n]))
    closest: list[int] = []
    if wanted and len(texts) > 1:
        vector = recall.embed(context, question)
        embedded = memory.passages.filter(encoder=vector.encoder, ordinal__lt=len(texts))
        ordered = embedded.order_by(MaxInnerProduct("vector", HalfVector(vector.values)))
        closest = list(ordered.values_list("ordinal", flat=True)[: (count + 1) // 2])
    by_turns = (n for pair in zip_longest(matching, closest) for n in pair if n is not None)
    evenly = (n * len(texts) // count for n in range(count))
    return [Hit(memory, texts[n]) for n in list(dict.fromkeys([*by_turns, *evenly]))[:count]]
