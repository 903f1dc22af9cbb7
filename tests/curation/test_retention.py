import pytest

from accounts.models import Share, Workspace
from curation import tasks
from curation.models import AuditEntry
from memories.models import Conversation
from tests.chat.talking import listed
from tests.curation.curating import address, allow, row

LONG_AGO = "2020-01-01T00:00:00Z"


def test_what_is_too_old_is_forgotten_and_stays_so_unless_it_is_pinned(me, client, dump):
    old = {"title": "Plumtree", "messages": [{"role": "user", "content": "It is plumtree.", "timestamp": LONG_AGO}]}
    [message] = me.ok("/v1/conversations", old)["messages"]
    row(me.save("Pinned.", timestamp=LONG_AGO, anchor=True)).sources.add(row(message))
    me.save("Elsewhere.", timestamp=LONG_AGO, workspace="other")
    page = f"/memory/retention/{row(me.save('New.')).workspace_id}"
    assert "will forget 1 memory" in client.post(page, {"days": 30}).text
    tasks.enforce_retention()
    assert len(listed(me)) == 4

    client.post(page, {"days": 30, "sure": "yes"})
    tasks.enforce_retention()
    assert sorted(listed(me)) == ["Elsewhere.", "New.", "Pinned."]
    assert "plumtre" not in dump() and not Conversation.objects.exists()
    assert AuditEntry.objects.values_list("actor_number", "ids").get(action="expire") == (None, [message["id"]])
    assert me.ok("/v1/conversations", old)["added"] == 0


@pytest.mark.parametrize("days", ["0", "-1", "1.5", "soon", "99999999"])
def test_a_limit_that_is_no_number_of_days_is_refused(me, client, days):
    assert client.post(f"/memory/retention/{row(me.save('Tea.')).workspace_id}", {"days": days}).status_code == 400


def test_only_the_owner_sets_it(ada, staff, client):
    theirs, own = (row(api.save("Tea.")).workspace for api in (ada, staff))
    Share.objects.create(workspace=theirs, user=staff.user, can_write=True)
    allow(staff, "read_others", "change_memory")
    assert client.post(f"/memory/retention/{theirs.pk}", {"days": 1}).status_code == 404
    assert client.post(address(theirs, "change"), {"retention_days": 1}).status_code == 403
    client.post(address(own, "change"), {"retention_days": 7})
    assert list(Workspace.objects.order_by("pk").values_list("retention_days", flat=True)) == [None, 7]
