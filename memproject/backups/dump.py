"""Picks Recollect's own objects out of pg_dump's SQL.

pg_dump selects tables, but not the functions and types that they need: it gives all of a schema's, or none.
"""

import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from memproject.backups.inventory import Inventory

_HEADING = re.compile(r"-- (?:Data for )?Name: (?P<name>.*); Type: (?P<kind>[A-Z ]+); Schema: (?P<schema>.*); Owner:")
_FOOTER = b"-- PostgreSQL database dump complete\n"
_END_OF_ROWS = b"\\.\n"
# The name in the heading of each of these starts with that of its table or sequence.
_OF_A_RELATION = {
    *("TABLE", "TABLE DATA", "DEFAULT", "CONSTRAINT", "CHECK CONSTRAINT", "FK CONSTRAINT", "ROW SECURITY"),
    *("SEQUENCE", "SEQUENCE OWNED BY", "SEQUENCE SET"),
}
_QUOTED_OR_NOT = r'(?:"(?:[^"]|"")+"|\w+)'
_INDEXED_TABLE = re.compile(rf"^CREATE .*?INDEX {_QUOTED_OR_NOT} ON {_QUOTED_OR_NOT}\.(\w+) ", re.MULTILINE)
_EXTENSIONS_SCHEMA = re.compile(r"(?<=CREATE EXTENSION IF NOT EXISTS vector) WITH SCHEMA (.+)(?=;)")
_NO_SEARCH_PATH = "SELECT pg_catalog.set_config('search_path', '', false);\n"
_VECTOR_TYPES = ("vector", "halfvec", "sparsevec")


@dataclass(frozen=True)
class Entry:
    """The statements for one object. Those that open and close the file have no kind."""

    text: str
    kind: str = ""
    name: str = ""
    schema: str = ""
    rows: Iterable[bytes] = ()  # they follow a COPY, and must be read before the next entry


def entries(sql: Iterable[bytes]) -> Iterator[Entry]:
    lines, text, about = iter(sql), list[str](), dict[str, Any]()
    for line in lines:
        if (heading := _HEADING.match(line.decode())) or line == _FOOTER:
            yield Entry("".join(text), **about)
            text, about = [], heading.groupdict() if heading else {}
        text.append(line.decode())
        if about.get("kind") == "TABLE DATA" and line.startswith(b"COPY "):
            rows = takewhile(_END_OF_ROWS.__ne__, lines)
            yield Entry("".join(text), **about, rows=rows)
            deque(rows, 0)  # skips whatever the caller did not read
            text = [_END_OF_ROWS.decode()]
    yield Entry("".join(text), **about)


def is_own(entry: Entry, inventory: Inventory, schemas: Collection[str]) -> bool:
    if not entry.kind or (entry.kind, entry.name) == ("EXTENSION", "vector"):
        return True
    if entry.schema not in schemas:
        return False
    first, _, rest = entry.name.partition(" ")
    if entry.kind in ("FUNCTION", "TYPE"):
        return entry.name.partition("(")[0] in inventory.from_sql
    if entry.kind == "TRIGGER":
        return inventory.has_relation(first) and rest in inventory.from_sql
    if entry.kind == "INDEX":
        return any(map(inventory.has_relation, _INDEXED_TABLE.findall(entry.text)))
    return entry.kind in _OF_A_RELATION and inventory.has_relation(first)


@dataclass(frozen=True)
class Layout:
    """Where things were in the database that was dumped."""

    tables: dict[str, set[str]]  # the schemas that have a table of each name
    vector_schema: str


def layout_of(sql: Iterable[bytes]) -> Layout:
    tables, vector_schema = defaultdict(set), "public"
    for entry in takewhile(lambda each: each.kind != "TABLE DATA", entries(sql)):
        if entry.kind == "TABLE":
            tables[entry.name].add(entry.schema)
        elif entry.kind == "EXTENSION" and (found := _EXTENSIONS_SCHEMA.search(entry.text)):
            vector_schema = found[1]
    return Layout(dict(tables), vector_schema)


def without_schemas(text: str, inventory: Inventory, schemas: Collection[str]) -> str:
    """So that the objects go where the connection's search path says, and find pgvector wherever it is."""
    spellings = [spelling for name in schemas for spelling in (name, '"{}"'.format(name.replace('"', '""')))]
    names = "|".join(sorted({*inventory.tables, *inventory.from_sql, *_VECTOR_TYPES}))
    text = re.sub(rf'(?<![\w"])(?:{"|".join(map(re.escape, spellings))})\.(?={names})', "", text)
    return _EXTENSIONS_SCHEMA.sub("", text).replace(_NO_SEARCH_PATH, "")
