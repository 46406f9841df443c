"""A cheap stand-in for the work on one photo. The photo's text says how it behaves."""

import errno
import json
import os
import sys
import time
from pathlib import Path

import cv2

from sceneshape.batch.jobs import Job
from sceneshape.batch.run import Run, run_job
from sceneshape.cli.console import Console
from sceneshape.core.errors import InputError
from sceneshape.exports import write_files

ERRORS = {
    "bad": InputError("not an image"),
    "full": OSError(errno.ENOSPC, "No space left on device"),
    "bug": ZeroDivisionError("by\nzero"),
}


def work(task, folder):
    text = task.photo.read_text()
    arguments = {name: str(value) for name, value in task.arguments.items()}
    main = "scene.json" if task.job.command == "reconstruct" else "shape.json"
    write_files({main: json.dumps([text, arguments]).encode()}, folder)
    if text in ERRORS:
        raise ERRORS[text]
    marker = task.photo.with_name(f".{task.photo.name}.pid")
    if text == "crash" or (text in ("crash once", "hang once") and not marker.exists()):
        write_files({marker.name: str(os.getpid()).encode()}, marker.parent)
        time.sleep(600 if text == "hang once" else 0)
        os._exit(9)
    if text == "threads":
        names = ("SCENESHAPE_THREADS", "OPENBLAS_NUM_THREADS")
        return {"": [*(os.environ[name] for name in names), str(cv2.getNumThreads())]}
    if text == "pid":
        return {"": [str(os.getpid())]}
    extras = ["scene-photo.jpg", *(f"{name}/data" for name in task.record.outputs)]
    write_files(dict.fromkeys(extras if main == "scene.json" else [], text.encode()), folder)
    return {"": []}


def run(inputs, out, command="reconstruct", outputs=(), arguments=(), **settings):
    """The run's items by label."""
    with Console() as console:
        job = Job(command, work, dict(arguments), outputs)
        items = run_job(job, Run(inputs, out, **settings), console).items
    return {item.photo.label: item for item in items}


if __name__ == "__main__":
    from fake_work import run

    try:
        run([Path(sys.argv[1])], Path(sys.argv[2]), jobs=2)
    except KeyboardInterrupt:
        sys.exit(130)
