"""What the page says and draws of each building."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from sceneshape.app.drawing import outline_path
from sceneshape.app.wording import WORDS, tally, with_error
from sceneshape.core.evidence import Evidence
from sceneshape.derived.dimensions import axes_of, front_of, ridge_points, size_of
from sceneshape.derived.facades.measure import measure_facades
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.edits import Ridge
from sceneshape.exports.scene_json import plain
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.surface import Surface
from sceneshape.model.wall import Wall

SQUARE = np.cos(np.radians(45))  # a wall within this angle of a direction runs along it
CRACK = 0.05  # pixels: no line is drawn between the faces of a building
PLACED_BY = {
    Evidence.MEASURED: "Its direction was measured from its windows and straight edges.",
    Evidence.INFERRED: "Its place follows from the walls beside it.",
    Evidence.ASSUMED: "The photo does not tell its place: it is a guess.",
    Evidence.GIVEN: "You have set its place.",
}


@dataclass(frozen=True)
class Figure:
    value: float | str | None
    word: str  # one of `WORDS`, or "doubtful"
    sigma: float = 0.0
    least: float | None = None  # of one that is unknown: what the photo shows of it


def describe_building(scene: Reconstruction, building: Building) -> dict[str, Any]:
    seen = {s.id: s for s in scene.surfaces if s.building == building.id}
    outlines = [surface.outline for surface in seen.values()]
    outline = shapely.union_all(shapely.buffer(outlines, CRACK, join_style="bevel"))
    largest = max(seen.values(), key=lambda surface: surface.outline.area, default=None)
    return {
        "id": building.id,
        "doubt": building.reason if building.doubtful else None,
        "cut": not (building.usable or building.doubtful),
        "foot": building.foot,
        "front": front_of(building).id,
        "outline": outline_path(outline),
        "label": largest and inner_pixel(largest),
        "centre": building.blocks[0].footprint.representative_point().coords[0],
        "figures": {name: plain(figure) for name, figure in _figures(scene, building)},
        "blocks": [_block(scene, building, block, seen) for block in building.blocks],
    }


def describe_openings(building: Building) -> Iterator[dict[str, Any]]:
    """Windows, doors, balconies and dormers, with their corners from the bottom left."""
    for wall in building.walls:
        for part in wall.parts:
            left, bottom, right, top = part.box
            corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
            yield {
                "id": int(part.id),
                "name": part.kind,
                "building": building.id,
                "surface": wall.id,
                "word": WORDS[part.evidence],
                "size": [float(right - left), float(top - bottom)],
                "corners": building.points(wall, corners).round(4).tolist(),
            }


def _figures(scene: Reconstruction, building: Building) -> Iterator[tuple[str, Figure]]:
    front, ahead = front_of(building), axes_of(building)[1]
    depths = [Evidence.ASSUMED]
    for wall in building.blocks[0].walls:
        facing = wall.normals(wall.length / 2) @ ahead
        depths.append(wall.length_evidence if abs(facing) < SQUARE else Evidence.ASSUMED)
        depths += [wall.evidence] * bool(facing > SQUARE)
    depth = min(depths, key=lambda evidence: (evidence != Evidence.GIVEN, evidence))
    share = _share(scene, building)
    evidences = front.length_evidence, depth
    for name, size, evidence in zip(("width", "depth"), size_of(building), evidences, strict=True):
        sigma = 0.0 if _typed(scene, name, size) else share * size
        least = _seen(scene, [front], "width_m") if name == "width" else None
        yield name, Figure(float(size), _word(scene, building, evidence), float(sigma), least)
    word = _word(scene, building, building.storeys_evidence, metres=False)
    word = word if building.storeys else WORDS[Evidence.NONE]
    yield (
        "storeys",
        Figure(building.storeys, word, least=_seen(scene, building.blocks[0].walls, "storeys")),
    )


def _seen(scene: Reconstruction, walls: Sequence[Wall], column: str) -> float | None:
    """The most that these walls have in a column of ``facades.csv``, if their place is known."""
    ids = {wall.id for wall in walls if wall.evidence.known}
    own = (getattr(each, column) for each in measure_facades(scene) if each.surface in ids)
    return max(filter(None, own), default=None)


def _share(scene: Reconstruction, building: Building) -> float:
    """The standard deviation of a building's lengths, as a share of them."""
    return float(np.hypot(scene.camera.scale_sigma, front_of(building).distance_sigma))


def _typed(scene: Reconstruction, name: str, metres: float) -> bool:
    """Whether the user typed this size. One that was dragged shares the error of the scale."""
    given = (getattr(edit, "metres", None) for edit in scene.hints.edits if edit.name == name)
    return any(each and abs(each - metres) < 1e-3 for each in given)


def _word(
    scene: Reconstruction, building: Building, evidence: Evidence, metres: bool = True
) -> str:
    if evidence in (Evidence.MEASURED, Evidence.INFERRED):
        if building.doubtful:
            return "doubtful"
        if metres and scene.camera.scale_source == "assumed":
            return WORDS[Evidence.INFERRED]
    return WORDS[evidence]


def _block(
    scene: Reconstruction, building: Building, block: Block, seen: dict[int, Surface]
) -> dict[str, Any]:
    roof, share = block.roof, building.height_sigma_m / max(building.height_m, 1e-9)
    share = share or _share(scene, building)  # a typed height says nothing of the others
    word, least = (
        _word(scene, building, block.eaves_evidence),
        _seen(scene, block.walls, "height_m"),
    )
    height = Figure(block.eaves, word, share * block.eaves, least)
    typed = block.eaves_evidence == Evidence.GIVEN and _typed(scene, "eaves", block.eaves)
    if typed or _typed(scene, "scale", block.eaves):
        height = Figure(block.eaves, WORDS[Evidence.GIVEN])
    set_ridges = {edit.wall for edit in scene.hints.edits if isinstance(edit, Ridge)}
    evidence = roof.evidence  # choosing a kind of roof does not give its height
    if evidence == Evidence.GIVEN and set_ridges.isdisjoint(wall.id for wall in block.walls):
        evidence = Evidence.ASSUMED
    sigma = 0.0 if _typed(scene, "ridge", block.ridge) else share * block.ridge
    ridge = np.insert(ridge_points(block), 2, building.foot + block.ridge, axis=1)
    slopes = [
        face.ring.round(3).tolist() for face in block.faces(building.foot) if face.kind == "roof"
    ]
    return {
        "id": roof.id,
        "figures": {
            "height": plain(height),
            "ridge": plain(Figure(block.ridge, _word(scene, building, evidence), sigma)),
            "roof": plain(Figure(roof.kind, WORDS[roof.evidence])),
        },
        "facing": roof.facing,
        "summit": ridge.mean(axis=0).tolist(),
        "ridge": ridge[[0, -1]].tolist(),
        "slopes": slopes,
        "walls": [_wall(scene, building, wall, seen.get(wall.id)) for wall in block.walls],
    }


def _wall(
    scene: Reconstruction, building: Building, wall: Wall, surface: Surface | None
) -> dict[str, Any]:
    ground = scene.site.ground
    foot = ground.under(wall.path) if ground else np.insert(wall.path, 2, building.foot, axis=1)
    known = wall.length_evidence != Evidence.ASSUMED
    rows = {
        "Length": f"{wall.length:.1f} m" if known else "unknown",
        "Openings": tally(part.kind for part in wall.parts),
    }
    facades = [each for each in measure_facades(scene) if each.surface == wall.id]
    if facade := max(facades, key=lambda each: each.outline.area, default=None):
        ratio, sigma = facade.window_to_wall or 0.0, facade.window_to_wall_sigma or 0.0
        rows |= {
            "Bays": str(facade.bays or ""),
            "Window to wall": with_error(100 * ratio, 100 * sigma, "%", 0) if ratio else "",
            "From the camera": with_error(facade.distance_m, facade.distance_sigma_m, " m"),
            "Hidden in the photo": f"{facade.hidden_share:.0%}",
        }
    return {
        "id": wall.id,
        "assumed": wall.evidence == Evidence.ASSUMED,
        "at": surface and inner_pixel(surface),
        "foot": foot.round(4).tolist(),
        "rows": [(name, text) for name, text in rows.items() if text],
        "note": PLACED_BY[wall.evidence],
    }


def inner_pixel(surface: Surface) -> list[float]:
    """A pixel well inside a surface's outline."""
    return [round(each, 1) for each in surface.outline.representative_point().coords[0]]
