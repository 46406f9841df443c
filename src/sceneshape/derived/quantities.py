"""What a building is priced by: the areas of its walls, and its types of window and door."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.outlines import polygons
from sceneshape.derived.solid.building import building_solid
from sceneshape.derived.solid.shell import Solid
from sceneshape.model.building import Building
from sceneshape.model.ground import Ground
from sceneshape.model.opening import Opening
from sceneshape.model.wall import Wall

GRID = 1e-4  # metres, to which outlines are snapped so that their pieces join
SAME_SIZE = 0.025  # metres, within which an opening without a type joins one
CUT_NOISE = 0.15  # the share by which a cut opening's whole side may differ from its type's


@dataclass(frozen=True, eq=False)
class OpeningType:
    mark: str  # "W1", "D2"
    width: float
    height: float
    cut: bool  # all of its openings are, so that it is at least this large


@dataclass(frozen=True, eq=False)
class WallAreas:
    """Square metres. A curved wall is unrolled."""

    outline: shapely.MultiPolygon  # in the open air, with its gable, in the wall's coordinates
    windows: float
    doors: float

    @property
    def gross(self) -> float:
        return float(self.outline.area)

    @property
    def net(self) -> float:
        return self.gross - self.windows - self.doors


@lru_cache(maxsize=64)
def plain_solid(building: Building) -> Solid:
    """A building's shell without its openings."""
    blank = {wall.id: replace(wall, openings=()) for wall in building.walls}
    return building_solid(building.with_walls(blank))


@lru_cache(maxsize=64)
def opening_types(building: Building) -> dict[int, OpeningType]:
    """The type of each opening, by its id. The commonest window is W1."""
    groups: dict[object, list[Opening]] = defaultdict(list)
    # The first of a group stands for it, so whole and large openings come first.
    for each in sorted(
        building.openings, key=lambda o: (o.type is None, o.cut, -o.width * o.height)
    ):
        if each.type is not None:
            groups[each.kind, each.type].append(each)
        else:
            alike = [members for members in groups.values() if _may_be(each, members[0])]
            (max(alike, key=len) if alike else groups[each]).append(each)
    types: dict[int, OpeningType] = {}
    counts = Counter[str]()
    for members in sorted(groups.values(), key=lambda own: (-len(own), min(o.id for o in own))):
        letter = members[0].kind[0].upper()
        counts[letter] += 1
        whole = [(each.width, each.height) for each in members if not each.cut]
        sizes = [(each.width, each.height) for each in members]
        width, height = (np.median(whole, axis=0) if whole else np.max(sizes, axis=0)).tolist()
        shared = OpeningType(f"{letter}{counts[letter]}", width, height, not whole)
        types |= {each.id: shared for each in members}
    return types


def _may_be(opening: Opening, model: Opening) -> bool:
    """Whether two are of one type. Of a cut opening, either the width or the height is short."""
    sizes = (opening.width, model.width), (opening.height, model.height)
    if opening.cut:
        return opening.kind == model.kind and abs(max(a / b for a, b in sizes) - 1) < CUT_NOISE
    return opening.kind == model.kind and all(abs(a - b) < SAME_SIZE for a, b in sizes)


def ground_line(building: Building, wall: Wall, ground: Ground | None, margin: float = 0) -> Array:
    """(N, 2) the ground in a wall's coordinates, to `margin` metres past its ends."""
    u = np.linspace(-margin, wall.length + margin, 17)
    line = np.column_stack([u, ground.height(wall.at(u)) - building.foot if ground else 0 * u])
    return np.asarray(shapely.get_coordinates(shapely.LineString(line).simplify(10 * GRID)))


def wall_areas(building: Building, wall: Wall, ground: Ground | None) -> WallAreas:
    solid = plain_solid(building)
    own = [i for i, label in enumerate(solid.labels) if label[:2] == ("wall", wall.id)]
    flat = np.column_stack([wall.locate(solid.vertices), solid.vertices[:, 2] - building.foot])
    outline = joined(shapely.polygons(flat[solid.triangles[np.isin(solid.face, own)]]))
    if ground and outline:
        line = ground_line(building, wall, ground, margin=1)
        top = 1 + max(outline.bounds[3], line[:, 1].max())
        air = shapely.Polygon([*line, (line[-1, 0], top), (line[0, 0], top)])
        outline = polygons((outline & air).simplify(10 * GRID), GRID)
    windows, doors = (
        outline & shapely.union_all([shapely.box(*o.box) for o in wall.openings if o.kind == kind])
        for kind in ("window", "door")
    )
    return WallAreas(outline, (windows - doors).area, doors.area)


def joined(pieces: Array | list[shapely.Geometry]) -> shapely.MultiPolygon:
    """The union of polygons that share edges, without the corners that lie on a straight side."""
    valid = [polygons(piece) for piece in shapely.make_valid(pieces)]
    return polygons(shapely.union_all(valid, grid_size=GRID).simplify(10 * GRID), GRID)
