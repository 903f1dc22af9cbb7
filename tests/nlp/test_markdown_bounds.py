import pytest

from kos.wiki.renderer import plain
from nlp import markdown_limits
from nlp.links import Markdown


@pytest.mark.parametrize("piece", ["# a\n", "- a\n", "> a\n>\n", "|a|b|\n|-|-|\n"])
def test_past_its_tokens_the_rest_of_a_text_is_code_and_no_word_is_lost(monkeypatch, piece):
    monkeypatch.setattr(markdown_limits, "_MAX_TOKENS", 30)
    text = f"[[First]]\n\n{piece * 100}\n[[Last]]"
    assert len(Markdown(text).blocks) < 50
    assert [each.target for each in Markdown(text).references] == ["First"]
    assert plain(text).count("a") == 101 and plain(text).endswith("[[Last]]")


def test_a_long_paragraph_keeps_its_markup_as_text(monkeypatch):
    monkeypatch.setattr(markdown_limits, "_MAX_PARAGRAPH_CHARS", 10)
    assert plain("*short*\n\n*a little longer*") == "short *a little longer*"
