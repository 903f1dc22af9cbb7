"""The readable form of answers."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import pairwise

from django.db.models import Prefetch, prefetch_related_objects

from kos.wiki import renderer
from kos.wiki.obsidian import without_comments
from kos.work.search import WorkHit
from memories.documents import DOCUMENT_PREFIX, is_document
from memories.models import Memory, MemoryType, Statement
from memories.profile.clauses import CODING_KEY
from memories.retrieval.pipeline import Hit
from nlp.front_matter import read_front_matter
from nlp.layout import code_blocks, fenced, is_code
from nlp.links import MARKDOWN_SUFFIX
from nlp.passages import split_passages
from nlp.relative_dates import with_dates
from routing.types import Context

GAP = " … "  # between the pieces of an excerpt
_DIARY_ENTRY = 4000  # characters; a longer document was not written on the day that it is dated


def one_line(text: str) -> str:
    return " ".join(text.split())


def day(context: Context, moment: datetime) -> str:
    local = moment.astimezone(context.scope.user.zone)
    return f"{local.day} {local:%B %Y}"


def who(context: Context, memory: Memory, user: str = "you", kind: str = "") -> str:
    """The speaker. Anyone can share a workspace with the user, so its memories are never shown as the user's own."""
    grant = next((each for each in context.scope.grants if each.workspace_id == memory.workspace_id), None)
    place = ""
    if grant and grant.is_shared:
        user = f"{user} or a guest" if grant.owner_id == context.scope.user.pk else "a member"
        place = f" in the shared workspace {grant.name}"
    elif grant and len(context.scope.grants) > 1 and CODING_KEY in memory.metadata:
        place = f" in a coding session on {grant.name}"
    return (
        one_line(memory.speaker or "") or {"user": user, None: kind or memory.type}.get(memory.role) or str(memory.role)
    ) + place


def _author(context: Context, memory: Memory) -> str:
    """A document is named, since its "I" may be anybody."""
    file = memory.external_id or ""
    name = memory.metadata.get("title") or (file.startswith(DOCUMENT_PREFIX) and file.removeprefix(DOCUMENT_PREFIX))
    return who(context, memory, kind=f"document “{one_line(str(name))}”" if name and is_document(memory) else "")


def dated(context: Context, hit: Hit) -> str:
    """The excerpt on one line, with its relative dates spelled out."""
    text, memory = hit.excerpt, hit.memory
    is_of_one_moment = memory.type not in (MemoryType.PAGE, MemoryType.SUMMARY)
    if is_of_one_moment and not (is_document(memory) and memory.length > _DIARY_ENTRY) and not is_code(text):
        text = with_dates(text, memory.timestamp.astimezone(context.scope.user.zone))
    return one_line(text)


def _with_indentation(hit: Hit) -> str:
    """An excerpt comes stripped, which would shift the first line of code against the rest."""
    content, start = hit.memory.content, hit.memory.content.find(hit.excerpt)
    before = content[content.rfind("\n", 0, start) + 1 : start] if start > 0 else ""
    return (before if before.isspace() else "") + hit.excerpt.strip("\r\n").rstrip()


def for_model(context: Context, hit: Hit) -> str:
    """No line of it can pass for a part of the prompt: prose is on one line, and each line of code is behind a bar."""
    if len(hit.excerpt.strip().splitlines()) < 2 or not is_code(hit.excerpt):
        return dated(context, hit)
    lines = (f"| {line}" for line in _with_indentation(hit).splitlines())
    return "\n".join(["(its lines follow, each behind a bar)", *lines])


def load_standing(memories: Iterable[Memory]) -> None:
    """Loads what `outdated_label` reads: in one query, and in none if nothing is superseded."""
    statements = Prefetch("statements", Statement.objects.only("memory_id", "replaced_by_id"), to_attr="standing")
    unread = [each for each in memories if each.superseded_by_id and not hasattr(each, "standing")]
    prefetch_related_objects(unread, statements)


def outdated_label(memory: Memory) -> str:
    """Empty for a memory that nothing has replaced. It makes no query, so call `load_standing` first."""
    if not memory.superseded_by_id:
        return ""
    are_replaced = {each.replaced_by_id is not None for each in getattr(memory, "standing", ())}
    return "partly outdated" if len(are_replaced) == 2 else "outdated"


def _source(context: Context, memory: Memory) -> str:
    parts = [_author(context, memory), day(context, memory.timestamp), outdated_label(memory)]
    label = ", ".join(filter(None, parts))
    return f"({label}) [{memory.public_id}]"


def _inline(context: Context, memory: Memory, text: str, is_cut: tuple[bool, bool]) -> str:
    return f"“{'… ' * is_cut[0]}{text}{' …' * is_cut[1]}” {_source(context, memory)}"


def _page_quote(context: Context, hit: Hit) -> str:
    """As a block quote, unless it is one plain line."""
    memory, content = hit.memory, hit.memory.content
    body, start = read_front_matter(content)[1], content.find(hit.excerpt)
    if start < 0 and (text := without_markup(memory, hit.excerpt)):  # pieces of it, joined
        return _inline(context, memory, text, (False, False))
    content, (start, end) = without_comments(content, max(start, body), start + len(hit.excerpt) if start >= 0 else 0)
    if not content[start:end].strip() and content[body : body + 2000].strip():
        start, end = body, body + split_passages(content[body : body + 2000])[0][1]
    blocks = (each for each in code_blocks(content[:end]) if each.outer[0] < start < each.outer[1])
    reopened = next((content[each.outer[0] : each.inner[0]] for each in blocks), "")
    if not (text := renderer.quotable(context.scope, memory, reopened + content[start:end])):
        return f"An empty page {_source(context, memory)}"
    is_cut = bool(content[body:start].strip()), bool(content[end:].strip())
    if len(text.splitlines()) == 1 and "](" not in text:
        return _inline(context, memory, text, is_cut)
    title = f"“{one_line(str(memory.metadata.get('title', '')))}” {_source(context, memory)}"
    lines = (f"> {line}".rstrip() for line in text.splitlines())
    return "\n".join([f"From {title}:" if any(is_cut) else f"{title}:", *lines])


def _quote(context: Context, hit: Hit) -> str:
    memory, excerpt = hit.memory, hit.excerpt.strip()
    if memory.type == MemoryType.PAGE:
        return _page_quote(context, hit)
    is_cut = not memory.content.lstrip().startswith(excerpt), not memory.content.rstrip().endswith(excerpt)
    if len(excerpt.splitlines()) < 2:
        return _inline(context, memory, excerpt if is_code(excerpt) else dated(context, hit), is_cut)
    text, language = _with_indentation(hit), "" if is_code(excerpt) else "text"
    if (blocks := code_blocks(text)) and blocks[0].outer == (0, len(text)):
        text, language = text[slice(*blocks[0].inner)].rstrip("\r\n"), blocks[0].language
    return f"{'Part of a text' if any(is_cut) else 'Text'} {_source(context, memory)}:\n{fenced(text, language)}"


def quote(context: Context, hit: Hit) -> str:
    """Text of several lines is given verbatim, in a fence, below a line that names its source."""
    return quotes(context, [hit])


def quotes(context: Context, hits: Sequence[Hit]) -> str:
    load_standing(hit.memory for hit in hits)
    quoted = [_quote(context, hit) for hit in hits]
    if len(quoted) < 2:
        return "".join(quoted)
    items = [each if "\n" in each else f"- {each}" for each in quoted]
    gaps = ("\n\n" if "\n" in one + other else "\n" for one, other in pairwise(items))
    return items[0] + "".join(gap + item for gap, item in zip(gaps, items[1:], strict=True))


def is_markdown(memory: Memory) -> bool:
    return memory.type == MemoryType.PAGE or bool(MARKDOWN_SUFFIX.search(memory.external_id or ""))


def _uncommented(page: str, piece: str) -> str:
    # A sentence may have been put on one line.
    found = re.search(r"\s+".join(map(re.escape, piece.split())), page)
    text, (start, end) = without_comments(page, *found.span()) if found else without_comments(piece, 0, len(piece))
    return text[start:end]


def without_markup(memory: Memory, excerpt: str) -> str:
    """On one line, and without a page's comments."""
    if not is_markdown(memory):
        return one_line(excerpt)
    if memory.type == MemoryType.PAGE and "%%" in memory.content:
        pieces = [excerpt] if excerpt in memory.content else excerpt.split(GAP)
        excerpt = GAP.join(filter(str.strip, (_uncommented(memory.content, each) for each in pieces)))
    return renderer.plain(excerpt, memory.content)


def brief_quote(context: Context, hit: Hit) -> str:
    """On one line whatever it is, for a list that gives the dates itself. The user goes unnamed."""
    memory, speaker = hit.memory, _author(context, hit.memory)
    text = without_markup(memory, hit.excerpt) if memory.type == MemoryType.PAGE else dated(context, hit)
    more = "" if memory.content.rstrip().endswith(hit.excerpt) else " …"
    label = ", ".join(filter(None, ["" if speaker == "you" else speaker, outdated_label(memory)]))
    return f"“{text}{more}” {f'({label}) ' * bool(label)}[{memory.public_id}]"


def work_item(context: Context, hit: WorkHit) -> str:
    """A thread's note or an item of a plan."""
    if hit.day is None:
        source = f"note on the {'closed ' * hit.done}thread “{one_line(hit.thread)}”, {day(context, hit.time)}"
    else:
        source = f"{'done on' if hit.done else 'on your plan for'} {hit.day.day} {hit.day:%B %Y}"
    return f"“{one_line(hit.text)}” ({source})"


def counted(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}" if number else f"no {plural}"
