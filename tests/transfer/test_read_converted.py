"""PDF, office documents, e-books and web pages."""

# ruff: noqa: DTZ001
import csv
import io
from datetime import datetime

import docx
import pypdf
import pytest
from django.core.management import call_command

from tests.kos.wiki.editing import vault_of
from tests.transfer.document_samples import LEASE, LEASES, WORDS, open_document, saved, word, workbook
from tests.transfer.importing import added, forget, imported, memories, texts, unzipped
from tests.transfer.read_samples import pdf, read, refusal, utc, zipped
from transfer.converter.pdf_layout import Line, text_of
from transfer.readers import limits


@pytest.mark.parametrize("format", LEASES)
def test_every_format_gives_the_same_heading_and_words_whatever_the_file_is_called(format):
    found = read(LEASES[format](), "flat.txt")
    (note,) = found.notes
    assert (found.format, note.content.replace("## ", "# "), note.external_id) == (format, LEASE, "file:flat.txt")
    assert note.metadata == {"source": "flat.txt", "title": "Lease"}


def test_documents_are_read_in_a_folder_and_in_its_zips(tmp_path):
    (tmp_path / "a.docx").write_bytes(word())
    (tmp_path / "~$a.docx").write_bytes(b"Word's lock")
    (tmp_path / "old.zip").write_bytes(zipped({"b.odt": open_document()}))
    found = read(tmp_path)
    assert [note.external_id for note in found.notes] == ["file:a.docx", "file:old.zip/b.odt"]
    assert (found.texts, found.skipped) == ([LEASE] * 2, [])


def test_lists_tables_and_struck_words_keep_their_meaning():
    document = docx.Document()
    document.add_paragraph("Pay 5*3 [net] by ").add_run("Monday").font.strike = True
    for text in ("Keys", "Meter"):
        document.add_paragraph(text, style="List Number")
    for cell, text in zip(document.add_table(2, 2)._cells, ("Room", "Size", "Hall|way", "4\nm"), strict=True):
        cell.text = text
    document.core_properties.modified = utc(2024, 3, 10)
    (note,) = read(saved(document), "Moving in.docx").notes
    table = "| Room | Size |\n| --- | --- |\n| Hall\\|way | 4 m |"
    assert note.content == f"Pay 5*3 [net] by ~~Monday~~\n\n1. Keys\n2. Meter\n\n{table}"
    assert (note.metadata["title"], note.timestamp) == ("Moving in", utc(2024, 3, 10))


@pytest.mark.parametrize(
    "page",
    [
        '<!-- saved -->\r\n<HTML><meta charset="windows-1252"><title>Menu</title><P>Café<P>€4'.encode("cp1252"),
        "<html><title>Menu</title><p>Caf&eacute;</p><p>€4</p>".encode("utf-16"),
        "<title>Menu</title><div>Café</div><div>€4</div>",
    ],
)
def test_a_web_page_is_read_however_it_was_saved(page):
    (note,) = read(page, "a.html").notes
    assert (note.content, note.metadata["title"]) == ("Café\n\n€4", "Menu")


def test_a_pdf_is_one_note_with_its_own_title_and_date():
    data = pdf("Page one", "", "Page three", password="", Title="Lease", CreationDate="D:20240310130000+01'00'")
    found = read(data, "lease.txt")
    (note,) = found.notes
    assert (found.format, note.content, note.timestamp) == ("pdf", "Page one\n\nPage three", utc(2024, 3, 10, 12))
    assert note.metadata == {"source": "lease.txt", "title": "Lease"}
    assert found.warnings == ["lease.txt: 1 of its 3 pages gave no text."]


@pytest.mark.parametrize(
    ("printed", "text"),
    [
        ("A long-term let, and a long\ufffeterm price.", "A long-term let, and a long-term price."),
        ("The Anglo\ufffeSaxon of\ufb01ce at 3\ufffe4 pm.", "The Anglo-Saxon office at 3-4 pm."),
        ("The in-\nspection", "The inspection"),
        ("押金在最终检查后三十\n天内退还。", "押金在最终检查后三十天内退还。"),
        ("01 March Grocer on the corner 12.50\n02 March Chemist by the station 4.20", None),
    ],
)
def test_printed_lines_become_whole_words_and_rows_stay_apart(printed, text):
    lines = [Line(each, 10, False, -12 * place, -12 * place) for place, each in enumerate(printed.split("\n"))]
    assert text_of([lines]) == (text or printed)


@pytest.mark.parametrize(
    "rows",
    [
        [["Repairs"], [], ["Date", "Notes", "Cost"], [datetime(2024, 3, 1), "Boiler\nserviced", 80], [None, "Tap", 5]],
        [["time", "speaker", "text"], [datetime(2024, 3, 1, 9), "Sam", "Hi"], [datetime(2024, 3, 1, 10), "Al", "*Yo*"]],
        [
            ["What", None, "Paid"],
            ["Date", "Notes", "Amount"],
            ["25/03/2024", "Grocer", 12.5],
            ["01/04/2024", "Chemist", 4],
        ],
    ],
)
def test_a_sheet_of_records_reads_as_its_csv_with_the_rows_that_a_filter_hides(rows):
    csv.writer(written := io.StringIO()).writerows(rows)
    found, expected = read(workbook(hidden_row=len(rows), Log=rows), "a.xlsx"), read(written.getvalue(), "a.csv")
    assert (found.items, found.left_out, len(found.drafts)) == (expected.items, expected.left_out, 2)


def test_other_sheets_become_one_note_of_tables():
    agenda, sizes = [["Time", "Notes"], ["Morning", "Keys"]], [["Hall", 4], ["Notes", "narrow"]]
    found = read(workbook(Day=agenda, Rooms=sizes, Todo=[["Note"], ["Buy paint"]]), "flat.xlsx")
    day, rooms = (
        "| Time | Notes |\n| --- | --- |\n| Morning | Keys |",
        "| Hall | 4 |\n| --- | --- |\n| Notes | narrow |",
    )
    assert found.texts == ["Buy paint", f"## Day\n\n{day}\n\n## Rooms\n\n{rooms}"]
    assert found.notes[1].metadata["title"] == "flat"


def test_an_opendocument_sheet_is_read_too():
    cells = ("<text:p>Note</text:p>", "<text:p>Buy</text:p><text:p>paint</text:p>")
    rows = "".join(f"<table:table-row><table:table-cell>{each}</table:table-cell></table:table-row>" for each in cells)
    assert read(open_document("spreadsheet", f"<table:table>{rows}</table:table>")).texts == ["Buy\npaint"]


def test_each_bad_document_is_refused_by_name_and_the_rest_goes_in(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 20 * limits.MB)
    locked = '<manifest:manifest xmlns:manifest="urn:oasis:names:tc:opendocument:xmlns:manifest:1.0">'
    locked += "<manifest:file-entry><manifest:encryption-data/></manifest:file-entry></manifest:manifest>"
    bad = {
        "bomb.docx": (zipped(unzipped(word()) | {"word/document.xml": b" " * 150 * limits.MB}), "too much"),
        "bomb.zip": (zipped({"a.txt": b" " * 21 * limits.MB}), "unpacks to more"),
        "cut.docx": (word()[:-100], "damaged"),
        "cut.pdf": (pdf("Text")[:200], "damaged"),
        "locked.odt": (zipped(unzipped(open_document()) | {"META-INF/manifest.xml": locked}), "encrypted"),
        "locked.pdf": (pdf("Secret", password="plum"), "encrypted"),
        "scan.pdf": (pdf(""), "OCR"),
        "sign-in.pdf": ("<!DOCTYPE html><p>Sign in", "web page"),
        "zeros.xlsx": (bytes(600), "damaged"),
    }
    found = read(zipped({name: data for name, (data, _) in bad.items()} | {"good.docx": word()}))
    assert found.texts == [LEASE]
    assert [each.where for each in found.skipped if each.is_problem and bad[each.where][1] in each.reason] == list(bad)


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("CONVERTED_BYTES", 100, "larger than"),
        ("DOCUMENT_BYTES", 3, "too much"),
        ("CONVERSION_SECONDS", 0.001, "seconds to read"),
        ("CONVERSION_MEMORY_BYTES", limits.MB, "too much"),
    ],
)
def test_reading_a_document_is_bounded(monkeypatch, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    assert cause in refusal(word(("Lease", WORDS)))


def stored_by_the_first_release(ada):
    data = pdf("# Lease\nThe deposit is re-\nfundable.\nRent is 12", CreationDate="D:20240310120000Z")
    text = pypdf.PdfReader(io.BytesIO(data)).pages[0].extract_text().strip()
    old = {"content": text, "external_id": "file:a.pdf", "timestamp": "2024-03-10T12:00:00Z"}
    return data, ada.ok("/v1/memories", old)


def test_a_pdf_that_was_forgotten_under_an_earlier_release_stays_out(ada):
    data, _ = stored_by_the_first_release(ada)
    forget(ada, "rent")
    assert (imported(ada, data, "a.pdf")["forgotten"], texts(ada)) == (1, [])


def test_a_pdf_that_an_earlier_release_stored_gains_its_headings_in_place(ada):
    data, memory = stored_by_the_first_release(ada)
    for _ in range(2):
        assert added(imported(ada, data, "a.pdf")) == [0, 0, 0]
    assert [(each["id"], each["content"][:7]) for each in memories(ada, q="refundable")] == [(memory["id"], "# Lease")]
    changed = pdf("# Lease\nThe deposit is re-\nfundable.\nRent is 21", CreationDate="D:20240410120000Z")
    assert (added(imported(ada, changed, "a.pdf")), len(texts(ada))) == ([0, 0, 1], 2)


def test_the_command_keeps_a_vaults_documents_and_makes_them_searchable(ada, tmp_path):
    vault = {"Flat.md": b"See [[lease.docx]].", "lease.docx": word(), "scan.pdf": pdf("")}
    for name, content in vault.items():
        (tmp_path / name).write_bytes(content)
    call_command("import", "ada", tmp_path)
    assert ada.search("money I get back", strategy="semantic")[0] == LEASE
    assert unzipped(vault_of(ada)).items() >= vault.items()
