"""Creates the rows of the built-in tools and domains, and keeps the operator's changes to them."""

from django.db import connection, transaction
from django.template.loader import render_to_string

from kos.tools import catalog
from kos.tools.models import Domain, Tool
from kos.tools.registry import BUILT_IN

_RESEARCH = ("web_search", "kb_synthesize", "kb_cross_reference")
_IMAGES = ("image_generate", "image_edit")
# The other built-in tools are in no domain, which makes them available in every domain.
DOMAINS = {
    "technical": (
        "Programming, software design, debugging, data, infrastructure, science and engineering.",
        (*_RESEARCH, "image_generate"),
    ),
    "consciousness": (
        "Mind and awareness, meditation, dreams, philosophy, spirituality, self-reflection and personal growth.",
        _RESEARCH,
    ),
    "business": (
        "Strategy, pricing, marketing, sales, customers, finance, hiring and running a company.",
        (*_RESEARCH, *_IMAGES),
    ),
    "creative": (
        "Stories, poems, characters, worldbuilding, games, music, art and design.",
        (*_RESEARCH, *_IMAGES),
    ),
}


@transaction.atomic
def install() -> None:
    known_tools = set(Tool.objects.filter(server=None).values_list("name", flat=True))
    rows = [
        Tool(
            name=tool.name,
            description=tool.description,
            parameters=tool.parameters,
            only_reads=tool.only_reads is True,
            asks_first=tool.confirmation is not None,
        )
        for tool in BUILT_IN.values()
    ]
    from_code = ["description", "parameters", "only_reads", "asks_first"]
    Tool.objects.bulk_create(rows, update_conflicts=True, unique_fields=["name"], update_fields=from_code)

    domains = dict(Domain.objects.filter(name__in=DOMAINS).values_list("name", "pk"))
    new = [
        Domain(name=name, description=description, prompt=render_to_string(f"prompts/domains/{name}.txt").strip())
        for name, (description, _) in DOMAINS.items()
        if name not in domains
    ]
    Domain.objects.bulk_create(new, update_conflicts=True, unique_fields=["name"], update_fields=["updated_at"])
    links = [
        Domain.tools.through(domain_id=pk, tool_id=tool.pk)
        for name, pk in (domains | {domain.name: domain.pk for domain in new}).items()
        for tool in rows
        if tool.name in DOMAINS[name][1] and not (name in domains and tool.name in known_tools)
    ]
    Domain.tools.through.objects.bulk_create(links, ignore_conflicts=True)
    catalog.current.expire()
    catalog.latencies.expire()


def after_migrate(**_signal: object) -> None:
    if Tool._meta.db_table in connection.introspection.table_names():  # not if another app was migrated alone
        install()
