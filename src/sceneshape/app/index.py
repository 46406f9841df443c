"""The index page of a run, or of the editor."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import quote

from sceneshape.app.document import document
from sceneshape.app.wording import counted
from sceneshape.estimation.caveats import NO_BUILDING, NO_STREET


@dataclass(frozen=True)
class Entry:
    """One photo. Paths are relative to the index, with forward slashes."""

    name: str
    status: str  # "done", "failed", or any other word
    cause: str = ""  # of the failure, or the warnings
    page: str | None = None
    thumbnail: str | None = None
    doubtful: int = 0  # how many of its buildings are


def render_index(entries: Iterable[Entry], editor: bool = False) -> str:
    """A page that searches, filters and pages the entries, and loads only the thumbnails shown.

    That of the `editor` takes dropped photos.
    """
    scripts = ["index", *["drop"] * editor]
    return document("index", "Photos", {"rows": [*map(_row, entries)], "root": ""}, scripts, editor)


def _row(entry: Entry) -> list[str | None]:
    status, cause = entry.status, entry.cause
    if entry.doubtful and status != "failed":
        status, cause = "doubtful", f"{counted(entry.doubtful, 'doubtful building')}. {cause}"
    elif status == "done" and (NO_BUILDING in cause or NO_STREET in cause):
        status = "no building"
    return [entry.name, status, cause.strip(), _link(entry.page), _link(entry.thumbnail)]


def _link(path: str | None) -> str | None:
    return quote(os.fsencode(path)) if path else None
