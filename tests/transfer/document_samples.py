"""One small lease in every document format."""

import io

import docx
import openpyxl
import pptx

from tests.transfer.read_samples import pdf, zipped

WORDS = "The deposit of $950 is refundable within thirty days of the final inspection."
LEASE = f"# Lease\n\n{WORDS}"
HTML = "<h1>Lease</h1><p>" + WORDS.replace("refundable ", "<b>re</b>fund&#173;able\n  ") + "</p>"

FILLER = "The tenant shall keep the rooms clean and aired 🙂 at all times. " * 14
PETS = "A tortoise may be kept on the balcony, but no dogs."
SECTIONS = [(f"Clause {number}", PETS if number == 9 else FILLER) for number in range(1, 13)]


def saved(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def word(*sections):
    """Each is a heading and its paragraph."""
    document = docx.Document()
    for heading, text in sections or [("Lease", WORDS)]:
        document.add_heading(heading)
        paragraph = document.add_paragraph(text[:26])
        paragraph.add_run(text[26:]).bold = True
    return saved(document)


def slides():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Lease"
    slide.shapes.add_textbox(0, 2_000_000, 100, 100).text = WORDS
    return saved(deck)


def workbook(hidden_row=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if hidden_row:
            sheet.row_dimensions[hidden_row].hidden = True
    return saved(book)


def open_document(kind="text", body=f'<text:h text:outline-level="1">Lease</text:h><text:p>{WORDS}</text:p>'):
    names = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"' for each in ("office", "text", "table")
    )
    body = f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    content = f"<office:document-content {names}>{body}</office:document-content>"
    return zipped({"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content})


def epub():
    container = '<container><rootfiles><rootfile full-path="book.opf"/></rootfiles></container>'
    package = (
        '<package xmlns="http://www.idpf.org/2007/opf"><manifest>'
        '<item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>'
        '<spine><itemref idref="a"/></spine></package>'
    )
    parts = {"META-INF/container.xml": container, "book.opf": package, "a.xhtml": f"<html><body>{HTML}</body></html>"}
    return zipped({"mimetype": "application/epub+zip", **parts})


LEASES = {
    "docx": word,
    "pptx": slides,
    "odt": open_document,
    "epub": epub,
    "html": lambda: f"<!DOCTYPE html><style>p {{}}</style><nav>Home</nav>{HTML}<script>go()</script>",
    "pdf": lambda: pdf("# Lease\nThe deposit of $950 is refund-\nable within thirty days of\nthe final inspection."),
}
