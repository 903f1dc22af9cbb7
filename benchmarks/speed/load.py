"""The part `load`: while user A does something heavy, user B keeps chatting."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count, islice
from statistics import median

from benchmarks.speed import pages
from benchmarks.speed.client import Client, Reply
from benchmarks.speed.figures import Figures, Over, Run, divided
from benchmarks.speed.instance import OTHER, USER, Instance, at_once

_PATIENCE = 5  # seconds; a turn of B's that takes longer ends the scenario
_AFTERWARDS = 3  # seconds for which B chats after A was answered, since work may go on in the background
_PAUSE = 0.05  # between B's turns
_IDLE_TURNS = 30

Actions = list[Callable[[], object]]  # all start at once


@dataclass(frozen=True)
class _User:
    run: Run
    instance: Instance
    name: str = USER
    timeout: float = 300
    replies: list[Reply] = field(default_factory=list)

    @property
    def client(self) -> Client:
        """A new connection each time."""
        return self.instance.client(self.name, self.timeout, self.replies)

    def text(self, characters: int) -> str:
        return self.run.workload.text(self.run.scaled(characters))


def _rename(a: _User) -> Actions:
    def say(message: str) -> None:
        time.sleep(0.5)
        a.client.say(message, workspace=pages.WORKSPACE)

    rename = partial(a.client.send, "PATCH", pages.hub(a.instance), {"title": "Centre"})
    return [rename, *(partial(say, message) for message in a.run.workload.chat(2))]


def _history(a: _User) -> Actions:
    earlier = [each for chat in a.run.workload.conversations(2 * a.run.scaled(2000)) for each in chat["messages"]]
    messages = [{"role": each["role"], "content": each["content"]} for each in earlier]
    body = {"model": "recollect", "messages": [*messages, {"role": "user", "content": "Write a haiku about rain."}]}
    return [partial(a.client.send, "POST", "/v1/chat/completions", body)]


def _pastes(a: _User) -> Actions:
    return [partial(a.client.say, f"Tidy up this text:\n\n{a.text(250_000)}") for _ in range(2)]


def _searches(a: _User) -> Actions:
    return [partial(a.client.search_over_mcp, query) for query in a.run.workload.questions(a.run.scaled(150))]


def _turns(a: _User) -> Actions:
    return [partial(a.client.say, message) for message in a.run.workload.chat(a.run.scaled(200))]


def _large(a: _User) -> Actions:
    """The note is imported, because a write would wait for all of its vectors."""
    note, paste = a.instance.folder / "note.txt", a.text(500_000)
    note.write_text(f"The serial number of the boiler is 4711. {a.text(990_000)}")

    def ask_and_paste() -> None:
        next((job for job in a.client.follow(a.client.upload(note)) if job["status"] == "embedding"), None)
        a.client.say("What is the serial number of the boiler?")
        a.client.say(f"Tidy up this text:\n\n{paste}")

    return [ask_and_paste]


def _while_writing(a: _User, delete: Callable[[], object]) -> Actions:
    gone, numbers, file = threading.Event(), count(), a.instance.folder / "note.txt"
    file.write_text("The boiler was serviced in March.")
    where = {"workspace": pages.WORKSPACE}
    writes: Actions = [
        lambda: a.client.send("POST", "/v1/memories", {"content": f"Parcel {next(numbers)} has come.", **where}),
        lambda: a.client.send("POST", "/v1/pages", {"title": f"Draft {next(numbers)}", "content": "[[Hub]]", **where}),
        lambda: a.client.say(f"Write a limerick with {next(numbers)} in it.", **where),
        lambda: a.client.upload(file, pages.WORKSPACE),
    ]

    def repeat(write: Callable[[], object]) -> None:
        while not gone.wait(0.2):
            write()

    def delete_and_stop() -> None:
        try:
            delete()
        finally:
            gone.set()

    return [delete_and_stop, *(partial(repeat, write) for write in writes)]


def _delete_workspace(a: _User) -> Actions:
    return _while_writing(a, partial(pages.delete, a.client))


def _delete_account(a: _User) -> Actions:
    token = a.instance.client().send("DELETE", "/v1/account").json()["token"]
    return _while_writing(a, partial(a.client.send, "DELETE", "/v1/account", {"token": token}))


# Those that may leave the instance fit for the next come first, which saves starts.
SCENARIOS: dict[str, Callable[[_User], Actions]] = {
    "searches": _searches,
    "turns": _turns,
    "rename": _rename,
    "history": _history,
    "pastes": _pastes,
    "large": _large,
    "delete-workspace": _delete_workspace,
    "delete-account": _delete_account,
}


def _chat(b: _User, numbers: Iterator[int]) -> Iterator[Reply]:
    """A command, a recall and a turn for the model, in rotation."""
    for number in numbers:
        for message in (
            f"Remember that the code of locker {number} is {number * 7919 % 9000 + 1000}.",
            f"What is the code of locker {number}?",
            f"Write a limerick with {number} in it.",
        ):
            yield b.client.say(message)
            time.sleep(_PAUSE)


def _has_failed(reply: Reply) -> bool:
    """A turn without its search or tool, and a failed MCP call, still have the status 200."""
    return reply.status != 200 or bool(reply.json().get("degraded") or reply.json().get("result", {}).get("isError"))


def _slowest(turns: Sequence[Reply]) -> float:
    return 1000 * max(turn.seconds for turn in turns) if all(turn.status for turn in turns) else Over(1000 * _PATIENCE)


def _idle(b: _User, numbers: Iterator[int]) -> Figures:
    turns = list(islice(_chat(b, numbers), _IDLE_TURNS))
    a, call = b.instance.client(), ("/v1/tools/kb_search", {"arguments": {"query": "locker"}})
    note = a.post("/v1/memories", {"content": "This note is about to be deleted."})
    b.instance.wait_until_quiet(2)
    was_cached = [b.client.post(*call)["cached"] for _ in range(2)][-1]
    a.send("DELETE", f"/v1/memories/{note['id']}").json()
    outlived = ("yes" if b.client.post(*call)["cached"] else "no") if was_cached else None
    return {
        "idle: B's slowest turn, ms": _slowest(turns),
        "idle: B's median turn, ms": 1000 * median(turn.seconds for turn in turns),
        "B's cached result outlives A's deletion": outlived,
    }


def _under(name: str, a: _User, b: _User, numbers: Iterator[int], idle: Figures) -> Figures:
    run, instance, actions = a.run, a.instance, SCENARIOS[name](a)
    failed_before, pool, turns = instance.jobs("failed"), ThreadPoolExecutor(len(actions)), []
    run.model.largest_request, started, ends = 0, time.perf_counter(), []
    doing = [pool.submit(action) for action in actions]
    for each in doing:
        each.add_done_callback(lambda _: ends.append(time.perf_counter() - started))
    pool.shutdown(wait=False)
    for turn in _chat(b, numbers):
        turns.append(turn)
        waited, is_done = time.perf_counter() - started, len(ends) == len(doing)
        if not turn.status or waited > (max(ends) + _AFTERWARDS if is_done else run.cap):
            break
    if name == "searches" and turn.status:
        b.client.search_over_mcp(f"locker {next(numbers)}")
    replies, failed = list(a.replies), instance.jobs("failed") if turn.status else None
    refused, statuses = [each for each in replies if each.status == 429], Counter(each.status for each in replies)
    figures: Figures = {
        "B's slowest turn, ms": _slowest(turns),
        "B's slowest turn / idle slowest": divided(_slowest(turns), idle["idle: B's slowest turn, ms"]),
        "B's slowest turn / idle median": divided(_slowest(turns), idle["idle: B's median turn, ms"]),
        "B's failed turns": sum(map(_has_failed, b.replies)),
        "5xx replies": sum(each.status >= 500 for each in replies + b.replies),
        "failed jobs": None if failed is None else failed - (failed_before or 0),
        "A's time, s": max(ends) if is_done else Over(waited),
        "A's statuses": " ".join(f"{status}×{times}" for status, times in sorted(statuses.items())) or None,
    }
    if errors := [error for each in doing if each.done() and (error := each.exception())]:
        figures["A's error"] = str(errors[0])[:80]
    if refused or name in ("searches", "turns"):
        figures["A's 429s with Retry-After"] = sum(bool(each.retry_after) for each in refused)
        figures["A's slowest 429, ms"] = max((1000 * each.seconds for each in refused), default=None)
        figures["A's degraded replies"] = sum(_has_failed(each) for each in replies if each.status == 200)
    if name == "large":
        figures["A's largest reply, KB"] = max((len(each.content) / 1000 for each in replies), default=None)
        figures["largest request to the model, KB"] = run.model.largest_request / 1000
    if not (is_done and turn.status and not name.startswith("delete") and instance.wait_until_quiet(0.8)):
        instance.kill()
    return {f"{name}: {figure}": value for figure, value in figures.items()}


def measure(run: Run, names: Sequence[str]) -> list[Figures]:
    def start(instance: Instance) -> None:
        """Loads what the first requests would."""
        pages.seed(run, instance)
        instance.start(pages.snapshot(run))
        b = _User(run, instance, OTHER)
        list(islice(_chat(b, count(9000)), 6))
        if "searches" in names and not figures[0]:
            b.client.search_over_mcp("locker")
        instance.settle()

    run.model.resume.set()
    figures: list[Figures] = [{} for _ in run.instances]
    versions = [(replace(run, workload=deepcopy(run.workload)), instance, count(1)) for instance in run.instances]
    for name in (name for name in SCENARIOS if name in names):
        at_once(start, [instance for instance in run.instances if not instance.is_running])
        for own, (own_run, instance, numbers) in zip(figures, versions, strict=True):
            own |= own or _idle(_User(run, instance, OTHER), numbers)
            own |= _under(name, _User(own_run, instance), _User(run, instance, OTHER, _PATIENCE), numbers, own)
    return figures
