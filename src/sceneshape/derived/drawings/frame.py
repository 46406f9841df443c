"""The paper: a border, the largest usual scale that fits, and a panel with the title block."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.derived.drawings.sheet import Align, Sheet
from sceneshape.derived.project import Project

# Millimetres on paper.
PAPERS = {"A3": (420, 297), "A2": (594, 420), "A1": (841, 594), "A0": (1189, 841)}
BORDER, PANEL, PAD, ROW = 10, 100, 4, 4.4
TITLE_BLOCK, KEY_PLAN = 62, 52  # heights, at the panel's bottom and top
ROOM = 30  # round the drawing, for its dimensions
NOTE_LETTERS, NAME_LETTERS = 70, 40  # on a line
LEGEND = "Metres. Solid lines are measured. Dashed ones are inferred or assumed."


Columns = Sequence[tuple[float, Align]]  # where each lies, in millimetres from the left


class Table(NamedTuple):
    title: str
    columns: Columns
    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    note: str = ""

    @property
    def height(self) -> float:
        notes = textwrap.wrap(self.note, NOTE_LETTERS)
        return ROW * (2.6 + bool(self.header) + len(self.rows) + len(notes))


def new_sheet(
    project: Project, name: str, title: str, bounds: Sequence[float], tables: Sequence[Table]
) -> Sheet:
    """A sheet on which a drawing of these bounds is centred. Long tables get larger paper."""
    needed = 2 * BORDER + TITLE_BLOCK + KEY_PLAN + sum(table.height for table in tables)
    roll = "roll", (PAPERS["A0"][0], int(needed) + 1)
    paper, size = next(((k, size) for k, size in PAPERS.items() if size[1] >= needed), roll)
    space = np.subtract(size, (2 * BORDER + PANEL, 2 * BORDER))
    low, high = np.reshape(bounds, (2, 2))
    least = 1000 * ((high - low) / (space - 2 * ROOM)).max()
    scales = (step * 10**power for power in count(1) for step in (2, 2.5, 5, 10))
    scale = int(next(scale for scale in scales if scale >= least - 1e-6))
    sheet = Sheet(name, scale, size, (low + high) / 2 - (BORDER + space / 2) * scale / 1000)

    left, right, top = size[0] - BORDER - PANEL, size[0] - BORDER, size[1] - BORDER
    sheet.shape("SHEET", shapely.Polygon(sheet.paper(_corners(BORDER, BORDER, right, top))))
    sheet.line("SHEET", sheet.paper([(left, BORDER), (left, top)]))
    y: float = top - KEY_PLAN
    for table in tables:
        _table(sheet, table, left, y)
        y -= table.height
    _title_block(sheet, project, title, f"1:{scale} on {paper}", left)
    return sheet


def key_plan_box(sheet: Sheet) -> Array:
    """(2, 2) the corners of the space at the panel's top."""
    right, top = np.subtract(sheet.size, BORDER + PAD)
    return sheet.paper([(right - PANEL + 2 * PAD, top - KEY_PLAN + 2 * PAD), (right, top)])


def _corners(x0: float, y0: float, x1: float, y1: float) -> Array:
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])


def _rule(sheet: Sheet, left: float, y: float, inset: float = 0) -> None:
    sheet.line("SHEET", sheet.paper([(left + inset, y), (left + PANEL - inset, y)]))


def _table(sheet: Sheet, table: Table, left: float, y: float) -> None:
    _rule(sheet, left, y)
    y -= 1.5 * ROW
    sheet.text(table.title.upper(), sheet.paper((left + PAD, y)), 2.2)
    for row in [table.header, *table.rows] if table.header else table.rows:
        y -= ROW
        for cell, (x, align) in zip(row, table.columns, strict=True):
            if cell:
                sheet.text(cell, sheet.paper((left + PAD + x, y)), align=align)
        if row is table.header:
            _rule(sheet, left, y - 1.2, PAD)
    for line in textwrap.wrap(table.note, NOTE_LETTERS):
        y -= ROW
        sheet.text(line, sheet.paper((left + PAD, y)), 1.6)


def _title_block(sheet: Sheet, project: Project, title: str, scale: str, left: float) -> None:
    x, y = left + PAD, BORDER + TITLE_BLOCK
    for height in (TITLE_BLOCK, 42, 28, 14):
        _rule(sheet, left, BORDER + height)
    notes = [*textwrap.wrap(project.scale_note, NOTE_LETTERS), LEGEND]
    for row, line in enumerate(notes):
        sheet.text(line, sheet.paper((x, y - 6 - row * ROW)), 1.6)
    name = project.title
    lines = [name[at : at + NAME_LETTERS] for at in range(0, len(name), NAME_LETTERS)]
    for row, line in enumerate(lines if len(lines) < 3 else [lines[0], f"{lines[1][:-1]}…"]):
        sheet.text(line, sheet.paper((x, BORDER + 36 - row * 5)), 2.2)
    sheet.text(title, sheet.paper((x, BORDER + 19.3)), 3.5)
    sheet.text(scale, sheet.paper((x, BORDER + 5.8)), 2.5)

    end, metres = left + PANEL - PAD - 4, 50 * sheet.mm  # the scale bar
    for step in range(5):
        box = _corners(end - 10 * step - 10, BORDER + 4, end - 10 * step, BORDER + 5.5)
        sheet.shape("SHEET", shapely.Polygon(sheet.paper(box)))
        if step % 2 == 0:
            sheet.line("GROUND", sheet.paper((box[:2] + box[:1:-1]) / 2))
    for at, label in ((end - 50, "0"), (end - 40, f"{metres / 5:g}"), (end, f"{metres:g} m")):
        sheet.text(label, sheet.paper((at, BORDER + 7)), align="centre")
