import pytest
from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Group, Permission
from django.urls import reverse

from accounts.models import Share, Workspace
from curation.models import AuditEntry
from evaluation.models import Run
from memories.models import Conversation, FittedRanker, IndexSize, Memory, Pair, Posting
from memories.services import Draft, add_memories
from routing.models import Trace
from tests.curation.curating import SCRIPT, address, edit


@pytest.fixture
def filled(ada):
    """One of everything, with markup wherever a user can put text."""
    message = {
        "role": "user",
        "content": SCRIPT,
        "speaker": SCRIPT,
        "external_id": SCRIPT,
        "metadata": {SCRIPT: SCRIPT},
    }
    body = {"title": SCRIPT, "external_id": SCRIPT, "workspace": "<script>alert(1)", "messages": [message]}
    ada.ok("/v1/conversations", body)
    add_memories(user=ada.user, drafts=[Draft(SCRIPT, type="summary", sources=(Memory.objects.get(),))])
    ada.ok("/api/v1/auth/keys", {"name": SCRIPT})
    ada.search(SCRIPT)
    notes = add_memories(user=ada.user, drafts=[Draft(SCRIPT + mark, workspace="<script>alert(1)") for mark in "123"])
    for kind, newer in zip(Pair.Kind, notes[1:], strict=True):
        fields = {"workspace": newer.workspace, "kind": kind, "score": 1, "reason": SCRIPT}
        Pair.objects.update_or_create(older=notes[0], newer=newer, defaults=fields)
    Group.objects.create(name="Curators")
    FittedRanker.objects.create(encoder="other", fitted_on="a set", weights={})
    Run.objects.create(dataset="a set", cross_validated=False, questions=1, metrics={"recall@5": 1}, categories={})


def test_every_page_opens_for_a_superuser_and_markup_stays_text(filled, admin_client):
    pages = [reverse("admin:index")]
    for model in admin.site._registry:
        pages += [address(model, "changelist"), address(model, "changelist") + "?q=alert"]
        pages += [address(row, "change") for row in model.objects.all() if not isinstance(row, Pair)]
    pages += [address(model.objects.first(), "delete") for model in (Memory, Conversation, Trace)]
    pages.append(address(Memory.objects.first().owner, "delete"))
    assert {address(model.objects.first(), "change") for model in (Trace, Run, Workspace)} <= set(pages)
    for page in pages:
        response = admin_client.get(page)
        assert response.status_code == 200, page
        assert "procrastinate" not in response.text.lower(), page
        assert "<script>alert" not in response.text and "<img src=//remote" not in response.text, page
    assert "&lt;script&gt;alert" in admin_client.get(address(Memory, "changelist")).text


def test_a_superuser_can_add_a_user(admin_client, django_user_model):
    page = address(django_user_model, "add")
    assert admin_client.get(page).status_code == 200
    admin_client.post(page, {"username": "cy", "password1": "plum-and-pear", "password2": "plum-and-pear"})
    assert django_user_model.objects.get(username="cy").check_password("plum-and-pear")


def test_a_superuser_can_revoke_a_key(ada, admin_client):
    key = ada.user.keys.get()
    admin_client.post(address(key, "changelist"), {"action": "revoke", "_selected_action": key.pk})
    assert ada.get("/v1/memories").status_code == 401


def test_those_who_are_not_staff_are_kept_out(ada, client):
    client.force_login(ada.user)
    assert client.get(address(Memory, "changelist")).url.startswith(reverse("admin:login"))


def test_staff_see_only_their_own(filled, ada, staff, client):
    theirs = [model.objects.first() for model in (Memory, Conversation, Workspace, Trace)]
    staff.ok("/v1/conversations", {"messages": [{"role": "user", "content": "Tea."}]})
    staff.search("tea")
    for row in theirs:
        (own,) = client.get(address(row, "changelist")).context["cl"].result_list
        assert own == type(row).objects.latest("pk")
        assert client.get(address(own, "change")).status_code == 200
        for page in ("change", "history", "delete"):
            assert client.get(address(row, page)).status_code in (302, 403)
    for row in (ada.user, ada.user.keys.first()):
        assert client.get(address(row, "changelist")).status_code == 403


@pytest.mark.parametrize("by", ["share", "permission"])
def test_staff_who_may_only_read_can_neither_change_nor_delete(ada, staff, client, by):
    ada.save("Green tea.")
    memory = Memory.objects.get()
    if by == "share":
        Share.objects.create(workspace=memory.workspace, user=staff.user)
    else:
        staff.user.user_permissions.add(Permission.objects.get(codename="read_others"))
    assert "Green tea." in client.get(address(memory, "change")).text
    assert edit(client, memory, content="Coffee.").status_code == 403
    assert client.post(address(memory, "delete"), {"post": "yes"}).status_code == 403
    selected = {"action": "delete_selected", "_selected_action": memory.pk, "post": "yes"}
    assert client.post(address(Memory, "changelist"), selected).status_code == 403
    assert Memory.objects.get().content == "Green tea."


def test_memories_are_searched_by_words_or_by_id(staff, client):
    tea, _ = staff.save_all(["Green tea.", "Coffee."])
    for query in ({"q": "tea green", "by": "words"}, {"q": tea["id"]}):
        found = client.get(address(Memory, "changelist"), query).context["cl"].result_list
        assert [memory.public_id for memory in found] == [tea["id"]]


def test_an_edit_is_indexed(staff, client):
    staff.save("Green tea.")
    assert edit(client, Memory.objects.get(), content="Black coffee.").status_code == 302
    found = (staff.get("/v1/memories", q=word).json()["results"] for word in ("tea", "coffee"))
    assert [[bool(each["superseded_by"]) for each in own] for own in found] == [[True], [False]]


def test_an_edit_leaves_the_other_fields_exactly_as_they_were(staff, client):
    memory = staff.save("  boil()\n  pour()\n")
    edit(client, Memory.objects.get(), anchor="on")
    assert staff.get("/v1/memories").json()["results"] == [memory | {"anchor": True}]


@pytest.mark.parametrize(
    "changes", [{"content": " "}, {"metadata": "[1]"}, {"metadata": '{"n": NaN}'}, {"timestamp_0": "9999-12-31"}]
)
def test_an_edit_that_the_api_would_refuse_is_refused(staff, client, changes):
    memory = staff.save("Tea.")
    assert edit(client, Memory.objects.get(), **changes).context["errors"]
    assert staff.get("/v1/memories").json()["results"] == [memory]


def test_edited_metadata_is_cleaned(staff, client):
    staff.save("Tea.")
    edit(client, Memory.objects.get(), metadata=r'{"a": "te\u0000a \ud83d"}')
    assert Memory.objects.get().metadata == {"a": "tea \ufffd"}


@pytest.mark.parametrize("model", [Memory, Conversation])
@pytest.mark.parametrize("from_the_list", [False, True])
def test_deleting_forgets_all_that_was_derived(filled, admin_client, model, from_the_list):
    for note in Memory.objects.filter(type="note"):
        admin_client.post(address(note, "delete"), {"post": "yes"})
    row = model.objects.earliest("pk")
    form = {"action": "delete_selected", "_selected_action": row.pk, "post": "yes"}
    assert admin_client.post(address(row, "changelist" if from_the_list else "delete"), form).status_code == 302
    assert [each.objects.count() for each in (model, Memory, Posting)] == [0, 0, 0]
    assert set(IndexSize.objects.values_list("passages", "terms")) == {(0, 0)}
    assert "alert" not in str([*LogEntry.objects.values(), *AuditEntry.objects.values()])
