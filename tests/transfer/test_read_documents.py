import pytest

from tests.transfer.read_samples import read, utc, zipped


def test_markdown_takes_its_title_tags_and_time_from_front_matter():
    text = "---\ntitle: Beans\ntags: [garden, no]\ndate: 2024-03-10\nmood: good\n---\n\n# Sown\nIn rows.\n"
    found = read(text.replace("\n", "\r\n"), "beans.md", zone="Asia/Tokyo")
    (note,) = found.notes
    assert (found.format, note.content, note.external_id) == (
        "markdown",
        "# Sown\nIn rows.\n\nmood: good",
        "file:beans.md",
    )
    assert note.metadata == {"source": "beans.md", "title": "Beans", "tags": ["garden", "no"], "mood": "good"}
    assert note.timestamp == utc(2024, 3, 9, 15)


def test_a_title_is_otherwise_the_heading_or_the_files_name():
    assert read("# Sown\ntext", "a.md").notes[0].metadata["title"] == "Sown"
    found = read("Plain", "My list.txt")
    assert (found.format, found.notes[0].metadata["title"], found.notes[0].timestamp) == ("text", "My list", None)


@pytest.mark.parametrize(
    "text",
    [
        "[A link](https://example.com) first",
        "[[Page]] and more",
        "[ ] a task",
        "[1] A footnote",
        "{{date}} diary",
        "Note, to self\nEggs, milk",
        "| date | note |\n|---|---|\n| 2024-01-01 | a |",
        "---\nJust a rule\n---\nand text",
        "---\na: [unclosed\n---\ntext",
    ],
)
def test_text_that_only_resembles_another_format_is_kept_whole(text):
    assert read(text, "a.md").texts == read(text, "a.txt").texts == [text]


def test_a_doubtful_date_in_front_matter_is_kept_as_metadata_with_a_warning():
    found = read("---\ndate: 01/02/2024\n---\ntext", "a.md")
    assert (found.notes[0].timestamp, found.notes[0].metadata["date"]) == (None, "01/02/2024")
    assert "day or the month" in found.warnings[0]


def test_a_doubtful_date_in_front_matter_takes_the_order_that_was_given():
    assert read("---\ndate: 01/02/2024\n---\ntext", "a.md", day_first=True).notes[0].timestamp == utc(2024, 2, 1)


def test_nested_front_matter_keeps_its_words():
    (note,) = read("---\ntitle: Boiler\nfitter:\n  name: Hendersons\ntags:\n- home\n---\nServiced.", "a.md").notes
    assert note.content == "Serviced.\n\nfitter:\n  name: Hendersons"


@pytest.mark.parametrize(
    ("name", "text", "day"),
    [
        ("2023-04-06.md", "Rain.", 6),
        ("journals/2023_04_06.md", "Rain.", 6),
        ("2023/04/06.txt", "Rain.", 6),
        ("Standup 20230406.md", "Rain.", 6),
        ("2023-04-06.md", "---\nupdated: 2023-04-20\n---\nRain.", 6),
        ("2023-04-06.md", "---\ndate: 2023-04-20\n---\nRain.", 20),
        ("2023-04-31.md", "Rain.", None),
        ("backup 2023-04-06/rain.md", "Rain.", None),
    ],
)
def test_a_daily_note_is_dated_by_its_name(name, text, day):
    (note,) = read(zipped({name: text}), zone="Europe/London").notes
    assert note.timestamp == (day and utc(2023, 4, day - 1, 23))


def test_invalid_front_matter_gives_a_warning_and_loses_no_words():
    text = "---\ntitle: Boiler: the story\ndate: 2023-04-06\n---\nServiced."
    found = read(text, "a.md")
    assert (found.texts, "not valid YAML" in found.warnings[0]) == ([text], True)
    assert read("---\nJust a rule\n---\nand text", "a.md").warnings == []


def test_a_long_text_is_split_between_paragraphs_and_nothing_is_lost():
    text = ("word " * 2000 + "end.\n\n") * 210 + "Last"
    found = read(text, "book.txt")
    assert [note.external_id for note in found.notes] == ["file:book.txt", "file:book.txt#2", "file:book.txt#3"]
    assert "".join(found.texts) == text
    assert max(map(len, found.texts)) <= 1_000_000 and found.texts[0].endswith("end.\n\n")
    assert list(map(len, read([{"role": "user", "content": "x" * 1_000_001}]).texts)) == [1_000_000, 1]
