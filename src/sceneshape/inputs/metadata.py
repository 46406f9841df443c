"""A survey's table: a row for each photo, with its position, heading and camera."""

from __future__ import annotations

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from posixpath import splitext
from typing import Any

from sceneshape.core.errors import InputError
from sceneshape.inputs.columns import known_columns, row_values
from sceneshape.inputs.files import OTHER_ENCODING, folded, read_limited, reading

DELIMITERS = ",;\t|"
TITLE_ROWS = 20  # the most that may stand above the headings
MOST_MEGABYTES = 1000
ALSO_COPIED = ("cameratype", "ispano", "geometry", "computedgeometry")  # they may hold other things


@dataclass(frozen=True, slots=True)
class Row:
    line: int = field(compare=False)
    photo: str = field(compare=False)
    values: dict[str, Any]  # by the names in `COLUMNS`
    others: dict[str, str]  # the cells of the other columns, by heading
    fault: str = ""  # why the row cannot be used
    unread: tuple[str, ...] = field(default=(), compare=False)  # headings that mean nothing to us


def read_metadata(path: Path) -> list[Row]:
    """The rows of a CSV file. A bad row carries its fault, so that the others can still be used."""
    with reading(path):
        return list(_rows(*read_table(path, _known_headings)))


def read_table(
    path: Path, known: Callable[[list[str]], int]
) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The headings of a CSV file, and its rows with their line numbers, each at least as long.

    `known` counts the cells of a row that are headings, or is 0 if a needed one is missing. The
    best of the first rows is taken. If none will do, there are no headings and no rows.
    """
    text = _table_text(path)
    try:
        delimiter, skip = max(_possible_headings(text, known), default=(0, "", 0))[1:]
        if not delimiter:
            return [], []
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        headings = [cell.strip() for cell in next(islice(reader, -skip, None))]
        cells = (
            [cell.strip() for cell in row] + [""] * (len(headings) - len(row)) for row in reader
        )
        return headings, [(reader.line_num, row) for row in cells if any(row)]
    except csv.Error as error:
        raise InputError(f"not a valid CSV file: {error}") from error


def _table_text(path: Path) -> str:
    """The text of a CSV file, in whichever encoding a spreadsheet saved it."""
    from ftfy import guess_bytes

    text = guess_bytes(read_limited(path, MOST_MEGABYTES))[0].removeprefix("\N{BOM}")
    if "\0" in text:
        raise InputError(f"not a CSV file, or {OTHER_ENCODING}")
    return text


def _known_headings(row: list[str]) -> int:
    known = known_columns(row)
    return len(known) * ("photo" in known)


def _rows(headings: list[str], rows: list[tuple[int, list[str]]]) -> Iterator[Row]:
    if not headings:
        raise InputError('no heading says which column names the photos: call it "photo"')
    if twice := [heading for heading in headings if heading and headings.count(heading) > 1]:
        raise InputError(f"two columns have the heading {twice[0]!r}")
    known = known_columns(headings)
    firsts = {own[0][0] for own in known.values() if own[0][1] not in ALSO_COPIED}
    others = [i for i, heading in enumerate(headings) if heading and i not in firsts]
    read = {column[0] for name, own in known.items() if name != "photo" for column in own}
    unread = tuple(headings[i] for i in others if i not in read)
    for line, cells in rows:
        values, fault = {}, ""
        try:
            if any(cells[len(headings) :]):
                raise InputError("there are more cells than headings")
            values = row_values(cells, known)
        except InputError as error:
            fault = f"line {line}: {error}"
        passed = {headings[i]: cells[i] for i in others}
        yield Row(line, cells[known["photo"][0][0]], values, passed, fault, unread)


def _possible_headings(
    text: str, known: Callable[[list[str]], int]
) -> Iterator[tuple[int, str, int]]:
    """For each reading of a first row: its known columns, its delimiter, minus the rows above."""
    for delimiter in DELIMITERS:
        lines = islice(io.StringIO(text, newline=""), TITLE_ROWS + 1)
        for above, row in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True)):
            if count := known(row):
                yield count + (len(row) > 1), delimiter, -above


def match_rows(
    rows: Sequence[Row], photos: Sequence[tuple[str, str]]
) -> tuple[dict[str, Row], list[Row]]:
    """Each photo's row by its absolute path, and the rows that match no photo.

    `photos` are pairs of an absolute path and the path below the input. A row names the end of a
    photo's path, with or without the extension. Of several rows, the longest ending wins.
    """

    @cache
    def by_ending(parts: int) -> dict[str, list[tuple[str, str]]]:
        index = defaultdict(list)
        for photo in photos:
            ending = "/".join(_parts(photo[0])[-parts:])
            for key in {ending, splitext(ending)[0]}:
                index[key].append(photo)
        return index

    matched: dict[str, Row] = {}
    depths: dict[str, int] = {}
    unmatched = []
    for row in sorted(rows, key=lambda row: -len(_parts(row.photo))):
        parts = _parts(row.photo)
        # The start of a whole path differs between machines, but a folder has to agree.
        whole = row.photo.startswith(("/", "\\", "..")) or row.photo[1:2] == ":"
        lengths = range(len(parts), 1, -1) if whole else [len(parts)]
        endings = (by_ending(n).get("/".join(parts[-n:])) for n in lengths)
        found = next(filter(None, endings), [])
        exact = row.photo.replace("\\", "/").removeprefix("./")
        found = [p for p in found if exact in (p[1], splitext(p[1])[0])] or found
        found = [p for p in found if depths.setdefault(p[0], len(parts)) == len(parts)]
        if not found:
            unmatched.append(row)
        for absolute, _ in found:
            first = matched.setdefault(absolute, row)
            if len(found) > 1:
                fault = f"line {row.line}: {row.photo} fits {len(found)} photos: give its path"
            elif first != row:
                fault = f"lines {first.line} and {row.line} describe this photo differently"
            else:
                continue
            matched[absolute] = Row(row.line, row.photo, {}, {}, fault)
    return matched, sorted(unmatched, key=lambda row: row.line)


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", folded(path)) if part not in ("", ".")]
