"""The index page of a run."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import quote

from sceneshape.app.document import document


@dataclass(frozen=True)
class Entry:
    """One photo of a run. Paths are relative to the index, with forward slashes."""

    name: str
    status: str  # "done", "failed", or any other word
    cause: str = ""  # of the failure, or the warnings
    page: str | None = None
    thumbnail: str | None = None


def render_index(entries: Iterable[Entry]) -> str:
    """A page that searches, filters and pages the entries, and loads only the thumbnails shown."""
    rows = [[e.name, e.status, e.cause, _link(e.page), _link(e.thumbnail)] for e in entries]
    return document("index", "Photos", rows, ["index"])


def _link(path: str | None) -> str | None:
    return quote(os.fsencode(path)) if path else None
