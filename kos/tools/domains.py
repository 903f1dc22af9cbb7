"""The domains that are switched on."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from kos.tools import catalog

_EXAMPLES = Path(__file__).with_name("domain_examples")


@dataclass(frozen=True)
class DomainInfo:
    name: str
    description: str
    examples: tuple[str, ...]
    prompt: str
    tools: tuple[str, ...]  # its own, and those that are in no domain


def _examples(name: str, added: str) -> tuple[str, ...]:
    """A built-in domain's examples are read from a file and not the database, so that an upgrade improves them."""
    shipped = next((path.read_text("utf-8") for path in _EXAMPLES.glob("*.txt") if path.stem == name), "")
    lines = (line.strip() for line in f"{shipped}\n{added}".splitlines())
    return tuple(dict.fromkeys(line for line in lines if line and not line.startswith("#")))


@lru_cache(maxsize=1)
def _fields(rows: catalog.Catalog) -> tuple[DomainInfo, ...]:
    return tuple(
        DomainInfo(
            domain.name,
            domain.description,
            _examples(domain.name, domain.examples),
            domain.prompt,
            tuple(name for name, tool in rows.tools.items() if tool.enabled and rows.belongs(name, domain.name)),
        )
        for domain in rows.domains
    )


def all_domains() -> tuple[DomainInfo, ...]:
    return _fields(catalog.current.get())
