"""One photo's normals, depth, camera and layout against the truth."""

from __future__ import annotations

from typing import Any

import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.decoding import picture_size
from sceneshape.derived.maps import Layout, facing
from sceneshape.evaluation.figures import Z_90, Figures
from sceneshape.evaluation.folders import Result, Truth
from sceneshape.training.region_labels import Label

NO_ESTIMATE_DEG = 90.0
GROUND_UP, WALL_UP = 0.9, 0.3  # the least and the most that their normals point up in the photo
FEWEST_WALL_PIXELS = 200


def geometry_figures(truth: Truth, result: Result) -> Figures:
    """All that the photo's truth allows."""
    scorers = normal_figures, depth_figures, camera_figures, layout_figures
    return {name: float(x) for score in scorers for name, x in score(truth, result).items()}


def normal_figures(truth: Truth, result: Result) -> Figures:
    if truth.normals is None:
        return {}
    known = truth.normals.any(axis=-1)
    true = unit(truth.normals[known].astype(float))
    colours = result.map("normals.png", truth.normals.shape)[known]
    cosines = np.vecdot(true, unit(colours / 127.5 - 1) * (1, -1, -1)).clip(-1, 1)
    errors = np.where(colours.any(axis=-1), np.degrees(np.arccos(cosines)), NO_ESTIMATE_DEG)
    chords = 2 * np.sin(np.radians(errors) / 2)  # the paper's measure
    figures = {
        "normal_deg": errors.mean(),
        "median_normal_deg": np.median(errors),
        "within_5_deg": (errors < 5).mean(),
        "normal_distance": chords.mean(),
    }
    if (ground := true[:, 1] < -GROUND_UP).any():
        figures["ground_deg"] = errors[ground].mean()
    if (upright := abs(true[:, 1]) < WALL_UP).sum() >= FEWEST_WALL_PIXELS:
        figures |= {"wall_deg": errors[upright].mean(), "wall_distance": chords[upright].mean()}
    if (regions := truth.indices("regions.png")) is not None:
        described = truth.notes.get("regions", {}).items()
        walls = np.isin(regions[known], [int(k) for k, own in described if own["kind"] == "wall"])
        if walls.any():
            right = result.map("layout.png", known.shape)[known] == facing(true)
            figures["facing_accuracy"] = right[walls].mean()
    return figures


def depth_figures(truth: Truth, result: Result) -> Figures:
    if truth.depth is None or not truth.depth.any():
        return {}
    known = truth.depth > 0
    true = truth.depth[known]
    found = np.nan_to_num(result.map("depth.tiff", known.shape)[known], posinf=0)
    scale = np.median(true[found > 0] / found[found > 0]) if found.any() else 1.0

    def absrel(depth: Array) -> float:
        return float(np.minimum(abs(depth / true - 1), 1).mean())

    figures = {"depth_absrel": absrel(found * scale)}
    if truth.notes.get("metric"):
        figures["metric_depth_absrel"] = absrel(found)
        if truth.notes.get("K"):
            figures |= _size_figures(float(scale), truth.notes, result.scene.get("camera"))
    return figures


def _size_figures(scale: float, notes: dict[str, Any], camera: dict[str, Any] | None) -> Figures:
    """A size is pixels times depth over focal length, so a wrong lens cancels out of it."""
    if not camera:
        return {"size_error": 1.0, "size_held": 0.0}
    error, sigma = abs(np.log(scale * camera["K"][1][1] / notes["K"][1][1])), camera["scale_sigma"]
    held = error <= Z_90 * np.hypot(sigma or 0, notes.get("truth_sigma", 0))
    return {"size_error": error, "size_held": held, "median_size_sigma": sigma or 0}


def camera_figures(truth: Truth, result: Result) -> Figures:
    height = picture_size(truth.photo)[1] if truth.notes.get("K") else 0

    def angles(camera: dict[str, Any]) -> Figures:
        found: Figures = {}
        if camera.get("up"):
            x, y, z = unit(np.array(camera["up"], float))
            found |= {"roll": np.arctan2(x, -y), "pitch": np.arcsin(z)}
        if camera.get("K") and height:
            found["fov"] = 2 * np.arctan(height / 2 / camera["K"][1][1])
        return found

    found = angles(result.scene.get("camera", {}))
    return {
        f"median_{name}_deg": abs((np.degrees(found[name] - true) + 180) % 360 - 180)
        if name in found
        else NO_ESTIMATE_DEG
        for name, true in angles(truth.notes).items()
    }


def layout_figures(truth: Truth, result: Result) -> Figures:
    """The accuracy in three classes: ground, sky, and whatever stands up."""
    labels = truth.indices("labels.png")
    if labels is None or not labels.any():
        return {}
    layout = result.map("layout.png", labels.shape)
    same_ground = (layout == Layout.GROUND) == np.isin(labels, (Label.PAVEMENT, Label.ROAD))
    same_sky = (layout == Layout.SKY) == (labels == Label.SKY)
    right = same_ground & same_sky & (layout > 0)
    return {"main_class_accuracy": right[labels != Label.UNKNOWN].mean()}
