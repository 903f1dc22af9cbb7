from hypothesis import given
from hypothesis import strategies as st

from kos.wiki.rename import apply_edits
from kos.wiki.renderer import plain
from nlp.links import Markdown

words = st.lists(st.text("abcXYZ019éß字я", min_size=1, max_size=6), min_size=1, max_size=3).map(" ".join)
links = st.tuples(words, st.just("") | words, st.just("") | words)
PLACES = ["{}", "Before {} after.", "- {}", "> {}", "## {}", "**{}**", "!{}", "`code` {} `more`", "1. x\n   - {}"]
CODE = ["`{}`", "``a ` {}``", "```\n{}\n```", "~~~md\n{}\n~~~", "> ```\n> {}\n> ```", "Code:\n\n    {}"]
blocks = st.lists(st.tuples(st.sampled_from(PLACES + CODE), links), max_size=6)
noise = st.lists(st.sampled_from([*"[]|#!`\\^()<>:- a字\n\r\t\0\x85", "[[", "]]", "---\n", ".md", "```", "]: "])).map(
    "".join
)


def written(parts, line_end):
    def link(target, heading, shown):
        return f"[[{target}{heading and '#'}{heading}{shown and '|'}{shown}]]"

    return "\n\n".join(place.format(link(*each)) for place, each in parts).replace("\n", line_end)


def parts_of(text):
    return [(each.target, each.fragment, each.shown) for each in Markdown(text).references]


@given(blocks, st.sampled_from(["\n", "\r\n"]))
def test_every_link_is_read_in_order_unless_it_is_code(parts, line_end):
    assert parts_of(written(parts, line_end)) == [link for place, link in parts if place in PLACES]


@given(blocks, words)
def test_rewriting_the_targets_changes_nothing_else(parts, name):
    text = written(parts, "\n")
    renamed = [(place, (name, *link[1:]) if place in PLACES else link) for place, link in parts]
    assert apply_edits(text, [(each.span, name) for each in Markdown(text).references]) == written(renamed, "\n")


@given(noise, noise, noise)
def test_in_any_text_a_link_is_where_it_is_said_to_be(before, inside, after):
    text = f"{before}[[{inside}]]{after}"
    for reference in Markdown(text).references:
        if reference.kind == "wiki":
            assert text[: reference.span[0]].endswith("[[")
            assert text[slice(*reference.span)].strip() == reference.target
    assert "\n" not in plain(text)


def test_the_forms_that_vaults_use():
    text = """---
up: "[[Index]]"
---
| a |
|---|
| [[Tea\\|a drink]] |

[[C# notes]] [[#Here]] [[Tea#^block]] ![[photo.png]] \\[[escaped]] [b](My%20page.md#top) [c](https://x.example/c.md)
"""
    assert parts_of(text) == [
        ("Index", "", ""),
        ("Tea", "", "a drink"),
        ("C# notes", "", ""),
        ("", "Here", ""),
        ("Tea", "^block", ""),
        ("My page.md", "top", "b"),
    ]
