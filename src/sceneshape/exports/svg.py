"""Each sheet as an SVG file that prints to scale."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.derived.drawings.drawing_set import draw_sheets
from sceneshape.derived.drawings.sheet import (
    DASHES,
    GAP,
    LAYERS,
    TICK,
    Dimension,
    Line,
    Sheet,
    Text,
)
from sceneshape.derived.project import Project
from sceneshape.exports import Files

CAPITALS = 0.72  # their height, as a share of the font's size
ANCHORS = {"left": "start", "centre": "middle", "right": "end"}


def svg_files(project: Project) -> Files:
    return {f"{sheet.name}.svg": _document(sheet, project.title) for sheet in draw_sheets(project)}


def _document(sheet: Sheet, title: str) -> bytes:
    width, height = sheet.size
    size = {"width": f"{width}mm", "height": f"{height}mm", "viewBox": f"0 0 {width} {height}"}
    root = Element("svg", size, xmlns="http://www.w3.org/2000/svg")
    root.set("font-family", "Arial, Helvetica, 'Liberation Sans', sans-serif")
    SubElement(root, "title").text = f"{title}: {sheet.name}"
    SubElement(root, "rect", width=str(width), height=str(height), fill="white")
    groups = {
        name: SubElement(root, "g", {"stroke-width": f"{weight}"}, id=name, stroke=ink, fill="none")
        for name, (weight, ink, _) in LAYERS.items()
    }
    drawn = [part for dimension in sheet.dimensions for part in _parts(dimension, sheet.mm)]
    for item in (*sheet.lines, *sheet.texts, *drawn):
        groups[item.layer].append(
            _path(sheet, item) if isinstance(item, Line) else _text(sheet, item)
        )
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True))


def _on_paper(sheet: Sheet, points: Array) -> Array:
    return np.asarray((points - sheet.corner) / sheet.mm * (1, -1) + (0, sheet.size[1]))


def _path(sheet: Sheet, line: Line) -> Element:
    rings = (
        "M" + " ".join(f"{x:.3f},{y:.3f}" for x, y in _on_paper(sheet, ring)) + "Z" * line.closed
        for ring in (line.points, *line.holes)
    )
    path = Element("path", d=" ".join(rings))
    if line.closed and (fill := LAYERS[line.layer].fill):
        path.attrib |= {"fill": fill, "fill-rule": "evenodd"}
    if line.dashed:
        path.set("stroke-dasharray", " ".join(map(str, DASHES)))
    return path


def _text(sheet: Sheet, text: Text) -> Element:
    x, y = (f"{value:.2f}" for value in _on_paper(sheet, text.at))
    style = {"font-size": f"{text.size / CAPITALS:.2f}", "text-anchor": ANCHORS[text.align]}
    element = Element("text", style, x=x, y=y, fill="black", stroke="none")
    if text.angle_deg:
        element.set("transform", f"rotate({-text.angle_deg:.2f} {x} {y})")
    element.text = text.text
    return element


def _parts(dimension: Dimension, mm: float) -> list[Line | Text]:
    """Its line, extension lines, strokes and number."""
    start, end, offset, note = dimension
    along = unit(end - start)
    left = along[::-1] * (-1, 1)
    ends, out = np.array([start, end]) + offset * left, np.sign(offset) * left * mm
    stroke = unit(along + left) * TICK * mm / 2
    lines = [ends, *([at - stroke, at + stroke] for at in ends)]
    lines += [[foot + 1.5 * out, at + out] for foot, at in zip((start, end), ends, strict=True)]
    if along[0] < -1e-6:  # so that it reads from the bottom or from the right
        along, left = -along, -left
    at, angle = ends.mean(axis=0) + GAP * mm * left, np.degrees(np.arctan2(along[1], along[0]))
    number = f"{np.hypot(*(end - start)):.2f}{note}"
    text = Text(number, at, align="centre", angle_deg=angle, layer="DIMENSIONS")
    return [*(Line("DIMENSIONS", np.array(line)) for line in lines), text]
