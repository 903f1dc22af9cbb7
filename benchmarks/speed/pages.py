"""The part `pages`: importing, renaming and deleting a vault in which every page links to one."""

import random
import zipfile
from pathlib import Path

from benchmarks.speed.client import Client, Reply
from benchmarks.speed.figures import Figures, Over, Run, divided
from benchmarks.speed.instance import EMPTY, Instance, at_once

WORKSPACE = "vault"
_PAGES = 2000
_EDITED_SHARE = 20  # one page in so many is edited by hand; a rename edits them all


def snapshot(run: Run) -> str:
    return f"pages-{run.scaled(_PAGES)}"


def _write_vault(run: Run, path: Path) -> Path:
    count, draw = run.scaled(_PAGES), random.Random(0)
    with zipfile.ZipFile(path, "w") as vault:
        vault.writestr("Hub.md", "Every page links to this one.")
        for number in range(count):
            text = f"{draw.choice(run.workload.sentences)[:200]}\n\nSee [[Hub]] and [[Page {(number + 1) % count}]]."
            vault.writestr(f"Page {number}.md", text)
    return path


def _edit_and_save(run: Run, instance: Instance) -> None:
    client = instance.client()
    for page in client.get(f"/v1/pages?limit={run.scaled(_PAGES // _EDITED_SHARE)}")["results"]:
        client.send("PATCH", f"/v1/pages/{page['id']}", {"content": f"{page['content']}\n\nChecked."}).json()
    instance.save(snapshot(run))


def _import(run: Run, instance: Instance) -> float:
    seconds = instance.client().import_file(_write_vault(run, instance.folder / "vault.zip"), WORKSPACE)
    instance.settle()
    return seconds


def _start(instance: Instance, snapshot: str) -> None:
    instance.start(snapshot)
    instance.settle()


def seed(run: Run, instance: Instance) -> None:
    if not instance.has(snapshot(run)):
        instance.start(EMPTY)
        _import(run, instance)
        _edit_and_save(run, instance)


def hub(instance: Instance) -> str:
    return f"/v1/pages/{instance.client().get('/v1/pages?title=Hub')['results'][0]['id']}"


def delete(client: Client) -> Reply:
    return client.send("DELETE", f"/v1/workspaces/{WORKSPACE}?confirm={WORKSPACE}")


def _seconds(reply: Reply, cap: float) -> float:
    if not reply.status:
        return Over(cap)
    reply.json()
    return reply.seconds


def _rename_and_delete(run: Run, instance: Instance, imported: float) -> Figures:
    """If the renames finish, they leave a snapshot in which every page is edited."""
    cap, count = max(run.cap, imported), run.scaled(_PAGES)
    times, edited = {}, run.scaled(_PAGES // _EDITED_SHARE)
    _start(instance, snapshot(run))
    path = hub(instance)
    for name, title in (("rename", "Centre"), ("rename, once all are edited", "Hub")):
        times[name] = _seconds(instance.client(timeout=cap).send("PATCH", path, {"title": title}), cap)
        if isinstance(times[name], Over):
            break
        times[f"{name}, until idle"] = times[name] + instance.settle()
    else:
        instance.save(snapshot(run))
        edited = count
    _start(instance, snapshot(run))
    times["delete"] = _seconds(delete(instance.client(timeout=cap)), cap)
    instance.kill()
    figures: Figures = {"pages": count, "import, s": imported}
    for name, seconds in times.items():
        figures |= {f"{name}, s": seconds, f"{name} / import": divided(seconds, imported)}
    return figures | {"edited pages among those deleted": edited}


def measure(run: Run) -> list[Figures]:
    at_once(lambda instance: _start(instance, EMPTY), run.instances)
    imports = [_import(run, instance) for instance in run.instances]
    at_once(lambda instance: _edit_and_save(run, instance), run.instances)
    return [_rename_and_delete(run, *each) for each in zip(run.instances, imports, strict=True)]
