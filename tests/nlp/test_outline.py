import pytest

from nlp.layout import errors_in, fenced, is_code, is_log
from nlp.outline import numbered_section, places_in, titled_section
from nlp.terms import query_terms

TITLES = ["Parties", "Rent", "Pets", "Repairs"]
ROMAN = ["I", "II", "III", "IV"]


def document(heading, contents=""):
    body = "All about {0}, at some length.\n\n1. The first duty.\n2. The second duty.\n3. The third.\n\nEnd of {0}."
    sections = (
        f"{heading.format(n=n, title=title, upper=title.upper(), roman=ROMAN[n - 1])}\n{body.format(title.lower())}"
        for n, title in enumerate(TITLES, 1)
    )
    return "\n\n".join(["Lease of a flat", *filter(None, [contents]), *sections])


@pytest.mark.parametrize(
    "heading",
    [
        "## {n}. {title}",
        "## {title}",
        "## Section {n}: {title}",
        "{title}\n-----",
        "{n}. {title}",
        "{n} {upper}",
        "**{n}. {title}**",
        "Section {n} - {title}",
        "ARTICLE {roman}. {upper}",
        "{upper}",
    ],
)
@pytest.mark.parametrize("contents", ["", "1. Parties\n2. Rent\n3. Pets\n4. Repairs"])
def test_a_section_is_found_whole_by_number_or_heading(heading, contents):
    text = document(heading, contents if heading != "{upper}" else "")
    [place] = places_in("what does section two say")
    for span in (numbered_section(text, place), titled_section(text, query_terms("rent"))):
        section = text[slice(*span)].strip()
        assert "All about rent" in section
        assert section.endswith("End of rent.")
        assert "parties" not in section


def test_a_section_holds_its_subsections_and_ignores_comments_in_code():
    text = "# Guide\n## 1 Install\n### 1.1 Linux\n```\n# 2 steps\n```\n### 1.2 Mac\nBrew.\n## 2 Use\nRun it."
    found = [numbered_section(text, place) for place in places_in("sections 1, 1.2 and 7")]
    assert text[slice(*found[0])].endswith("### 1.2 Mac\nBrew.\n")
    assert (text[slice(*found[1])], found[2]) == ("### 1.2 Mac\nBrew.\n", None)


def test_sections_are_found_in_text_without_line_breaks():
    text = "Section 1: We begin. It is long. Section 2: We go on, as in Section 1 above. Section 3: We end."
    [place] = places_in("the 2nd section?")
    assert text[slice(*numbered_section(text, place))] == "Section 2: We go on, as in Section 1 above. "


@pytest.mark.parametrize(
    "message", ["the part I marked", "is the section a long one", "sections about parts", "a chat"]
)
def test_other_words_name_no_section(message):
    assert places_in(message) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("def f(x):\n    return x", True),
        ("server {\n  listen 80;\n}", True),
        ("services:\n  db:\n    image: postgres", True),
        ("SELECT name\nFROM people", True),
        ("due = dates.get('tomorrow')", True),
        ("Hi there,\nI moved yesterday (at last).\nLove, Sam", False),
        ("Shopping:\n- milk\n- eggs", False),
    ],
)
def test_code_is_told_from_prose(text, expected):
    assert is_code(text) is expected


def test_nothing_closes_a_fence_early():
    assert fenced("a\n````\nb") == "`````\na\n````\nb\n`````"


def test_an_error_comes_with_its_surroundings_and_its_trace_and_only_once():
    quiet = [f"10:00:{n:02} INFO step {n}, 0 errors" for n in range(20)]
    trace = [f"    at frame{n}(App.java)" for n in range(8)]
    log = "\n".join([*quiet, "10:01:00 ERROR job 1 died", *trace, *quiet, "10:02:00 ERROR job 2 died", *quiet])
    [span] = errors_in(log)
    assert is_log(log)
    assert log[slice(*span)].splitlines() == [*quiet[-3:], "10:01:00 ERROR job 1 died", *trace, *quiet[:3]]
    assert errors_in("\n".join(quiet)) == []
