import importlib
import os
import time
from pathlib import Path

import pytest

from sceneshape.batch import run, workers


class Survey:
    """A folder of fake photos, and runs over it."""

    def __init__(self, folder):
        self.photos, self.out = folder / "photos", folder / "out"

    def add(self, *names, text=None):
        for name in names:
            (self.photos / name).parent.mkdir(parents=True, exist_ok=True)
            (self.photos / name).write_text(name if text is None else text, encoding="utf-8")

    def run(self, *names, **settings):
        inputs = [self.photos / name for name in names] or [self.photos]
        return importlib.import_module("fake_work").run(inputs, self.out, **settings)

    def statuses(self, *names, **settings):
        return {label: item.outcome.status for label, item in self.run(*names, **settings).items()}

    def folders(self, *names, **settings):
        return {label: item.folder for label, item in self.run(*names, **settings).items()}

    def results(self):
        """All that is in the photos' folders, records apart."""
        files = (path for path in self.out.glob("*/**/[!.]*") if path.is_file())
        return {path.relative_to(self.out).as_posix(): path.read_bytes() for path in files}

    def holder(self, name):
        """The id of the process that hangs on a photo, once one does."""
        marker = self.photos / f".{name}.pid"
        self.wait(marker.exists)
        return int(marker.read_text())

    @staticmethod
    def wait(condition):
        for _ in range(1200):
            if condition():
                return
            time.sleep(0.05)
        pytest.fail(f"{condition} never came true")


@pytest.fixture
def survey(tmp_path, monkeypatch):
    here = str(Path(__file__).parent)
    monkeypatch.syspath_prepend(here)
    monkeypatch.setenv("PYTHONPATH", here, prepend=os.pathsep)
    return Survey(tmp_path)


@pytest.fixture
def no_workers(monkeypatch):
    monkeypatch.setattr(run, "run_in_workers", lambda tasks, count: workers.run_here(tasks))
