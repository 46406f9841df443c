"""The hints file: JSON with a ``format`` and one key for each field of `Hints`."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from sceneshape.core.errors import InputError
from sceneshape.edits import edit_record
from sceneshape.hints import Hints
from sceneshape.inputs.files import folded, parse_json, read_limited, reading

FORMAT = 2  # format 1 has no edits, and is still written where there are none
SUFFIX = ".hints.json"
MOST_MEGABYTES = 2
RECORDS = {"lengths": ("line", "metres"), "add": ("class", "box")}  # the keys of each such hint


def read_hints(path: str | os.PathLike[str]) -> Hints:
    """The hints in a file."""
    with reading(Path(path)):
        return hints_from_json(parse_json(read_limited(Path(path), MOST_MEGABYTES)))


def hints_beside(photo: Path) -> Path | None:
    """The photo's own hints file, if it has one: ``a.jpg.hints.json``, or else ``a.hints.json``."""
    paths = (photo.with_name(name + SUFFIX) for name in (photo.name, photo.stem))
    return next((path for path in paths if path.is_file()), None)


def looks_like_hints(name: str) -> bool:
    """Whether a file may be meant as hints, even as a browser or an editor has renamed it."""
    return "hints" in (name := name.lower()) and name.endswith((".json", ".json.txt"))


def unused_hints(folder: Path, overruled: Collection[str] = ()) -> list[Path]:
    """The files in a folder that look like hints, and that `hints_beside` gives to no photo.

    The `overruled` photos are those that take their hints from elsewhere.
    """
    names = []
    with suppress(OSError):
        names = [name for name in os.listdir(folder) if not name.startswith(".")]  # noqa: PTH208
    files = {name for name in names if looks_like_hints(name)}
    stems = {folded(name.partition(".")[0]) for name in files}
    views = {"", *(view for name in files for view in re.findall(r"\.view-\d+", name))}
    others = set(names) - files - set(overruled) if files else ()
    photos = [folder / name for name in others if folded(name.partition(".")[0]) in stems]
    found = (hints_beside(photo.with_stem(photo.stem + view)) for photo in photos for view in views)
    used = {folded(path.name) for path in found if path}
    return [folder / name for name in sorted(files) if folded(name) not in used]


def hints_from_json(value: Any) -> Hints:
    """The hints in a parsed hints file."""
    if not isinstance(value, dict):
        raise InputError('hints must be an object, such as {"vertical": [[x0, y0, x1, y1]]}')
    given = {key: each for key, each in value.items() if each is not None}
    if (version := given.pop("format", FORMAT)) not in (1, FORMAT):
        raise InputError(f"the hints have format {version!r}; this sceneshape reads 1 and {FORMAT}")
    kinds = [field.name for field in fields(Hints)]
    for key in given:
        if key not in kinds:
            likely = " or ".join(get_close_matches(key.lower(), kinds, 1) or kinds)
            raise InputError(f"{key!r} is no kind of hint; did you mean {likely}?")
    for kind, keys in RECORDS.items():
        records = given.get(kind, [])
        if not isinstance(records, list):
            raise InputError(f"{kind} must be a list of hints, not {records!r:.60}")
        for number, record in enumerate(records, 1):
            if not isinstance(record, dict) or set(record) != set(keys):
                needs = 'must have the keys "{}" and "{}" and no other'.format(*keys)
                raise InputError(f"{kind.removesuffix('s')} hint {number} {needs}: {record!r:.80}")
        given[kind] = [tuple(record[key] for key in keys) for record in records]
    return Hints(**given)


def hints_to_json(hints: Hints) -> dict[str, Any]:
    """What a hints file holds, without the kinds that are empty."""
    lines = ("vertical", "horizontal", "split", "join")
    value = {
        "format": FORMAT if hints.edits else 1,
        "photo_size": list(hints.photo_size or ()),
        **{kind: [[*a, *b] for a, b in getattr(hints, kind)] for kind in lines},
        "lengths": [{"line": [*h.line[0], *h.line[1]], "metres": h.metres} for h in hints.lengths],
        "ignore": [[list(corner) for corner in corners] for corners in hints.ignore],
        "add": [{"class": added.class_name, "box": list(added.box)} for added in hints.add],
        "remove": [list(point) for point in hints.remove],
        "origin": list(hints.origin or ()),
        "edits": [*map(edit_record, hints.edits)],
    }
    return {key: each for key, each in value.items() if each}
