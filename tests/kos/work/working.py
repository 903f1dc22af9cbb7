"""Plans, threads and shares, as a client reads and makes them."""


def items(api, day="today"):
    return api.get(f"/v1/plans/{day}").json()["items"]


def planned(api, day="today"):
    return [item["text"] for item in items(api, day)]


def timed(api, day="today"):
    return [(item["text"], item["time"]) for item in items(api, day)]


def plan(api, *texts, date=None):
    return api.ok("/v1/plans", {"date": date, "items": texts})["items"]


def start(api, title, **fields):
    return api.ok("/v1/threads", {"title": title, **fields})


def titles(api, **filters):
    return [thread["title"] for thread in api.get("/v1/threads", **filters).json()["results"]]


def context(api):
    return api.get("/v1/kos/context").json()


def share(owner, workspace, guest, access="read"):
    return owner.ok(f"/v1/workspaces/{workspace}/shares", {"user": guest.user.username, "access": access})


def revoke(api, workspace, guest):
    return api.send("DELETE", f"/v1/workspaces/{workspace}/shares/{guest.user.username}")
