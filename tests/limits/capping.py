"""A cap on the memory and the processor time of an instance, its database included."""

import threading
from contextlib import contextmanager, suppress

import psutil


def _seconds(process):
    return sum(process.cpu_times()[:2])


@contextmanager
def capped(instance, seconds, megabytes=1000):
    """`seconds` are the processor's, in all; `megabytes` are of one process. One that passes either is killed."""

    def processes():
        return {*instance.children(), *instance.database_processes()}

    def look():
        for process in processes():
            with suppress(psutil.Error):
                used[process] = _seconds(process) - before.get(process, 0)
                sizes.append(process.memory_info().rss // 2**20)
                if sizes[-1] > megabytes or used[process] > seconds:
                    process.kill()

    def watch():
        while not ended.wait(0.25):
            look()

    before, used, sizes, ended = {}, {}, [], threading.Event()
    for process in processes():
        with suppress(psutil.Error):
            before[process] = _seconds(process)
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
        look()
        print(f"{sum(used.values()):.1f} s, {max(sizes)} MB")
        assert sum(used.values()) <= seconds and max(sizes) <= megabytes
