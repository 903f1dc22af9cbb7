"""Obsidian's syntax."""

import pytest

from kos.wiki.renderer import plain
from kos.wiki.syntax import AS_SHOWN
from tests.kos.wiki.editing import edges, write

TITLE = '<div class="callout-title">'


@pytest.mark.parametrize(
    "text, html",
    [
        ("One\nTwo", "<p>One<br />Two</p>"),
        ("> [!TIP]\n> Water.", f'<div class="callout callout-tip">{TITLE}Tip</div><p>Water.</p></div>'),
        ("> [!odd|wide] *Mind*", f'<div class="callout callout-note">{TITLE}<em>Mind</em></div><p></p></div>'),
        (
            "> [!faq]- Why?\n> > So.",
            '<details class="callout callout-question"><summary class="callout-title">Why?</summary>'
            "<p></p><blockquote><p>So.</p></blockquote></details>",
        ),
        ("> Not [!tip]", "<blockquote><p>Not [!tip]</p></blockquote>"),
        (
            "==a **b** `c==d`== but 1 == 2 == 3",
            "<p><mark>a <strong>b</strong> <code>c==d</code></mark> but 1 == 2 == 3</p>",
        ),
        ("[==a==](/wiki)", '<p><a href="/wiki"><mark>a</mark></a></p>'),
        ("a %%b%% c `%%d%%`", "<p>a  c <code>%%d%%</code></p>"),
        ("a\n\n%%\nb\n\n# c\n%%\n\nd", "<p>a</p><p>d</p>"),
        ("- a\n%% b %%\n- c", "<ul><li>a</li><li>c</li></ul>"),
        ("100%% sure\n\nor 5%%", "<p>100%% sure</p><p>or 5%%</p>"),
        ("```\n%% a %%\n```", "<pre><code>%% a %%</code></pre>"),
        ("a\n\n%% never closed\n\nb", "<p>a</p>"),
        ("|a<br>b|\n|-:|", '<table><thead><tr><th class="align-right">a<br />b</th></tr></thead></table>'),
    ],
)
def test_it_renders_as_in_obsidian(text, html):
    assert AS_SHOWN.render(text).replace("\n", "") == html


@pytest.mark.parametrize("piece", ["^[", "> [!a]- ", "[^a]: ", "==a ", "%% "])
def test_deep_nesting_still_renders(piece):
    assert "end" in AS_SHOWN.render(f"end\n\n{piece * 2000}x{']' * 2000}")


def test_footnotes_link_and_an_embedded_page_has_its_own(ada, client):
    write(ada, "Tea", "Green^[Or white.]")
    menu = write(ada, "Menu", "Scones[^a] ![[Tea]]\n\n[^a]: [[Jam]]")
    jam = write(ada, "Jam")
    client.force_login(ada.user)
    html = client.get(menu["url"]).text
    assert [html.count(each) for each in ('href="#fn1"', 'id="fn1"', 'id="fn-1-1"', f'href="{jam["url"]}"')] == [1] * 4
    assert ("Menu", "Jam") in edges(ada)


def test_an_excerpt_has_the_words_without_the_markup():
    assert plain("> [!tip] Mind\n> the ==gap==\n\n[^1]: Unused.") == "Mind the gap Unused."
