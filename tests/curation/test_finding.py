"""Search, filters, and what a memory's page shows."""

from datetime import timedelta

import pytest
from django.utils import timezone

from curation.selectors import Tier
from memories.models import Memory
from memories.services import Draft, add_memories
from tests.chat.talking import commits, say
from tests.curation.curating import act, address, chat_of, found, row


def ago(days):
    return (timezone.now() - timedelta(days=days)).isoformat()


def test_search_by_meaning_needs_no_shared_word_and_puts_the_best_first(staff, client):
    staff.save_all(["The dentist filled a cavity in my molar.", "Tomatoes need full sun.", "The train leaves at six."])
    assert found(client, q="tooth treatment")[0] == "The dentist filled a cavity in my molar."
    assert found(client, q="tooth treatment", by="words") == []


def test_filters_narrow_the_list_and_the_search(ada, bob, admin_client):
    ada.save("Old tea.", timestamp="2020-03-01T23:30:00Z")
    steps = ada.save("Tea steps.", type="procedure", workspace="kitchen")
    bob.save("Bob's tea.")
    for search in ({}, {"q": "tea"}):
        assert found(admin_client, owner=bob.user.pk, **search) == ["Bob's tea."]
        assert found(admin_client, workspace=row(steps).workspace_id, **search) == ["Tea steps."]
        assert found(admin_client, type="procedure", **search) == ["Tea steps."]
        assert found(admin_client, date_from="2020-03-01", date_to="2020-03-01", **search) == ["Old tea."]


def test_each_memory_is_in_exactly_one_tier(staff, client):
    saved = {name: staff.save(name, timestamp=ago(days)) for name, days in (("hot", 0), ("warm", 5), ("cold", 40))}
    staff.save("anchor", anchor=True)
    add_memories(user=staff.user, drafts=[Draft("summary", type="summary"), Draft("transcript"), Draft("superseded")])
    Memory.objects.filter(content="transcript").update(indexed=False)
    Memory.objects.filter(content="superseded").update(superseded_by=row(saved["hot"]), anchor=True)
    for tier in Tier.values:
        [shown] = client.get(address(Memory, "changelist"), {"tier": tier}).context["cl"].result_list
        assert (shown.content, shown.tier) == (tier, tier)


@pytest.mark.parametrize(
    "query", [{"date_from": "soon"}, {"date_to": "0001-01-01"}, {"tier": "tepid"}, {"owner": "999999"}, {"q": "a\0"}]
)
def test_a_bad_filter_says_so_and_selects_nothing(staff, client, query):
    staff.save("Tea.")
    listing = client.get(address(Memory, "changelist"), query).context["cl"]
    assert listing.problem and not listing.result_list


def test_an_unknown_filter_is_not_ignored(staff, client):
    assert client.get(address(Memory, "changelist"), {"colour": "red"}).status_code == 302


def test_a_memorys_page_shows_its_neighbours_sources_and_versions(staff, client):
    first, second, near = staff.save_all(["Plan A for the shed.", "Plan B for the shed.", "The shed roof leaks."])
    act(client, "supersede", [first, second], post="yes", current=row(second).pk)
    [message] = chat_of(staff, "Plan B it is.")["messages"]
    row(second).sources.add(row(message))
    shown = client.get(address(row(second), "change")).context["connections"]
    assert row(near) in [hit.memory for hit in shown.neighbours]
    assert (shown.versions, shown.sources) == ([row(first), row(second)], [row(message)])


@commits
def test_a_memorys_page_shows_the_answers_that_used_it(staff, client, model):
    note = staff.save("The spare key is with Nadia.")
    reply = say(staff, "Who has the spare key?")
    staff.search("spare key")
    shown = client.get(address(row(note), "change")).context["connections"]
    assert [turn.reply.public_id for turn in shown.turns] == [reply["message_id"]]
    assert [trace.query for trace in shown.traces] == ["spare key"]
