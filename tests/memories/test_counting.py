from datetime import UTC, datetime
from itertools import product

import pytest

from accounts.access import scope_of
from memories import counts
from memories.selectors import Filters, find_memories
from memories.services import Draft, add_memories

TOPICS = ["tea", "green tea", "tea or coffee", "drinks", "cocoa"]
TYPES = [None, "note", "message", "page"]
PERIODS = [{}, {"date_from": datetime(2024, 1, 3, tzinfo=UTC)}, {"date_to": datetime(2024, 1, 4, tzinfo=UTC)}]


@pytest.mark.parametrize("few", [1, 400])
def test_the_indexes_give_what_reading_every_match_gives(ada, bob, monkeypatch, few):
    monkeypatch.setattr(counts, "FEW", few)
    texts = ["Green tea.", "Black tea, " + "and more tea. " * 100, "Coffee.", "Tea and coffee.", "Rain.", "Snow."] * 2
    said = [
        {"role": "user", "content": f"{text} {n}", "timestamp": f"2024-01-{n + 1:02}T00:00:00Z"}
        for n, text in enumerate(texts)
    ]
    ada.ok("/v1/conversations", {"messages": said})
    ada.save("Tea at five.", workspace="home", metadata={"tags": ["drinks", "tea"]}, timestamp="2024-01-02T12:00:00Z")
    ada.save("Juice.", metadata={"tags": ["drinks"]})
    add_memories(user=ada.user, drafts=[Draft("All about green tea.", type=kind) for kind in ("page", "summary")])
    bob.save("Green tea.")
    scope, totals = scope_of(ada.user), set()
    for topic, kind, period in product(TOPICS, TYPES, PERIODS):
        filters = Filters(type=kind, topic=topic, **period)
        expected = list(find_memories(scope, filters))
        assert counts.count_on_topic(scope, filters, 3) == (len(expected), expected[:3]), filters
        totals.add(len(expected))
    assert {0, 1, 7, 9} <= totals
