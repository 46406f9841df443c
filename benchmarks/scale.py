"""Many photos: memory and rate over a long run, one worker against two, and planning.

python -m benchmarks.scale [--photos FOLDER] [--parts steady workers planning]
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from benchmarks.timing import COMMAND, heading, measure, parser, row, run_parts, start, write_photos
from sceneshape.batch.finding import find_photos
from sceneshape.batch.jobs import Job
from sceneshape.batch.plan import Plan
from sceneshape.batch.works import reconstruct_photo

DISTINCT = 20  # photos, which a run repeats, so that each stretch of it has the same work
STRETCHES = 5
SAMPLE_SECONDS = 0.5
FILES_PER_FOLDER = 1000
RESULT_FILES = ("scene.json", "scene-photo.jpg", "report.html", "thumbnail.jpg")


def write_survey(folder: Path, source: Path | None, count: int) -> Path:
    distinct = write_photos(folder / "distinct", source, min(DISTINCT, count))
    (folder / "photos").mkdir()
    for number in range(count):
        (folder / f"photos/{number:06d}.jpg").hardlink_to(distinct[number % len(distinct)])
    return folder / "photos"


def finishing_times(out: Path) -> np.ndarray:
    return np.sort([path.stat().st_mtime for path in out.glob("*/scene.json")])


def steady(settings, folder: Path) -> None:
    photos, out = write_survey(folder, settings.photos, settings.count), folder / "out"
    argv = [*COMMAND, "reconstruct", photos, "-o", out, "--jobs", "2"]
    samples = []
    with start(argv, 2, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with suppress(psutil.Error):
                main = psutil.Process(run.pid)
                used = sum(process.memory_info().rss for process in [main, *main.children()])
                samples.append((time.time(), used / 1e9))
            time.sleep(SAMPLE_SECONDS)
    if run.returncode:
        sys.exit("some photos failed")
    when, gigabytes = np.transpose(samples)
    heading("Photos", "Photos a second, two workers", "Peak GB, all processes")
    done = 0
    for times in np.array_split(finishing_times(out), STRETCHES):
        during = (when >= times[0] - SAMPLE_SECONDS) & (when <= times[-1])
        peak = gigabytes[during].max(initial=0)
        row(f"{done + 1} to {done + len(times)}", (len(times) - 1) / np.ptp(times), peak)
        done += len(times)


def workers(settings, folder: Path) -> None:
    count = settings.pair_count
    photos, first = write_survey(folder, settings.photos, count), None
    heading("Workers, a core each", "Photos a second", "Times one's", "Core-hours a million photos")
    for jobs in (1, 2):
        out = folder / f"out-{jobs}"
        cost = measure([*COMMAND, "reconstruct", photos, "-o", out, "--jobs", str(jobs)], jobs)
        rate = count / cost.seconds  # from the command's start to its exit
        first = first or rate
        row(jobs, rate, rate / first, round(1e6 * jobs / rate / 3600))


def planning(settings, folder: Path) -> None:
    photos, out = folder / "photos", folder / "out"
    for number in range(settings.files):
        path = photos / f"{number // FILES_PER_FOLDER:03d}/{number:06d}.jpg"
        if number % FILES_PER_FOLDER == 0:
            path.parent.mkdir(parents=True)
        path.touch()
    heading("Job", "Files", "Seconds", "CPU seconds", "GB")
    began = time.perf_counter(), time.process_time()
    job = Job("reconstruct", reconstruct_photo, outputs=("report",))
    plan = Plan(job, find_photos([photos]), out, {})
    spent = time.perf_counter() - began[0], time.process_time() - began[1]
    row("find and plan", settings.files, *spent, "")
    for item in plan.items:  # as if they were all done
        (out / item.folder).mkdir(parents=True)
        for name in RESULT_FILES:
            os.link(item.photo.absolute, f"{out}/{item.folder}/{name}")
        files = {name: ["0-00000000"] for name in RESULT_FILES}
        record = replace(item.record, views={"": []}, files=files)
        record.write(out / item.folder, job.command)
    cost = measure([*COMMAND, job.command, photos, "-o", out, "--outputs", "report"], 1)
    name = "the command, all finished: resume, table and index"
    row(name, settings.files, cost.seconds, cost.cpu_seconds, cost.gigabytes)


PARTS = {"steady": steady, "workers": workers, "planning": planning}


def main() -> None:
    arguments = parser(__doc__, PARTS)
    arguments.add_argument("--count", type=int, default=1000, help="photos of the steady run")
    arguments.add_argument("--pair-count", type=int, default=60, help="photos for each of workers")
    arguments.add_argument("--files", type=int, default=100_000, help="files to plan")
    run_parts(arguments.parse_args(), PARTS)


if __name__ == "__main__":
    main()
