"""Buildings against the truth: those in one photo, and those of a survey's table."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from sceneshape.core.decoding import picture_size
from sceneshape.core.errors import InputError
from sceneshape.evaluation.figures import Z_90, Evaluation, Figures, pooled
from sceneshape.evaluation.folders import Result, Truth
from sceneshape.exports.table import text_cell
from sceneshape.inputs.files import reading
from sceneshape.inputs.metadata import read_table
from sceneshape.inputs.numbers import read_number

WHOLE = 0.8  # the share of a building's points that one building must cover
STRAY = 0.21  # and the share of any other's points that it must stay under


def building_figures(truth: Truth, result: Result) -> list[Figures]:
    """For each true building. One that is split, merged or missed is wrong throughout."""
    buildings = truth.notes.get("buildings", [])
    if not buildings:
        return []
    size = picture_size(truth.photo)
    numbers = result.map("buildings.png", size[::-1])
    found = {building["id"] + 1: building for building in result.scene.get("buildings", [])}
    seen = []
    for building in buildings:
        points = np.array(building["points"], int)
        if (points < 0).any() or (points >= size).any():
            raise InputError(f"{truth.file('json')}: a building has a point outside the photo")
        seen.append(numbers[points[:, 1], points[:, 0]])
    rows = []
    for index, true in enumerate(buildings):
        number = int(np.bincount(seen[index]).argmax())
        shares = [(own == number).mean() for own in seen]
        whole = number in found and shares.pop(index) >= WHOLE and max(shares, default=0) < STRAY
        own, row = found.get(number, {}), {"whole": float(whole)}
        for key in ("storeys", "roof"):
            if true.get(key) is not None:
                row[key] = float(whole and own.get(key) == true[key])
        if "storeys" in row:
            row["usable"] = float(bool(own.get("usable")))
            if row["usable"]:
                row["usable_right"] = row["storeys"]
        rows.append(row)
    return rows


def table_figures(truth: Path, table: Path) -> Evaluation:
    """The usable rows of a survey's table against true heights and storeys, joined by ``id``."""
    trues = _rows(truth, "height_m")
    if not table.exists():
        raise InputError(f"{table.parent} has no {table.name}: reconstruct with --footprints")
    rows = _rows(table, "usable")
    if not trues:
        raise InputError(f"{truth} holds no buildings")
    if rows and {row["id"] for row in rows}.isdisjoint(str(text_cell(t["id"])) for t in trues):
        raise InputError(
            f"no id of {truth}, such as {trues[0]['id']}, is in {table}, which has such as"
            f" {rows[0]['id']}: the truth needs the ids of the footprints"
        )
    usable = {row["id"]: row for row in rows if row["usable"].lower() == "true"}
    cases: dict[str, Figures] = {}
    for true in trues:
        if true["id"] in cases:
            raise InputError(f"{truth}: two rows have the id {true['id']}")
        with reading(truth):
            cases[true["id"]] = _row_figures(true, usable.get(str(text_cell(true["id"])), {}))
    counts: Figures = {"buildings": len(cases), "missing": int(not usable)}
    return Evaluation(counts | pooled(cases.values()), cases)


def _row_figures(true: dict[str, str], found: dict[str, str]) -> Figures:
    def number(row: dict[str, str], name: str, otherwise: float = np.inf) -> float:
        return read_number(name, row[name], {"m": 1}) if row.get(name) else otherwise

    if not found.get("height_m"):
        return {"found": 0.0}
    figures = {"found": 1.0}
    if true["height_m"]:
        error = abs(number(found, "height_m") - number(true, "height_m"))
        sigma = number(found, "height_sigma_m", 0)
        figures |= {"height_error_m": error, "median_height_error_m": error}
        figures |= {"height_held": float(error <= Z_90 * sigma), "median_height_sigma_m": sigma}
    if true.get("storeys"):
        apart = abs(number(found, "storeys") - number(true, "storeys"))
        figures["storeys_within_1"] = float(apart <= 1)
    return figures


def _rows(path: Path, needed: str) -> list[dict[str, str]]:
    def known(row: list[str]) -> int:
        return {"id", needed} <= {cell.strip().lower() for cell in row}

    with reading(path):
        headings, rows = read_table(path, known)
        if not headings:
            raise InputError(f'it needs the columns "id" and "{needed}"')
    return [dict(zip(map(str.lower, headings), cells, strict=False)) for _, cells in rows]
