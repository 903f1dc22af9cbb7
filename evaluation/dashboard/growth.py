"""The wiki's pages and the links between them, over time."""

from itertools import accumulate

from django.urls import reverse

from evaluation.dashboard import aggregates
from evaluation.dashboard.panels import Chart, Panel, count, words
from evaluation.dashboard.periods import Lens

# Step 0 is all that came before the period. A link counts once the page that it names is there too.
_MADE = """
    WITH pages AS NOT MATERIALIZED (
        SELECT memory_id, p.created_at FROM wiki_page p JOIN accounts_workspace w ON w.id = p.workspace_id
        WHERE (%(user)s::bigint IS NULL OR w.owner_id = %(user)s) AND p.created_at < %(until)s
    )
    SELECT 0, width_bucket(created_at, %(starts)s), count(*) FROM pages GROUP BY 2
    UNION ALL SELECT 1, width_bucket(greatest(l.created_at, target.created_at), %(starts)s), count(*)
    FROM wiki_link l JOIN pages source ON source.memory_id = l.source_id
    JOIN pages target ON target.memory_id = l.target_id
    WHERE l.created_at < %(until)s GROUP BY 2
"""


def panel(lens: Lens) -> Panel:
    steps = lens.period.steps
    made = {(kind, step): number for kind, step, number in aggregates.rows_of(_MADE, lens)}
    pages, links = (list(accumulate(made.get((kind, n), 0) for n in range(len(steps) + 1)))[1:] for kind in (0, 1))
    rows = [[words(step.label), *map(count, both)] for step, *both in zip(steps, pages, links, strict=True)]
    return Panel(
        "links",
        "Growth of the link graph",
        [lens.period.unit, "Pages", "Links"],
        rows if made else [],
        Chart("lines", {1: "level-2", 2: "accent"}),
        note="The wiki's pages and links that are still there, by when they were made.",
        when_empty="No pages yet. Write one in the wiki, and link it to another with [[its title]].",
        shows_table=False,
        links={"Your graph": reverse("wiki-graph")},
    )
