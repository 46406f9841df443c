"""Messages and progress, all on standard error."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

    from sceneshape.batch.plan import Item

LOG_SECONDS = 30  # between lines of progress, where there is no terminal to draw a bar on
LISTED = 10  # a run of more photos leaves their results and warnings to its table
MAIN_FILES = {"reconstruct": ("report.html", "scene.json"), "shape": ("shape-overlay.jpg",)}


def say(text: str) -> None:
    """Write one line. File names are users' text, so control characters are spelled out."""
    line = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    print(line, file=sys.stderr, flush=True)


class Console(ExitStack):
    """Shows a run as it goes."""

    note = staticmethod(say)

    def __init__(self) -> None:
        super().__init__()
        self._bar: Progress | None = None
        self._done = self._total = 0
        self._began = self._started = self._logged = time.monotonic()

    def start(self, count: int) -> None:
        self.close()  # any earlier bar
        self._bar, self._done, self._total = None, 0, count
        if count > 1 and sys.stderr.isatty():
            from rich import console, progress

            bar = progress.Progress(
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TextColumn("photos, time left"),
                progress.TimeRemainingColumn(),
                console=console.Console(stderr=True, soft_wrap=True),
                refresh_per_second=2,
                speed_estimate_period=300,
                transient=True,
            )
            bar.add_task("", total=count)
            self._bar = self.enter_context(bar)

    def finished(self, item: Item) -> None:
        if item.outcome and item.outcome.status == "failed":
            say(f"error: {item.photo.path}: {item.outcome.cause}")
        if not self._total:  # it failed in the planning
            return
        self._done += 1
        now = time.monotonic()
        if self._bar:
            self._bar.advance(self._bar.task_ids[0])
        elif self._done == 1:  # what came before, such as the join of all photos, is not repeated
            self._started = now
        elif self._done < self._total and (self._done == 2 or now > self._logged + LOG_SECONDS):
            left = (now - self._started) * (self._total - self._done) / (self._done - 1)
            say(f"{self._done}/{self._total} photos, time left {timedelta(seconds=round(left))}")
            self._logged = now

    def summary(
        self, command: str, items: Sequence[Item], out: Path, tables: Sequence[Path]
    ) -> None:
        from sceneshape.batch.tables import views

        self.close()
        for item in items if len(items) <= LISTED else ():
            found = item.outcome.views if item.outcome else {}
            for label, folder, warnings in views(item.photo.label, item.folder, found):
                files = (out / folder / name for name in MAIN_FILES[command])
                say(f"{label} -> {next(filter(Path.exists, files), out / folder)}")
                for warning in warnings:
                    say(f"  warning: {warning}")
        counts = Counter(item.outcome.status for item in items if item.outcome)
        say(
            f"{counts['done']} done, {counts['skipped']} skipped as up to date,"
            f" {counts['failed']} failed in {time.monotonic() - self._began:.1f} s:"
            f" see {', '.join(map(str, tables))}"
        )
