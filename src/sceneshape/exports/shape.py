"""Shape labels as files: the label map, an overlay, the superpixels and their probabilities."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.exports import write_files
from sceneshape.exports.images import Colour, jpeg, palette_png, png
from sceneshape.perception.heads import grid_centres
from sceneshape.perception.segments import segment_means
from sceneshape.shape.curvature import NAMES, Shape
from sceneshape.shape.result import ShapeMap, likeliest

FORMAT = 1
SHAPE_COLOURS: dict[int, Colour] = {  # warm bulges, blue is hollow, green does both
    Shape.FLAT: (205, 205, 205),
    Shape.PEAK: (213, 62, 50),
    Shape.PIT: (40, 70, 190),
    Shape.RIDGE: (245, 175, 45),
    Shape.VALLEY: (95, 190, 240),
    Shape.SADDLE_RIDGE: (150, 205, 90),
    Shape.SADDLE_VALLEY: (0, 120, 100),
    Shape.MINIMAL: (60, 170, 90),
}
OVERLAY_LENGTH = 1024  # pixels along the photo's long side
OPACITY = 0.55
LEGEND_WIDTH, LEGEND_ROW = 240, 36  # pixels


def write_shape(result: ShapeMap, folder: str | os.PathLike[str]) -> list[Path]:
    """Write the four files and return their paths. ``shape.json`` comes last."""
    numbers = (result.segments + 1).astype(np.uint16)
    files = {
        "shape.png": palette_png(result.labels, SHAPE_COLOURS),
        "shape-overlay.jpg": jpeg(overlay(result)),
        "shape-segments.png": png(numbers),
        "shape.json": json.dumps(shape_record(result)).encode(),
    }
    return write_files(files, folder)


def shape_record(result: ShapeMap) -> dict[str, Any]:
    """The content of ``shape.json``. A superpixel's id is its value in ``shape-segments.png``."""
    grid, (width, height) = result.segment_grid, result.photo.size
    cell = np.divide((width, height), grid.shape[::-1])
    centres = segment_means(grid, grid_centres(grid.shape[1], grid.shape[0], 1)) * cell
    columns = {
        "id": list(range(1, len(centres) + 1)),
        "label": [NAMES[label] for label in likeliest(result.probabilities)],
        "centre": centres.round(1).tolist(),
        "area": (np.bincount(grid[grid >= 0]) * cell.prod()).round(1).tolist(),
        "probabilities": result.probabilities.astype(float).round(4).tolist(),
    }
    camera = result.camera
    return {
        "format": FORMAT,
        "image": {"width": width, "height": height},
        "source": result.source,
        "camera": camera and {"K": camera.K.tolist(), "focal_source": camera.focal_source},
        "labels": NAMES[1:],
        "shares": _shares(result).round(4).tolist(),
        "warnings": result.photo.warnings,
        "superpixels": [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ],
    }


def _shares(result: ShapeMap) -> Array:
    """Each label's share (8,) of the labelled area."""
    counts = np.bincount(result.label_grid.ravel(), minlength=len(Shape))[1:]
    return np.asarray(counts / counts.sum())


def overlay(result: ShapeMap) -> Array:
    """The labels over the photo in grey, with a legend at the right: (h, w, 3) uint8 RGB."""
    photo = result.photo
    width, height = (max(round(side * OVERLAY_LENGTH / max(photo.size)), 1) for side in photo.size)
    grey = cv2.cvtColor(photo.resized(width, height), cv2.COLOR_RGB2GRAY)
    labels: Array = cv2.resize(
        result.labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT
    )
    palette = np.array([(0, 0, 0), *SHAPE_COLOURS.values()], np.uint8)
    tinted = cv2.addWeighted(
        palette.take(labels, axis=0), OPACITY, cv2.merge([grey] * 3), 1 - OPACITY, 0
    )
    canvas = np.full((max(height, LEGEND_ROW * len(Shape)), width + LEGEND_WIDTH, 3), 255, np.uint8)
    canvas[:height, :width] = tinted
    for label, share in enumerate(_shares(result), start=1):
        left, middle = width + 16, LEGEND_ROW * label
        canvas[middle - 12 : middle + 12, left : left + 24] = palette[label]
        text, place = f"{NAMES[label]}  {share:.0%}", (left + 34, middle + 6)
        cv2.putText(canvas, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA)
    return canvas
