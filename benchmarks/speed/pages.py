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
    return instance.client().import_file(_write_vault(run, instance.folder / "vault.zip"), WORKSPACE)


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
    cap, count = max(run.cap, imported), run.scaled(_PAGES)
    client, path = instance.client(timeout=cap), hub(instance)
    times = {"rename": _seconds(client.send("PATCH", path, {"title": "Centre"}), cap)}
    if is_stuck := isinstance(times["rename"], Over):
        instance.start(snapshot(run))
    else:
        times["rename, once all are edited"] = _seconds(client.send("PATCH", path, {"title": "Core"}), cap)
    times["delete"] = _seconds(delete(instance.client(timeout=cap)), cap)
    instance.kill()
    figures: Figures = {"pages": count, "import, s": imported}
    for name, seconds in times.items():
        figures |= {f"{name}, s": seconds, f"{name} / import": divided(seconds, imported)}
    return figures | {"edited pages among those deleted": run.scaled(_PAGES // _EDITED_SHARE) if is_stuck else count}


def measure(run: Run) -> list[Figures]:
    def prepare(instance: Instance) -> None:
        _edit_and_save(run, instance)
        instance.start(snapshot(run))

    at_once(lambda instance: (instance.start(EMPTY), instance.wait_until_quiet(10)), run.instances)
    imports = [_import(run, instance) for instance in run.instances]
    at_once(prepare, run.instances)
    return [_rename_and_delete(run, *each) for each in zip(run.instances, imports, strict=True)]
