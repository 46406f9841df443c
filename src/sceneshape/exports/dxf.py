"""All sheets in one DXF file: side by side at full size, and each in a layout to print."""

from __future__ import annotations

import re
from io import StringIO

import numpy as np
from ezdxf.colors import RGB
from ezdxf.document import Drawing
from ezdxf.enums import InsertUnits, TextEntityAlignment
from ezdxf.filemanagement import new

from sceneshape.core.arrays import Array
from sceneshape.derived.drawings.drawing_set import draw_sheets
from sceneshape.derived.drawings.sheet import DASHES, GAP, LAYERS, LETTERING, TICK, Sheet
from sceneshape.derived.project import Project
from sceneshape.exports import Files

ALIGNMENTS = {
    "left": TextEntityAlignment.LEFT,
    "centre": TextEntityAlignment.CENTER,
    "right": TextEntityAlignment.RIGHT,
}
SPACING = 20.0  # millimetres between sheets
# What CAD programs would read as a control code or a field, and what stands for it.
CODES = re.compile(r"%(?=[%<])|(?<=%)%|\^|\\(?=[UuMm]\+)")
ESCAPES = {"%": "%%%", "^": "^ ", "\\": "\\U+005C"}


def dxf_files(project: Project) -> Files:
    document = new("R2010", units=InsertUnits.Meters)
    document.header["$PSLTSCALE"], document.header["$LWDISPLAY"] = 0, 1
    document.styles.get("Standard").dxf.font = "arial.ttf"
    dash, gap = DASHES
    document.linetypes.add("DASHED", [dash + gap, dash, -gap], description="Not measured")
    for name, (weight, ink, _) in LAYERS.items():
        layer = document.layers.add(name, lineweight=round(100 * weight))
        if ink != "#000000":  # the default is black on paper and white on a dark screen
            layer.rgb = RGB.from_hex(ink)
    sheets = draw_sheets(project)
    corners, right = [], sheets[0].corner[0]
    for sheet in sheets:
        shift = np.array([np.ceil(right - sheet.corner[0]), 0])
        _draw(document, sheet, shift)
        corners.append(sheet.paper([(0, 0), sheet.size]) + shift)
        right = corners[-1][1, 0] + SPACING * sheet.mm
    document.layouts.delete("Layout1")
    low, high = np.min(corners, axis=(0, 1)), np.max(corners, axis=(0, 1))
    document.modelspace().reset_extents((*low, 0), (*high, 0))
    document.set_modelspace_vport(np.ptp(corners[0][:, 1]), corners[0].mean(axis=0))
    text = StringIO()
    document.write(text)
    return {"elevations.dxf": document.encode(text.getvalue())}


def _draw(document: Drawing, sheet: Sheet, shift: Array) -> None:
    model = document.modelspace()
    for line in sheet.lines:
        dashes = {"linetype": "DASHED", "ltscale": sheet.mm} if line.dashed else {}
        for ring in (line.points, *line.holes):
            points = (ring + shift).tolist()
            model.add_lwpolyline(
                points, close=line.closed, dxfattribs={"layer": line.layer} | dashes
            )
    for text in sheet.texts:
        literal = CODES.sub(lambda code: ESCAPES[code[0]], text.text)
        entity = model.add_text(literal, height=text.size * sheet.mm, rotation=text.angle_deg)
        entity.set_placement(text.at + shift, align=ALIGNMENTS[text.align]).dxf.layer = text.layer
    style = _dimension_style(document, sheet)
    for start, end, offset, note in sheet.dimensions:
        if end[0] < start[0] - 1e-6:  # so that it reads from the bottom or from the right
            start, end, offset = end, start, -offset
        model.add_aligned_dim(
            start + shift,
            end + shift,
            offset,
            text=f"<>{note}",
            dimstyle=style,
            dxfattribs={"layer": "DIMENSIONS"},
        ).render()

    layout = document.layouts.new(sheet.name)
    layout.page_setup(sheet.size, margins=(0, 0, 0, 0), units="mm")
    middle = np.divide(sheet.size, 2)
    layout.add_viewport(middle, sheet.size, sheet.paper(middle) + shift, sheet.size[1] * sheet.mm)


def _dimension_style(document: Drawing, sheet: Sheet) -> str:
    """Metres to two decimals above the line, between oblique strokes."""
    name = f"1-{sheet.scale}"
    if name not in document.dimstyles:
        sizes = {"dimtxt": LETTERING, "dimtsz": TICK / 2, "dimgap": GAP, "dimexo": 1.5, "dimexe": 1}
        numbers = {"dimdec": 2, "dimrnd": 0.01, "dimzin": 0, "dimdsep": ord("."), "dimlfac": 1}
        places = {"dimscale": sheet.mm, "dimtad": 1, "dimtih": 0, "dimtoh": 0, "dimtix": 1}
        document.dimstyles.add(name, dxfattribs=sizes | numbers | places)
    return name
