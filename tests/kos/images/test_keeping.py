import io

import pytest
from django.test import Client

from accounts.models import Share, Workspace
from curation.account_deletion import delete_account
from inference.images import ImageData
from kos.images.models import Image
from kos.images.services import save_image
from memories.ids import memory_pk
from tests.kos.images.painting import png
from tests.transfer.importing import imported
from transfer.archive.writer import write_archive


def stored(api, shade=0, **fields):
    return save_image(user=api.user, picture=ImageData(png(shade), "png"), **fields)


@pytest.fixture
def asked(ada):
    messages = [{"role": "user", "content": "Draw a fox."}]
    return ada.ok("/v1/conversations", {"workspace": "art", "messages": messages})["messages"][0]["id"]


def test_it_is_served_only_to_those_who_may_read_its_workspace(ada, bob, asked):
    url = stored(ada, question=memory_pk(asked)).url
    served = ada.get(url)
    assert (served["Content-Type"], served["X-Content-Type-Options"]) == ("image/png", "nosniff")
    assert Client().get(url).status_code == 401
    assert bob.get(url).json() == bob.get("/v1/images/img_000000000000").json() == ada.get("/v1/images/%00").json()

    share = Share.objects.create(workspace=Workspace.objects.get(name="art"), user=bob.user)
    again = {"If-None-Match": served["ETag"]}
    assert [each["workspace"] for each in bob.get("/v1/images").json()["results"]] == ["ada/art"]
    assert (bob.client.get(url, headers=again).status_code, bob.send("DELETE", url).status_code) == (304, 403)
    share.delete()
    assert bob.client.get(url, headers=again).status_code == 404


def test_it_goes_with_its_message_its_original_and_its_account(ada, asked):
    first, second = stored(ada, question=memory_pk(asked)), stored(ada)
    for image in (first, second):
        stored(ada, original=image)
    last = stored(ada)
    assert ada.send("DELETE", f"/v1/memories/{asked}").status_code == 204
    assert Image.objects.count() == 3
    assert ada.send("DELETE", second.url).status_code == 204
    assert list(Image.objects.all()) == [last]
    delete_account(actor=ada.user, user=ada.user)
    assert not Image.objects.exists()


def test_an_export_brings_it_back_once_under_the_same_address_unless_it_was_forgotten(ada, bob, asked):
    first = stored(ada, 1, question=memory_pk(asked))
    edit, loose = stored(ada, 2, original=first), stored(ada, 3, workspace="logos")
    write_archive(user=ada.user, file=(archive := io.BytesIO()))
    for _ in range(2):
        imported(bob, archive.getvalue(), "export.zip")
    assert [each["workspace"] for each in bob.get("/v1/images").json()["results"]] == ["logos", "default", "art"]
    assert [bob.get(each.url).content for each in (first, edit, loose)] == [png(1), png(2), png(3)]

    ada.send("DELETE", f"/v1/memories/{asked}")
    imported(ada, archive.getvalue(), "export.zip")
    assert [each["url"] for each in ada.get("/v1/images").json()["results"]] == [loose.url]
