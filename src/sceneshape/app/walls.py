"""What the report says of each wall."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneshape.app.drawing import outline_path
from sceneshape.app.layers import objects_path
from sceneshape.app.wording import name_of, tally, with_error
from sceneshape.core.evidence import Evidence
from sceneshape.derived.facades.measure import Facade, measure_facades
from sceneshape.derived.lengths import pivot_of
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.model.surface import Surface
from sceneshape.model.view import SceneObject

SHAPES = {"ridge": "bulges outward", "valley": "curves inward"}


@dataclass(frozen=True)
class Section:
    title: str
    rows: Sequence[tuple[str, str]] = ()
    note: str = ""


@dataclass(frozen=True)
class Mark:
    d: str  # a path in the photo
    name: str
    at: tuple[float, float]


@dataclass(frozen=True)
class WallReport:
    id: int
    name: str
    word: str  # its evidence
    summary: str
    sections: Sequence[Section]
    supports: str  # the path of its objects in the photo
    facades: Sequence[Mark]  # only where there are several


def describe_wall(scene: Reconstruction, wall: Surface) -> WallReport:
    supports = [thing for thing in scene.objects if thing.accepted and thing.surface == wall.id]
    facades = [facade for facade in measure_facades(scene) if facade.surface == wall.id]
    facades.sort(key=lambda facade: -facade.outline.area)
    sections = [_pose(scene, wall), _support(wall, supports), *map(_facade, facades)]
    marks = [
        Mark(outline_path(each.outline), f"facade {each.id}", each.outline.centroid.coords[0])
        for each in facades
        if facades[1:] and each.outline
    ]
    return WallReport(
        wall.id,
        name_of(wall).capitalize(),
        wall.evidence.name.lower(),
        tally(thing.class_name for thing in supports),
        sections,
        objects_path(supports),
        marks,
    )


def _pose(scene: Reconstruction, wall: Surface) -> Section:
    azimuth = float(scene.camera.azimuth_deg(wall.normal))
    turn = with_error(abs(azimuth), wall.normal_sigma_deg, "°")
    distance = float(np.linalg.norm(pivot_of(scene, wall)))
    sigma = distance * float(np.hypot(wall.distance_sigma, scene.camera.scale_sigma))
    rows = [
        ("Shape", SHAPES.get(wall.shape, wall.shape)),
        ("Faces", f"{turn} to the {'right' if azimuth > 0 else 'left'}"),
        ("Its middle is", with_error(distance, sigma, " m away")),
    ]
    return Section("", rows)


def _facade(facade: Facade) -> Section:
    ratio, ratio_sigma = facade.window_to_wall or 0.0, facade.window_to_wall_sigma or 0.0
    rows = {
        "Width in view": with_error(facade.width_m, facade.width_sigma_m, " m"),
        "Height in view": with_error(facade.height_m, facade.height_sigma_m, " m"),
        "Storeys": facade.storeys and f"{'at least ' * facade.storeys_lower_bound}{facade.storeys}",
        "Bays": facade.bays,
        "Windows": len(facade.windows),
        "Window to wall": ratio and with_error(100 * ratio, 100 * ratio_sigma, "%", 0),
        "Distance": with_error(facade.distance_m, facade.distance_sigma_m, " m"),
        "Hidden": f"{facade.hidden_share:.0%}",
        "Seen at": f"{facade.view_angle_deg:.0f}°, {facade.pixels_per_metre:.0f} px per m",
    }
    note = "" if facade.usable else f"Not reliable: {facade.reason}."
    known = [(name, str(value)) for name, value in rows.items() if value]
    return Section(f"Facade {facade.id}", known, note)


def _support(wall: Surface, supports: Sequence[SceneObject]) -> Section:
    groups: dict[int | str, list[SceneObject]] = {}
    for thing in supports:
        groups.setdefault(thing.class_name if thing.texture is None else thing.texture, []).append(
            thing
        )
    rows = []
    for key, members in sorted(groups.items(), key=lambda group: -len(group[1])):
        width, height = np.median([thing.size for thing in members], axis=0)
        size = (
            "of mixed sizes"
            if isinstance(key, str) and members[1:]
            else f"{width:.2f} by {height:.2f} m"
        )
        rows.append((tally(thing.class_name for thing in members), size))
    if wall.evidence == Evidence.MEASURED:
        note = "They are outlined in white." if rows else "No objects: it rests on straight edges."
    else:
        note = "Too little to measure it. Two horizontal lines on it, under Correct, would."
    return Section("What supports it", rows, note)
