"""Zips, folders, order, limits and input that is not an export at all."""

import json
import os
import random
import tracemalloc
import zipfile
from contextlib import suppress
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nlp.dates import EARLIEST, LATEST
from tests.transfer.read_samples import (
    MARCH_10,
    as_bytes,
    chatgpt,
    claude,
    open_webui,
    read,
    refusal,
    zipped,
)
from transfer.readers import Unreadable, files, json_stream, limits, open_source

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + random.Random(1).randbytes(500)
EXPORT = json.dumps([chatgpt("c1"), chatgpt("c2")])


def _opened(tmp_path, data, **options):
    (tmp_path / "upload").write_bytes(as_bytes(data))
    return open_source(tmp_path / "upload", name="upload", zone=ZoneInfo("UTC"), scratch=tmp_path, **options)


def _encrypted():
    data = bytearray(zipped({"a.txt": "Secret"}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    return bytes(data)


def test_shards_in_a_zip_in_a_zip_come_newest_first_without_their_side_files():
    inner = {
        "conversations-000.json": [chatgpt("old"), chatgpt("new", time=MARCH_10 + 200)],
        "conversations-001.json": [chatgpt("middle", time=MARCH_10 + 100)],
        "chat.html": "<html>I planted beans</html>",
        "message_feedback.json": [{"id": "f", "content": "{}"}],
        "file-AbCdEfGhIjKlMnOpQrStUv-upload.txt": "An attachment",
        "picture.png": PNG,
    }
    outer = {"inner.zip": zipped(inner), "user.json": {"id": "u"}, "__MACOSX/._a.txt": "x", ".DS_Store": "x"}
    found = read(zipped(outer))
    assert (found.format, found.notes) == ("chatgpt", [])
    assert [chat.external_id for chat in found.chats] == ["new", "middle", "old"]
    assert [each.is_problem for each in found.skipped] == [False] * 5


def test_a_broken_file_among_others_is_reported_and_none_of_it_is_read():
    found = read(zipped({"a.json": EXPORT[:-40], "b.md": "Kept", "c.txt": "Also"}))
    assert (found.format, found.texts) == ("mixed", ["Kept", "Also"])
    assert [(each.where, each.is_problem) for each in found.skipped] == [("a.json", True)]


def test_a_folder_is_read_without_its_settings_programs_or_links(tmp_path):
    vault = tmp_path / "vault"
    for name in ("sub/b.md", "a.md", ".obsidian/app.md", "style.css", "../outside/c.md"):
        (vault / name).parent.mkdir(parents=True, exist_ok=True)
        (vault / name).write_text("text")
    (vault / "link.md").symlink_to(tmp_path / "outside/c.md")
    (vault / "folder").symlink_to(tmp_path / "outside")
    os.mkfifo(vault / "pipe.txt")
    assert [note.external_id for note in read(vault).notes] == ["file:a.md", "file:sub/b.md"]


def test_a_zip_entry_is_never_written_to_its_own_path(tmp_path):
    (note,) = read(zipped({f"../../../..{tmp_path}/a.txt": "text"})).notes
    assert ".." not in note.metadata["source"]
    assert not list(tmp_path.iterdir())


def test_reading_resumes_by_number_and_reports_its_progress(tmp_path):
    data, seen = zipped({f"{n}.json": [chatgpt(f"c{n}", "x" * 900 * n, MARCH_10 + n % 2)] for n in range(1, 6)}), []
    with _opened(tmp_path, data) as first, _opened(tmp_path, data, on_progress=seen.append) as second:
        assert list(second.items(2)) == list(first.items())[2:]
        assert sum(map(first.weight, range(first.total))) == first.total_weight
        assert first.weight(0) < first.weight(2)
    assert len(seen) > 2 and seen == sorted(seen) and seen[-1] == 1


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"x": 1}, "no conversations or notes"),
        ({"error": {"message": "Unauthorized"}}, "no conversations or notes"),
        ({"name": "package", "description": "A program"}, "no conversations or notes"),
        ([], "no conversations or notes"),
        ([{"x": 1}, {"x": 2}], "no conversations or notes"),
        (b"", "empty"),
        (" \n", "empty"),
        (EXPORT[:-1], "cut short"),
        (EXPORT[:-200], "cut short"),
        ('{"conversations": ' + EXPORT, "cut short"),
        ('[\n{"text": "a"},\n{"text": oops, "more": "' + "x" * 50 + '"}]', "line 3: This is not valid JSON"),
        (zipped({"a.json": EXPORT})[:-30], "cut short or damaged"),
        (zipped({"a.txt": "Some text"}, zipfile.ZIP_STORED).replace(b"Some", b"Same"), "damaged"),
        (zipped({"a.txt": "text"}, zipfile.ZIP_BZIP2), "other than Deflate"),
        (zipped({}), "nothing to import"),
        (zipped({"a.png": PNG}), "nothing to import"),
        (zipped({"[Content_Types].xml": "<a/>"}), "not a format"),
        (_encrypted(), "encrypted"),
        (PNG, "not a format"),
        (b"\x1f\x8b" + PNG, "not a zip"),
        ("[" * 100_000, "nested"),
        ({"title": "An extension", "version": "1.0"}, "no conversations or notes"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_what_cannot_be_imported_is_refused_with_its_cause(data, cause):
    assert cause in refusal(data)


def test_a_missing_file_is_refused(tmp_path):
    assert "No such file" in refusal(tmp_path / "missing")


@pytest.mark.parametrize(
    ("limit", "value", "data", "cause"),
    [
        ("UNPACKED_BYTES", 5000, zipped({"a.txt": "a" * 6000}), "unpacks to more"),
        ("NESTED_ZIPS", 1, zipped({"a.txt": "a", "b.zip": zipped({"c.txt": "c"})}), "nested"),
        ("ENTRIES", 2, zipped(dict.fromkeys("abc", "text")), "more than 2 files"),
        ("ZIP_DIRECTORY_BYTES", 100, zipped(dict.fromkeys("abc", "text")), "files"),
        ("ITEMS", 2, ["a", "b", "c"], "more than 2 items"),
        ("RECORD_SIZE", 300, EXPORT, "larger than"),
        ("RECORD_SIZE", 300, chatgpt(), "larger than"),
        ("RECORD_SIZE", 300, "role,text\n" + "user,hello\n" * 9, "larger than"),
        ("CONTAINERS", 5, EXPORT, "more than 5 lists"),
        ("DOCUMENT_BYTES", 3, "text", "Split it"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isupper() else "",
)
def test_each_limit_is_named_when_it_is_passed(monkeypatch, limit, value, data, cause):
    assert read(data).items
    monkeypatch.setattr(limits, limit, value)
    assert cause in refusal(data)


def test_a_zip_that_understates_its_size_is_not_unpacked_past_the_claim():
    data = bytearray(zipped({"a.txt": "a" * 1_000_000}))
    at = data.index(b"PK\x01\x02") + 24
    data[at : at + 4] = (100).to_bytes(4, "little")
    assert "damaged" in refusal(bytes(data))


@pytest.mark.parametrize("wrap", [list, lambda listed: {"version": 1, "data": {"conversations": listed}}])
def test_a_large_export_is_never_held_whole(tmp_path, wrap):
    (tmp_path / "big").write_text(json.dumps(wrap([chatgpt(f"c{n}", "x" * 100_000) for n in range(400)])))
    tracemalloc.start()
    try:
        with open_source(tmp_path / "big", name="big", zone=ZoneInfo("UTC"), scratch=tmp_path) as source:
            assert sum(1 for _ in source.items()) == 400
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


SAMPLES = [
    [chatgpt(text='é😀 "\\'), chatgpt("c2")],
    {"conversations": [claude()], "count": 12345.5e3},
    [{"id": "w", "chat": open_webui([{"id": "1", "parentId": None, "role": "assistant", "content": "Hi"}], "1")}],
    {"results": [{"id": "m", "memory": "Tea", "user_id": "u", "metadata": {"a": 1}, "created_at": "2024-03-10"}]},
    [{"content": "a", "type": "note", "tags": ["t"], "date": "25/03/2024", "anchor": True, "workspace": "w"}],
    {"id": "c", "title": "t", "messages": [{"role": "user", "speaker": "Ada", "content": "a", "time": MARCH_10}]},
]
FILES = [
    *map(as_bytes, SAMPLES),
    b'{"role": "user", "text": "a"}\r\n{"role": "user", "text": "b"}\r\n{"text": "c"}',
    b'date,text\r\n25/03/2024,"a\r\nb"\r\n',
    b"---\ntitle: a\ndate: 2024-03-10\ntags: [a]\n---\ntext",
    zipped({"a.json": SAMPLES[0], "b.zip": zipped({"c.md": "text"})}),
]


@pytest.mark.parametrize("size", [4, 7, 64])
def test_the_result_does_not_depend_on_where_a_read_ends(monkeypatch, size):
    expected = [read(data) for data in FILES]
    monkeypatch.setattr(files, "_CHUNK", size)
    monkeypatch.setattr(json_stream, "_SMALL", size)
    assert [read(data) for data in FILES] == expected


def _gives_storable_items_or_is_refused(data, name):
    with suppress(Unreadable):
        found = read(data, name)
        for draft in found.drafts:
            stored = [draft.content, draft.metadata, draft.external_id, draft.speaker, draft.workspace]
            assert b"\\u0000" not in json.dumps(stored, ensure_ascii=False, allow_nan=False).encode()
            assert draft.content.strip() and draft.role in ("user", "assistant", None)
            assert draft.timestamp is None or EARLIEST <= draft.timestamp < LATEST


NAMES = st.sampled_from(["a", "a.json", "a.jsonl", "a.csv", "a.md"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("ab1/:-. \0\ud83d", max_size=12),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["text", "id", "role"]), inner),
    max_leaves=4,
)


@given(st.binary(max_size=200), NAMES)
def test_any_bytes_give_items_or_a_refusal(data, name):
    _gives_storable_items_or_is_refused(data, name)


@given(st.sampled_from(FILES), st.integers(0, 2000), st.integers(0, 20), st.binary(max_size=4), NAMES)
def test_any_damage_to_a_file_gives_items_or_a_refusal(data, at, length, patch, name):
    at %= len(data)
    _gives_storable_items_or_is_refused(data[:at] + patch + data[at + length :], name)


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


@given(st.sampled_from(SAMPLES), st.integers(0, 200), VALUES)
def test_any_value_in_any_field_gives_items_or_a_refusal(sample, at, value):
    sample = json.loads(json.dumps(sample))
    places = list(_places(sample))
    holder, key = places[at % len(places)]
    holder[key] = value
    _gives_storable_items_or_is_refused(sample, "a.json")
