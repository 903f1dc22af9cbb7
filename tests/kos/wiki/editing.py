"""The wiki, as a client of the REST API uses it."""

import struct
import zlib

from accounts.models import Share, Workspace
from tests.transfer.importing import imported, zipped


def picture(width, height):
    """A green PNG."""
    rows = (b"\0" + b"\x2e\x8b\x57" * width) * height
    chunks = (b"IHDR" + struct.pack(">II5B", width, height, 8, 2, 0, 0, 0), b"IDAT" + zlib.compress(rows), b"IEND")
    framed = (struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def bring(api, files, **fields):
    return imported(api, zipped(files), "vault.zip", **fields)


def vault_of(api):
    return b"".join(api.get("/v1/pages/export").streaming_content)


def write(api, title, content="", **fields):
    return api.ok("/v1/pages", {"title": title, "content": content, **fields})


def at(page, *parts):
    return "/".join(["/v1/pages", page["id"], *map(str, parts)])


def read(api, page):
    return api.get(at(page)).json()


def edit(api, page, **changes):
    response = api.send("PATCH", at(page), changes)
    assert response.status_code == 200, response.content
    return response.json()


def pages(api, **filters):
    return api.get("/v1/pages", limit=1000, **filters).json()["results"]


def titles(api, **filters):
    return [page["title"] for page in pages(api, **filters)]


def history(api, page):
    """The text of each version, newest first."""
    versions = api.get(at(page, "history")).json()["results"]
    return [api.get(at(page, "history", each["version"])).json()["content"] for each in versions]


def edges(api, **query):
    graph = api.get("/v1/pages/graph", **query).json()
    names = {node["id"]: node["title"] for node in graph["nodes"]}
    return sorted((names[edge["source"]], names[edge["target"]]) for edge in graph["edges"])


def suggested(api, page):
    found = api.get(at(page, "suggestions")).json()["results"]
    return [(each["kind"], each["source"]["title"], each["target"]["title"]) for each in found]


def share(owner, name, guest, *, can_write=False):
    workspace = Workspace.objects.get(owner=owner.user, name=name)
    return Share.objects.create(workspace=workspace, user=guest.user, can_write=can_write)
