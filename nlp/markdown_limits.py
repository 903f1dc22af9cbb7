"""A markdown-it plugin that limits the cost of parsing. Without it, 2 KB of table makes 200,000 tokens."""

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

_MAX_TOKENS = 150_000  # three for a paragraph, a heading or a cell
_MAX_COLUMNS = 10_000
_MAX_PARAGRAPH_CHARS = 100_000  # characters; the time grows with the square of one


def _rest_as_code(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    columns = state.src.count("|", state.bMarks[line], state.eMarks[line])
    if len(state.tokens) <= _MAX_TOKENS and columns <= _MAX_COLUMNS:
        return False
    if not silent:
        token = state.push("code_block", "code", 0)
        token.content, token.map, state.line = state.getLines(line, end, 0, True), [line, end], end
    return True


def _long_paragraphs_as_text(state: StateCore) -> None:
    for token in state.tokens:
        if token.type == "inline" and len(token.content) > _MAX_PARAGRAPH_CHARS:
            token.children = [Token("text", "", 0, content=token.content)]
            token.content = ""


def bounded(markdown: MarkdownIt) -> None:
    # A table asks the rules that can end a block quote whether each row ends it.
    markdown.block.ruler.before("table", "bounded", _rest_as_code, {"alt": ["blockquote"]})
    if "inline" in markdown.core.ruler.get_active_rules():
        markdown.core.ruler.before("inline", "bounded", _long_paragraphs_as_text)
