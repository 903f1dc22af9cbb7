"""Files to import, and the worker's part in importing them."""

import io
import json
import zipfile

from django.core.files.uploadedfile import SimpleUploadedFile

from memories.tasks import catch_up
from transfer import tasks
from transfer.models import Import

MARCH = 1710064800  # 2024-03-10T10:00:00Z


def chat(id, *texts, title="A chat", began=MARCH):
    """A conversation as ChatGPT exports it. The user and the assistant take turns."""
    mapping, parent = {}, None
    for place, text in enumerate(texts):
        message = {
            "id": f"{id}-{place}",
            "author": {"role": ("user", "assistant")[place % 2]},
            "create_time": began + place,
            "content": {"content_type": "text", "parts": [text]},
        }
        mapping[message["id"]] = {"id": message["id"], "message": message, "parent": parent}
        parent = message["id"]
    times = {"create_time": began, "update_time": began + len(texts)}
    return {"conversation_id": id, "title": title, "mapping": mapping, "current_node": parent, **times}


def upload(api, content, name="export.json", **fields):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    return api.client.post("/v1/imports", {"file": SimpleUploadedFile(name, content), **fields})


def status_of(api, job):
    return api.get(f"/v1/imports/{job['id']}").json()


def store():
    for job in Import.objects.filter(is_upload=True):
        tasks.store(job.pk)


def imported(api, content, name="export.json", *, embed=False, **fields):
    response = upload(api, content, name, **fields)
    assert response.status_code == 202, response.content
    store()
    if embed:
        catch_up()
    return status_of(api, response.json())


def added(job):
    return [job[kind] for kind in ("conversations", "messages", "notes")]


def memories(api, **filters):
    return api.get("/v1/memories", limit=1000, **filters).json()["results"]


def texts(api, **filters):
    return sorted(memory["content"] for memory in memories(api, **filters))


def conversations(api):
    return api.get("/v1/conversations").json()["results"]


def forget(api, words):
    for memory in memories(api, q=words):
        assert api.send("DELETE", f"/v1/memories/{memory['id']}").status_code == 204


def exported(api):
    response = api.get("/v1/export")
    assert response.status_code == 200
    return b"".join(response.streaming_content)


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
