"""The index page of a run, or of the editor."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from sceneshape.app.document import document
from sceneshape.app.wording import counted
from sceneshape.estimation.caveats import NO_BUILDING, NO_STREET

VERDICTS = ("usable", "partly seen", "doubtful")


@dataclass(frozen=True)
class Entry:
    """One photo. Paths are relative to the index, with forward slashes."""

    name: str
    status: str  # "done", "failed", or any other word
    cause: str = ""  # of the failure, or the warnings
    page: str | None = None
    thumbnail: str | None = None
    doubtful: int = 0  # how many of its buildings are
    verdicts: Sequence[str] = ()  # see `verdicts_of`; older results have none


def render_index(entries: Iterable[Entry], editor: bool = False) -> str:
    """A page that searches, filters and pages the entries, and loads only the thumbnails shown.

    That of the `editor` takes dropped photos.
    """
    scripts = ["index", *["drop"] * editor]
    return document("index", "Photos", {"rows": [*map(_row, entries)], "root": ""}, scripts, editor)


def _row(entry: Entry) -> list[object]:
    """A photo's status is that of its main building. The others are counted."""
    status, cause, counts = entry.status, entry.cause, dict[str, int]()
    if status != "failed" and entry.verdicts:
        status, counts = entry.verdicts[0], Counter(entry.verdicts[1:])
    elif status != "failed" and entry.doubtful:
        status, cause = "doubtful", f"{counted(entry.doubtful, 'doubtful building')}. {cause}"
    elif status == "done" and (NO_BUILDING in cause or NO_STREET in cause):
        status = "no building"
    others = ", ".join(f"{counts[word]} {word}" for word in VERDICTS if word in counts)
    return [entry.name, status, cause.strip(), _link(entry.page), _link(entry.thumbnail), others]


def _link(path: str | None) -> str | None:
    return quote(os.fsencode(path)) if path else None
