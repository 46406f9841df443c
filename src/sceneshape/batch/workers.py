"""Worker processes on this machine. One that dies costs at most the photo that it held."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import wait
from typing import Any

from sceneshape.batch.jobs import Outcome, Task, perform
from sceneshape.batch.threads import collect_rarely, limit_blas, limit_threads
from sceneshape.core.decoding import picture_size
from sceneshape.perception.runtime import available_cores

WORKER_BYTES, BYTES_PER_PIXEL = 5e8, 30  # a worker's peak of memory
SAMPLED_PHOTOS = 30
MOST_ON_WINDOWS = 61  # it waits on at most 63 handles
ATTEMPTS = 2  # a worker may be killed for another's fault, such as the memory that it took
CRASHED = "its worker process crashed or was killed, perhaps for lack of memory"


def helpful_workers(photos: Sequence[str]) -> int:
    """One for each core, as far as the free memory goes for photos like these."""
    import psutil

    sample = photos[:: max(len(photos) // SAMPLED_PHOTOS, 1)]
    needed = WORKER_BYTES + BYTES_PER_PIXEL * max(w * h for w, h in map(picture_size, sample))
    return max(min(available_cores(), int(psutil.virtual_memory().available / needed)), 1)


def run_here(tasks: Iterable[Task]) -> Generator[tuple[Task, Outcome]]:
    """Do the tasks in this process."""
    limit_threads(available_cores())
    for task in tasks:
        yield task, perform(task)


def run_in_workers(tasks: Iterable[Task], count: int) -> Generator[tuple[Task, Outcome]]:
    """Do the tasks in `count` processes, which share the cores and end with the generator.

    A pool of `concurrent.futures` would break as a whole when one of its processes dies.
    """
    limit_blas()
    count = min(count, MOST_ON_WINDOWS) if sys.platform == "win32" else count
    threads = max(available_cores() // count, 1)
    waiting = iter(tasks)
    busy: dict[Any, _Worker] = {}

    def assign(worker: _Worker | None, task: Task | None, attempt: int = 1) -> None:
        if task:
            worker = worker or _Worker(threads)
            busy[worker.pipe] = worker
            worker.take(task, attempt)
        elif worker:
            worker.stop()

    try:
        for _ in range(count):
            assign(None, next(waiting, None))
        while busy:
            worker = busy.pop(wait(list(busy))[0])
            task, outcome = worker.task, worker.outcome()
            if outcome is None and worker.attempt < ATTEMPTS:
                assign(None, task, worker.attempt + 1)
            else:
                assign(worker if outcome else None, next(waiting, None))
                yield task, outcome or Outcome("failed", CRASHED)
    finally:
        for worker in busy.values():
            worker.stop()


class _Worker:
    def __init__(self, threads: int) -> None:
        context = multiprocessing.get_context("spawn")  # as on Windows and macOS
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, threads), daemon=True)
        with ExitStack() as restore:
            # Ctrl-C reaches every process of a terminal, so the child starts out ignoring it.
            if threading.current_thread() is threading.main_thread():  # no other may set handlers
                handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
                restore.callback(signal.signal, signal.SIGINT, handler)
            self.process.start()
        theirs.close()

    def take(self, task: Task, attempt: int) -> None:
        self.task, self.attempt = task, attempt
        with suppress(OSError):  # its death shows in `outcome`
            self.pipe.send(task)

    def outcome(self) -> Outcome | None:
        """None if the process has died."""
        try:
            outcome: Outcome = self.pipe.recv()
        except (EOFError, OSError):
            self.stop()
            return None
        return outcome

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(pipe: Any, threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    limit_threads(threads)
    collect_rarely()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(perform(pipe.recv()))
            gc.collect()  # a cycle may hold the photo
            if not gc.get_freeze_count():
                gc.freeze()  # the modules, which later collections can skip


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
