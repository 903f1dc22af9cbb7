"""Renders a page as HTML. Raw HTML is escaped, an image on the web becomes a link, and nh3 sanitizes the result."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

import nh3
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it.token import Token

from accounts.access import Scope
from kos.wiki import attributes, sections
from kos.wiki.files import markup as file_markup
from kos.wiki.files.naming import FileResolver, media_type
from kos.wiki.models import Attachment, Link, Page
from kos.wiki.naming import Names, PageResolver, lookup_names
from kos.wiki.syntax import AS_SHOWN, MEMORY, parse_part, reference_of
from memories.ids import conversation_id, memory_pk
from memories.models import Memory, MemoryType
from memories.selectors import visible_memories
from nlp.layout import fenced
from nlp.links import MARKDOWN_SUFFIX, Markdown, Reference, is_attachment, markdown_file

_MAX_EMBEDS = 20
_MAX_EMBED_LENGTH = 50_000
_MAX_CITATIONS = 500
_FOLLOWABLE = re.compile(r"https?://|mailto:|/wiki/")
_CHECKBOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"area", "map"} | {"audio", "video", "section"},
    attributes={
        "*": {"id", "class"},
        "a": {"href", "title"},
        "ol": {"start"},
        "details": {"open"},
        "img": {"src", "alt", "width", "height", "loading"},
        "audio": {"src", "controls", "preload"},
        "video": {"src", "controls", "preload", "width", "height"},
    },
    url_schemes={"http", "https", "mailto"},
)


def _html(markup: str) -> Token:
    return Token("html_inline", "", 0, content=markup)


def _label(token: Token) -> str:
    """The words of a token, where a picture cannot be shown."""
    if token.type == "image":
        return f"Image: {file_markup.without_size(token.content)}".strip(": ")
    if not (link := token.meta.get("reference")):
        return token.content
    if not (token.meta["is_embed"] and is_attachment(link.target)):
        return link.shown or link.target or link.fragment
    words = file_markup.without_size(link.shown) or link.target
    return f"Image: {words}" if (media_type(link.target) or "").startswith("image/") else words


@dataclass
class _Renderer:
    scope: Scope
    page: Page
    text: Markdown
    embedded_as: int = 0  # its number among the embeds of another page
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
            return {"href": (self.page.url if self.embedded_as else "") + fragment}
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
        if not (is_embed and target) or self.embedded_as or self.embeds >= _MAX_EMBEDS:
            return link
        self.embeds += 1
        content = Page.objects.filter(pk=target.pk).values_list("memory__content", flat=True).first() or ""
        if not (part := sections.section(content, reference.fragment)):
            return link
        inner = _Renderer(self.scope, target, Markdown(content), self.embeds).html(part[:_MAX_EMBED_LENGTH])
        return [_html('<blockquote class="embed"><p class="small">'), *link, _html(f"</p>{inner}</blockquote>")]

    @cached_property
    def _cited(self) -> dict[str, Memory]:
        named = [memory_pk(each) or 0 for each in dict.fromkeys(MEMORY.findall(self.text.text))]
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

    def _files(self, blocks: Sequence[Token]) -> dict[Reference, Attachment | None]:
        found = (reference_of(token) for block in blocks for token in block.children or ())
        links = {each: lookup_names(each, self.page.path, {}) for each in found if each and each.target}
        resolver = FileResolver(self.page.workspace_id, links.values())
        return {reference: resolver.find(names, self.page) for reference, names in links.items()}

    def _file(self, token: Token, file: Attachment) -> Token:
        if token.type == "link_open":
            token.attrs |= {"href": file.url, "class": "file"}
            return token
        if token.type == "image":
            return _html(file_markup.embed(file, token.content))
        show = file_markup.embed if token.meta["is_embed"] else file_markup.link
        return _html(show(file, token.meta["reference"].shown))

    def _inline(self, token: Token, files: Mapping[Reference, Attachment | None]) -> Sequence[Token]:
        if (reference := reference_of(token)) and (attachment := files.get(reference)):
            return [self._file(token, attachment)]
        if token.type == "citation":
            return [_html(MEMORY.sub(lambda found: self._source(found[0]), token.content))]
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
            token.attrs["href"] = f"#{sections.anchor(AS_SHOWN.normalizeLinkText(address[1:]))}"
        return [token]

    def html(self, source: str) -> str:
        env = {"docId": str(self.embedded_as)} if self.embedded_as else {}  # keeps the ids of footnotes apart
        blocks = AS_SHOWN.parse(source, env)
        files = self._files(blocks)
        for place, block in enumerate(blocks):
            if block.type == "heading_open" and not self.embedded_as:
                block.attrs["id"] = sections.anchor(blocks[place + 1].content)
            if not block.children:
                continue
            first, last = block.children[0], block.children[-1]
            if blocks[place - 2].type == "list_item_open" and first.type == "text" and first.content[:4] in _CHECKBOXES:
                first.content = _CHECKBOXES[first.content[:4]] + first.content[4:]
            if last.type == "text" and (named := sections.BLOCK_ID.search(last.content)):
                last.content = last.content[: named.start()]
                block.children.insert(0, _html(format_html('<span id="{}"></span>', sections.anchor(f"^{named[1]}"))))
            block.children = [each for token in block.children for each in self._inline(token, files)]
        return AS_SHOWN.renderer.render(blocks, AS_SHOWN.options, env)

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
                shown = _label(token)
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


def plain(excerpt: str, page: str = "") -> str:
    """The excerpt's text without markup. `page` is the text that it is from."""
    pieces = []
    for block in parse_part(sections.section(excerpt) or "", page):
        for token in block.children or [block]:
            pieces.append(_label(token) or " " * token.block)
            pieces.append(" " * token.type.endswith("break"))
    return " ".join("".join(pieces).split())


def quotable(scope: Scope, memory: Memory, source: str) -> str:
    """Part of a page, for a reply. Only its lists, its fenced code and its links keep their markup."""
    text = Markdown(source)
    page = Page.objects.filter(pk=memory.pk).first() if text.all_references else None
    renderer = _Renderer(scope, page or Page(workspace_id=memory.workspace_id), text)
    pieces, gap, depth = [], "", 0
    for block in parse_part(source, memory.content):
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
