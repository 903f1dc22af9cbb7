"""Renders a page as HTML. Raw HTML is escaped, an image becomes a link, and nh3 sanitizes the result."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

import nh3
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from accounts.access import Scope
from kos.wiki import attributes, sections
from kos.wiki.models import Link, Page
from kos.wiki.naming import Names, PageResolver, lookup_names
from memories.ids import conversation_id, memory_pk
from memories.models import Memory, MemoryType
from memories.selectors import visible_memories
from nlp.layout import fenced
from nlp.links import MARKDOWN_SUFFIX, WIKI_LINK, Markdown, Reference, is_attachment, markdown_file, wiki_reference
from nlp.markdown_limits import bounded

_MAX_EMBEDS = 20
_MAX_EMBED_LENGTH = 50_000
_MAX_CITATIONS = 500
_MEMORY = re.compile(r"mem_[0-9a-z]+")
_CITATION = re.compile(rf"\[{_MEMORY.pattern}(?:[,;] ?{_MEMORY.pattern})*\]")
_FOLLOWABLE = re.compile(r"https?://|mailto:|/wiki/")
_CHECKBOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img", "area", "map"},
    attributes={"*": {"id", "class"}, "a": {"href", "title"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
)


def _wiki_link(state: StateInline, silent: bool) -> bool:
    match = WIKI_LINK.match(state.src, state.pos, state.posMax)
    if not (match and (reference := wiki_reference(match))):
        return False
    if not silent:
        state.push("wiki", "", 0).meta = {"reference": reference, "is_embed": match[0].startswith("!")}
    state.pos = match.end()
    return True


def _citation(state: StateInline, silent: bool) -> bool:
    match = _CITATION.match(state.src, state.pos, state.posMax)
    if silent or state.linkLevel or not match:  # a link's label cannot contain another link
        return False
    state.push("citation", "", 0).content = match[0]
    state.pos = match.end()
    return True


_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).use(bounded)
_MARKDOWN.inline.ruler.before("link", "wiki", _wiki_link)
_MARKDOWN.inline.ruler.after("link", "citation", _citation)


def _html(markup: str) -> Token:
    return Token("html_inline", "", 0, content=markup)


@dataclass
class _Renderer:
    scope: Scope
    page: Page
    text: Markdown
    is_embedded: bool = False
    embeds: int = 0
    targets: dict[Names, Page | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Links that have no stored target, such as a draft's, are resolved among the reader's pages."""
        readable = self.scope.workspace_ids
        stored = Link.objects.filter(source=self.page.pk or 0, target__workspace__in=readable).select_related("target")
        self.targets = {tuple(link.names): link.target for link in stored}
        unresolved = {self._names(each) for each in self.text.all_references if each.target} - self.targets.keys()
        directory = PageResolver(readable, (name for names in unresolved for name in names))
        self.targets |= {names: directory.find(names, self.page) for names in unresolved}

    def _names(self, reference: Reference) -> Names:
        return lookup_names(reference, self.page.path, self.text.definitions)

    def _attributes(self, reference: Reference) -> dict[str, Any]:
        fragment = f"#{sections.anchor(reference.fragment)}" if reference.fragment else ""
        if not reference.target:
            return {"href": (self.page.url if self.is_embedded else "") + fragment}
        if target := self.targets.get(self._names(reference)):
            return {"href": target.url + fragment, "title": target.title}
        missing = {"class": "missing", "title": "This page does not exist yet"}
        if self.scope.can_write(self.page.workspace_id):
            title = MARKDOWN_SUFFIX.sub("", reference.target).rpartition("/")[2]
            query = {"title": title, "workspace": self.scope.names[self.page.workspace_id]}
            return missing | {"href": f"/wiki/new?{urlencode(query)}"}
        return missing

    def _wiki(self, reference: Reference, is_embed: bool) -> list[Token]:
        target = self.targets.get(self._names(reference))
        if target is None and is_attachment(reference.target):
            return [_html(format_html('<span class="muted">[{}]</span>', reference.target))]
        words = reference.shown or " › ".join(filter(None, [reference.target, reference.fragment]))
        opening = Token("link_open", "a", 1, self._attributes(reference))
        link = [opening, Token("text", "", 0, content=words), Token("link_close", "a", -1)]
        if not (is_embed and target) or self.is_embedded or self.embeds >= _MAX_EMBEDS:
            return link
        self.embeds += 1
        content = Page.objects.filter(pk=target.pk).values_list("memory__content", flat=True).first() or ""
        if not (part := sections.section(content, reference.fragment)):
            return link
        inner = _Renderer(self.scope, target, Markdown(content), is_embedded=True).html(part[:_MAX_EMBED_LENGTH])
        return [_html('<blockquote class="embed"><p class="small">'), *link, _html(f"</p>{inner}</blockquote>")]

    @cached_property
    def _cited(self) -> dict[str, Memory]:
        named = [memory_pk(each) or 0 for each in dict.fromkeys(_MEMORY.findall(self.text.text))]
        found = visible_memories(self.scope).filter(pk__in=named[:_MAX_CITATIONS]).defer("content")
        return {memory.public_id: memory for memory in found}

    def _source(self, public_id: str) -> str:
        """A link to a cited memory. One that the reader may not see stays plain text, like a deleted one."""
        memory = self._cited.get(public_id)
        if memory and memory.type == MemoryType.PAGE:
            address = memory.metadata["url"]
        elif memory and memory.owner_id == self.scope.user.pk:
            address = f"/memory?q={public_id}"
        elif memory and memory.conversation_id:
            address = f"/c/{conversation_id(memory.conversation_id)}"
        else:
            return public_id
        return format_html('<a href="{}">{}</a>', address, public_id)

    def _inline(self, token: Token) -> Sequence[Token]:
        if token.type == "citation":
            return [_html(_MEMORY.sub(lambda found: self._source(found[0]), token.content))]
        if token.type == "wiki":
            return self._wiki(**token.meta)
        if token.type == "image":
            source, words = str(token.attrs["src"]), f"Image: {token.content or token.attrs['src']}"
            markup = '<a href="{}">{}</a>' if "://" in source else '<span class="muted" title="{}">[{}]</span>'
            return [_html(format_html(markup, source, words))]
        address = str(token.attrs.get("href", ""))
        if file := markdown_file(address):
            token.attrs = self._attributes(Reference("markdown", file[0], (0, 0), file[1]))
        elif address.startswith("#"):
            token.attrs["href"] = f"#{sections.anchor(_MARKDOWN.normalizeLinkText(address[1:]))}"
        return [token]

    def html(self, source: str) -> str:
        blocks = _MARKDOWN.parse(source)
        for place, block in enumerate(blocks):
            if block.type == "heading_open" and not self.is_embedded:
                block.attrs["id"] = sections.anchor(blocks[place + 1].content)
            if not block.children:
                continue
            first, last = block.children[0], block.children[-1]
            if blocks[place - 2].type == "list_item_open" and first.type == "text" and first.content[:4] in _CHECKBOXES:
                first.content = _CHECKBOXES[first.content[:4]] + first.content[4:]
            if last.type == "text" and (named := sections.BLOCK_ID.search(last.content)):
                last.content = last.content[: named.start()]
                block.children.insert(0, _html(format_html('<span id="{}"></span>', sections.anchor(f"^{named[1]}"))))
            block.children = [each for token in block.children for each in self._inline(token)]
        return _MARKDOWN.renderer.render(blocks, _MARKDOWN.options, {})

    def _address(self, token: Token) -> str:
        """Where a link leads, if that is the web or an existing page."""
        address = str(token.attrs.get("href") or token.attrs.get("src") or "")
        file = markdown_file(address)
        if reference := Reference("markdown", file[0], (0, 0), file[1]) if file else token.meta.get("reference"):
            found = self._attributes(reference)
            address = "" if "class" in found else found["href"]
        return address.replace("(", "%28").replace(")", "%29") if _FOLLOWABLE.match(address) else ""

    def words(self, tokens: Sequence[Token]) -> str:
        """Inline text with no markup but its links."""
        pieces, address = [], ""
        for token in tokens:
            if token.type == "link_open":
                address = self._address(token)
                pieces.append("[" * bool(address))
            elif token.type == "link_close":
                pieces.append(f"]({address})" * bool(address))
            elif token.type in ("wiki", "image"):
                link = token.meta.get("reference")
                shown = link.shown or link.target or link.fragment if link else f"Image: {token.content}".strip(": ")
                pieces.append(f"[{shown}]({target})" if (target := self._address(token)) else shown)
            else:
                pieces.append("\n" if token.type.endswith("break") else token.content)
        text = sections.BLOCK_ID.sub("", "".join(pieces))
        return _CHECKBOXES[text[:4]] + text[4:] if text[:4] in _CHECKBOXES else text


def render(scope: Scope, page: Page, content: str) -> SafeString:
    """Renders `content`, saved or not, as this page. A heading that repeats the title is left out."""
    text, heading = Markdown(content), attributes.heading_of(content)
    start = heading.end() if heading and heading[1] == page.title else text.body_start
    return mark_safe(_CLEANER.clean(_Renderer(scope, page, text).html(content[start:])))


def plain(excerpt: str) -> str:
    """The excerpt's text without markup."""
    pieces = []
    for block in _MARKDOWN.parse(sections.section(excerpt) or ""):
        for token in block.children or [block]:
            reference = token.meta.get("reference")
            pieces.append((reference.shown or reference.target) if reference else token.content or " " * token.block)
            pieces.append(" " * token.type.endswith("break"))
    return " ".join("".join(pieces).split())


def quotable(scope: Scope, memory: Memory, source: str) -> str:
    """Part of a page, for a reply. Only its lists, its fenced code and its links keep their markup."""
    text = Markdown(source)
    page = Page.objects.filter(pk=memory.pk).first() if text.all_references else None
    renderer = _Renderer(scope, page or Page(workspace_id=memory.workspace_id), text)
    pieces, gap, depth = [], "", 0
    for block in _MARKDOWN.parse(source):
        if block.type in ("list_item_open", "list_item_close"):
            if block.nesting > 0:
                gap = f"{gap.rstrip(' ')}{'   ' * depth}{f'{block.info}.' if block.info else '-'} "
            depth += block.nesting
        elif block.type in ("fence", "code_block"):
            pieces += ["\n\n", fenced(block.content.rstrip("\n"), "".join(re.findall(r"^\w+", block.info)))]
            gap = "\n\n"
        elif block.type == "inline":
            pieces += [gap, renderer.words(block.children or ())]
            gap = "\n" if depth else "\n\n"
        elif block.type in ("th_close", "td_close", "tr_close"):
            gap = "\n" if block.type == "tr_close" else " · "
        elif block.nesting < 0 and block.level == 0:
            gap = "\n\n"
    return "".join(pieces).strip()
