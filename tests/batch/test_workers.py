import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace
from unittest import mock

import psutil
import pytest
from PIL import Image

from sceneshape.batch import cluster, workers
from sceneshape.batch.plan import Plan
from sceneshape.cli.console import Console
from sceneshape.core.errors import SceneshapeError


def test_one_photo_needs_no_worker(survey):
    survey.add("a.jpg", text="pid")
    assert survey.run(jobs=4)["a.jpg"].outcome.views == {"": [str(os.getpid())]}


def test_a_crash_costs_one_photo_at_most(survey):
    survey.add("a.jpg", "d.jpg", "e.jpg")
    survey.add("b.jpg", text="crash")
    survey.add("c.jpg", text="crash once")
    causes = {label: item.outcome.cause for label, item in survey.run(jobs=2).items()}
    assert causes == dict.fromkeys(causes, "") | {"b.jpg": workers.CRASHED}
    assert [path.name for path in sorted(survey.out.iterdir()) if path.is_dir()] == list("acde")


def test_workers_share_the_cores(survey, monkeypatch):
    for name in ("SCENESHAPE_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(workers, "available_cores", lambda: 7)
    survey.add("a.jpg", "b.jpg", text="threads")
    assert survey.run(jobs=2)["b.jpg"].outcome.views == {"": ["3", "1", "3"]}


def test_large_photos_get_fewer_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "available_cores", lambda: 8)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=6e9))
    for size, count in (((640, 480), 8), ((8000, 6000), 3)):
        Image.new("1", size).save(tmp_path / "a.png")
        assert workers.helpful_workers([str(tmp_path / "a.png"), "missing.jpg"]) == count


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")
@pytest.mark.parametrize("stop", ["kill", "ctrl-c"])
def test_a_stopped_run_leaves_no_worker_and_is_resumed(survey, stop):
    survey.add("a.jpg")
    survey.add("b.jpg", text="hang once")
    command = [sys.executable, "-m", "fake_work", survey.photos, survey.out]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as in a terminal
    ) as run:
        worker = survey.holder("b.jpg")
        survey.wait((survey.out / "a").exists)
        run.kill() if stop == "kill" else os.killpg(run.pid, signal.SIGINT)
        assert b"Traceback" not in run.communicate(timeout=60)[1]
    survey.wait(lambda: has_ended(worker))
    assert not (survey.out / "b").exists()
    assert survey.statuses() == {"a.jpg": "skipped", "b.jpg": "done"}
    assert not list(survey.out.glob("*partial*"))


@pytest.fixture
def scheduler(survey, tmp_path):
    """The address of a scheduler on loopback, with two workers of one thread each."""
    distributed = pytest.importorskip("distributed")
    file = tmp_path / "scheduler.json"
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path]
    with ExitStack() as stack:
        for command in (["scheduler", "--port", "0"], worker, worker):
            argv = [sys.executable, "-m", "dask", *command, *quiet, "--scheduler-file", file]
            process = stack.enter_context(subprocess.Popen(argv, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        survey.wait(file.exists)
        with distributed.Client(scheduler_file=file, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address


def test_a_cluster_that_loses_a_worker_gives_the_local_results(survey, scheduler, monkeypatch):
    survey.add(*(f"{number:02d}.jpg" for number in range(30)))
    survey.add("05.jpg", text="hang once")
    flying = [0]
    tasks, finished = Plan.tasks, Console.finished

    def counted(*arguments):
        for task in tasks(*arguments):
            flying.append(flying[-1] + 1)
            yield task

    monkeypatch.setattr(Plan, "tasks", counted)
    monkeypatch.setattr(Console, "finished", lambda *_: flying.append(flying[-1] - 1))
    with ThreadPoolExecutor() as pool:
        killing = pool.submit(lambda: psutil.Process(survey.holder("05.jpg")).kill())
        assert list(survey.statuses(scheduler=scheduler).values()) == ["done"] * 30
        killing.result()
    assert max(flying) == 2 * cluster.TASKS_PER_THREAD
    monkeypatch.setattr(Console, "finished", finished)
    remote, survey.out = survey.results(), survey.out.with_name("local")
    survey.run(jobs=1)
    assert survey.results() == remote


def test_an_unfit_worker_is_set_aside_by_name(survey, scheduler, monkeypatch, capsys):
    def age(dask_worker):
        import sceneshape.batch.cluster

        sceneshape.batch.cluster.package_key = lambda: "older"
        return dask_worker.name

    survey.add(*(f"{number:02d}.jpg" for number in range(20)))
    with pytest.importorskip("distributed").Client(scheduler, set_as_default=False) as client:
        [name] = client.run(age, workers=[*client.nthreads()][:1]).values()
        assert list(survey.statuses(scheduler=scheduler).values()) == ["done"] * 20
        assert f"worker {name} is set aside: it has another version" in capsys.readouterr().err
        client.run(age)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    with pytest.raises(SceneshapeError, match=r"no worker can .* another version"):
        survey.run(scheduler=scheduler, arguments={"fov": 50.0})


def test_a_worker_must_see_the_shared_folders(tmp_path):
    assert not cluster._fault(cluster.package_key(), [tmp_path])
    assert "cannot see" in cluster._fault(cluster.package_key(), [tmp_path, tmp_path / "photos"])


def test_windows_gets_no_more_workers_than_it_can_wait_for(monkeypatch):
    started = []

    def worker(threads):
        started.append(mock.Mock(pipe=object()))
        return started[-1]

    monkeypatch.setattr(workers, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(workers, "_Worker", worker)
    monkeypatch.setattr(workers, "wait", lambda pipes: pipes)
    assert len(list(workers.run_in_workers(range(1, 201), 128))) == 200
    assert len(started) == 61


def test_a_scheduler_that_is_not_there(survey, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    survey.add("a.jpg")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(SceneshapeError, match="cannot reach"):
            survey.run(scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")


def test_workers_start_from_any_thread(survey):
    survey.add("a.jpg", "b.jpg")
    with ThreadPoolExecutor(1) as thread:
        statuses = thread.submit(survey.statuses, jobs=1).result()
    assert statuses == {"a.jpg": "done", "b.jpg": "done"}


def test_a_run_needs_a_worker(survey):
    survey.add("a.jpg", "b.jpg")
    with pytest.raises(SceneshapeError, match="jobs must be 1 or more"):
        survey.run(jobs=-1)
