"""Bounds on what one import may cost, all well above real exports. docs/limits.md lists them."""

MB = 1024**2

UNPACKED_BYTES = 20 * 1024 * MB
NESTED_ZIPS = 4
ENTRIES = 200_000  # of all zips and folders together
ZIP_DIRECTORY_BYTES = 64 * MB
ITEMS = 5_000_000
RECORD_SIZE = 64 * MB  # one conversation, line or row
CONTAINERS = 2_000_000  # lists and objects in what is parsed at once
DOCUMENT_BYTES = 50 * MB
ATTACHMENT_BYTES = 50 * MB  # a file that a vault keeps, which is in memory whole when it is stored or sent
CANVAS_BYTES = 900_000  # its words must fit one page
ENCODING_SAMPLE = 4 * MB
CONVERTED_BYTES = 100 * MB  # a PDF, office document, e-book or web page
CONVERSION_SECONDS = 120
CONVERSION_MEMORY_BYTES = 2048 * MB
WARNINGS = 20


def in_words(size: int) -> str:
    return f"{size / (1024 * MB):.3g} GB" if size >= 1024 * MB else f"{size / MB:.3g} MB"
