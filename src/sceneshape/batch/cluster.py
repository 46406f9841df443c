"""Workers of a Dask cluster, which read and write the same folders as this machine."""

from __future__ import annotations

import logging
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any

from sceneshape.batch.jobs import DEBUG_VARIABLE, Outcome, Task, perform
from sceneshape.batch.keys import package_key
from sceneshape.batch.threads import limit_threads
from sceneshape.batch.workers import CRASHED
from sceneshape.core.errors import SceneshapeError
from sceneshape.perception.backbone import FOLDER_VARIABLE

CONNECT_SECONDS = 10
TASKS_PER_THREAD = 2  # one at work, and one that waits beside it
ATTEMPTS = 3  # a task is lost with its worker, also while it only waits there
POLL_SECONDS = 1.0  # between looks for workers that have joined or left
OTHER_VERSION = "has another version of sceneshape"

_first_task = threading.Lock()
_models_loaded: set[str] = set()  # by command


def run_on_cluster(
    tasks: Iterable[Task], address: str, note: Callable[[str], None]
) -> Generator[tuple[Task, Outcome]]:
    """Do the tasks on a cluster, with only a few for each of its threads in flight."""
    import distributed

    dask: Any = distributed
    if not os.environ.get(DEBUG_VARIABLE):  # it logs tracebacks of the faults that we report
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SceneshapeError(f"cannot reach a Dask scheduler at {address}") from error
    with client:
        if not client.nthreads():
            note(f"waiting for a worker: start one with `dask worker {address}`")
        try:
            yield from _share_out(iter(tasks), client, dask, note)
        except (OSError, RuntimeError, CancelledError) as error:
            raise SceneshapeError(
                f"lost the Dask scheduler at {address}: run the same command again to go on"
            ) from error


def _share_out(
    waiting: Iterator[Task], client: Any, dask: Any, note: Callable[[str], None]
) -> Generator[tuple[Task, Outcome]]:
    """Each task goes to one worker that is fit for it, and to another if that one leaves."""
    first, backbone = next(waiting), os.environ.get(FOLDER_VARIABLE)
    files = [value for value in first.job.arguments.values() if isinstance(value, Path)]
    shared = [first.workspace, first.photo.parent, *files]
    again, attempts = [first], Counter[int]()
    faults: dict[str, str] = {}  # by address; empty for a worker that is fit
    flying: dict[Any, tuple[Task, str]] = {}
    hopeful, finished = time.monotonic(), threading.Event()
    while True:
        threads = client.nthreads()
        if joined := [worker for worker in threads if worker not in faults]:
            faults |= _examine(client, joined, shared, note)
        if not threads or not all(map(faults.get, threads)):
            hopeful = time.monotonic()
        elif time.monotonic() > hopeful + CONNECT_SECONDS:
            raise SceneshapeError(f"no worker can do the photos: one {faults[next(iter(threads))]}")
        for future, (task, worker) in list(flying.items()):
            if future.done() or worker not in threads:
                del flying[future]
                attempts[task.number] += not (outcome := _outcome(future, dask.KilledWorker))
                if outcome or attempts[task.number] == ATTEMPTS:
                    yield task, outcome or Outcome("failed", CRASHED)
                else:
                    again.append(task)
        load = Counter(worker for _, worker in flying.values())
        fit = [w for w, count in threads.items() if not faults[w] for _ in range(count)]
        for worker in fit * TASKS_PER_THREAD:
            if load[worker] < TASKS_PER_THREAD * threads[worker]:
                if not (job := again.pop() if again else next(waiting, None)):
                    break
                future = client.submit(_perform, job, backbone, workers=[worker], pure=False)
                future.add_done_callback(lambda _: finished.set())
                flying[future] = job, worker
                load[worker] += 1
        if fit and not flying:
            return
        finished.wait(POLL_SECONDS)
        finished.clear()


def _examine(
    client: Any, workers: list[str], shared: list[Path], note: Callable[[str], None]
) -> dict[str, str]:
    """Why each worker is unfit, or nothing. One without this very code raises an error."""
    answers = client.run(_fault, package_key(), shared, workers=workers, on_error="return")
    faults = {w: a if isinstance(a := answers.get(w), str) else OTHER_VERSION for w in workers}
    for worker in filter(faults.get, workers):
        name = client.sync(client.scheduler.identity)["workers"].get(worker, {}).get("name", worker)
        note(f"the worker {name} is set aside: it {faults[worker]}")
    return faults


def _fault(package: str, shared: list[Path]) -> str:
    if package != package_key():
        return OTHER_VERSION
    return next(
        (f"cannot see {path}, which must be shared" for path in shared if not path.exists()), ""
    )


def _outcome(future: Any, killed: type[Exception]) -> Outcome | None:
    """None if the task was lost with its worker."""
    if future.status == "error" and not isinstance(error := future.exception(), killed):
        return Outcome("failed", f"its worker failed: {error}")
    if future.status == "finished":
        with suppress(TimeoutError):  # its worker has died since, and no other may do it again
            outcome: Outcome = future.result(CONNECT_SECONDS)
            return outcome
    future.cancel()
    return None


def _perform(task: Task, backbone: str | None) -> Outcome:
    with _first_task:  # or each of a worker's threads would load the models for itself
        if task.job.command not in _models_loaded:
            limit_threads(1)
            if backbone:
                os.environ.setdefault(FOLDER_VARIABLE, backbone)
            outcome = perform(task)
            if outcome.status == "done":
                _models_loaded.add(task.job.command)
            return outcome
    return perform(task)
