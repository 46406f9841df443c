"""Workers of a Dask cluster, which read and write the same folders as this machine."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError
from itertools import islice
from typing import Any

from sceneshape.batch.jobs import DEBUG_VARIABLE, Outcome, Task, perform
from sceneshape.batch.keys import package_key
from sceneshape.batch.threads import limit_threads
from sceneshape.batch.workers import CRASHED
from sceneshape.core.errors import InputError, SceneshapeError
from sceneshape.perception.backbone import FOLDER_VARIABLE

CONNECT_SECONDS = 10
TASKS_PER_THREAD = 2  # one at work, and one that waits beside it

_first_task = threading.Lock()
_models_loaded: set[str] = set()  # by command


def run_on_cluster(
    tasks: Iterable[Task], address: str, note: Callable[[str], None]
) -> Generator[tuple[Task, Outcome]]:
    """Do the tasks on a cluster, with only a few for each of its threads in flight."""
    try:
        import distributed
    except ModuleNotFoundError as error:
        raise InputError("a cluster needs Dask: install sceneshape's cluster extra") from error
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
        waiting = iter(tasks)
        flying: dict[Any, Task] = {}
        finished = dask.as_completed(loop=client.loop)
        setting = package_key(), os.environ.get(FOLDER_VARIABLE)
        try:
            while True:
                room = TASKS_PER_THREAD * max(sum(client.nthreads().values()), 1) - len(flying)
                for task in islice(waiting, max(room, 0)):
                    future = client.submit(_perform, task, *setting, pure=False)
                    flying[future] = task
                    finished.add(future)
                if not flying:
                    return
                for future in finished.next_batch():
                    yield flying.pop(future), _outcome(future, dask.KilledWorker)
        except (OSError, RuntimeError, CancelledError) as error:
            raise SceneshapeError(
                f"lost the Dask scheduler at {address}: run the same command again to go on"
            ) from error


def _outcome(future: Any, killed: type[Exception]) -> Outcome:
    if isinstance(error := future.exception(), killed):
        return Outcome("failed", CRASHED)
    outcome: Outcome = (
        Outcome("failed", f"its worker failed: {error}") if error else future.result()
    )
    return outcome


def _perform(task: Task, package: str, backbone: str | None) -> Outcome:
    if package != package_key():
        return Outcome("failed", "its worker has another version of sceneshape")
    if not task.workspace.is_dir():
        return Outcome(
            "failed", f"its worker cannot see {task.workspace.parent}: it must be shared"
        )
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
