"""The edits of storeys, openings, things and free surfaces, in a scene that has its scale."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import shapely

from sceneshape import edits
from sceneshape.core.arrays import Array
from sceneshape.core.detections import FLAT_PARTS
from sceneshape.core.evidence import Evidence
from sceneshape.core.outlines import polygons
from sceneshape.core.points import Point, enclosed
from sceneshape.core.sizes import CAR_LENGTH, CAR_WIDTH, HEIGHTS
from sceneshape.derived.dimensions import thing_corners
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.edits.clashes import RUNS_INTO, THROUGH_EAVES, shares_over_roof
from sceneshape.estimation.edits.sight import EditError, Sight, applying
from sceneshape.model.building import CUT, Building
from sceneshape.model.opening import Box, Installation, Opening
from sceneshape.model.thing import Thing

FIRST_ID = 9_000_000  # an opening or a thing that an edit adds has this id plus the edit's index
LOWEST_STOREY = 1.5  # metres
SMALLEST_OPENING = 0.1  # metres
PLAN_SIZES = {"car": (CAR_LENGTH, CAR_WIDTH), "person": (0.5, 0.3), "tree": (4.0, 4.0)}  # metres


def edit_details(scene: Reconstruction, storeys: dict[int, int]) -> Reconstruction:
    """`storeys` gives, by building, the index of the edit that counts its storeys."""
    details = _Details(scene)
    for index, edit in enumerate(scene.hints.edits):
        with applying(edit, index):
            match edit:
                case edits.Storeys():
                    for id in (id for id in details.buildings if storeys.get(id) == index):
                        details.buildings[id] = _with_storeys(details.buildings[id], edit.count)
                case edits.Opening():
                    later = scene.hints.edits[index:]
                    moot = any(isinstance(each, edits.Delete | edits.Erase) for each in later)
                    details.set_opening(edit, FIRST_ID + index, moot)
                case edits.Thing():
                    details.set_thing(edit, FIRST_ID + index)
                case edits.Remove():
                    details.remove(edit)
                case edits.Erase():
                    later = scene.hints.edits[index:]
                    added = {each.id for each in later if isinstance(each, edits.Building)}
                    details.erase(enclosed(edit.region), added)
    details.keep_under_roofs()
    return scene.updated(
        buildings=tuple(details.buildings.values()),
        things=tuple(details.things.values()),
        free_surfaces=tuple(details.free.values()),
        objects=tuple(details.objects.values()),
    )


def _with_storeys(building: Building, count: int) -> Building:
    height = building.height_m
    if height / count < LOWEST_STOREY:
        raise EditError(
            f"{count} storeys in {height:.1f} m would be {height / count:.1f} m each:"
            " set the building's height, or drag its foot, first"
        )
    even = tuple(np.linspace(0, height, count + 1)[:-1].tolist())
    sure = building.blocks[0].eaves_evidence.known
    reasons = [each for each in building.reasons if each.startswith(RUNS_INTO)]
    return replace(
        building,
        levels=building.levels if building.storeys == count else even,
        storeys_evidence=Evidence.GIVEN,
        reason="; ".join(reasons + [CUT] * (not sure)) or "ok",
    )


class _Details:
    def __init__(self, scene: Reconstruction) -> None:
        self.scene, self.sight = scene, Sight(scene)
        self.buildings = {building.id: building for building in scene.buildings}
        self.things = {thing.id: thing for thing in scene.site.things}
        self.free = {surface.id: surface for surface in scene.site.free_surfaces}
        self.objects = dict(enumerate(scene.objects))

    def set_opening(self, edit: edits.Opening, id: int, moot: bool) -> None:
        """If `moot`, a later edit may have taken its wall away."""
        old = self._opening_at(edit.at, None)
        middle = shapely.Point(np.mean(edit.corners, axis=0))
        hosts = (s for s in self.scene.surfaces if s.kind == "wall" and s.building is not None)
        host = next((surface for surface in hosts if surface.outline.covers(middle)), None)
        if host is None:
            if moot:
                return
            raise EditError(f"the middle of the {edit.opening} is on no building's wall")
        building, wall = self.sight.find(self.buildings.values(), host.id, None)
        points = np.array([self.sight.on_wall(corner, wall) for corner in edit.corners])
        left, right = np.sort(wall.locate(points)).clip(0, wall.length).tolist()
        bottom, top = np.sort(points[:, 2] - building.foot).tolist()
        if min(right - left, top - bottom) < SMALLEST_OPENING:
            raise EditError(f"it would be under {SMALLEST_OPENING:g} m wide or high")
        box = left, bottom, right, top
        new = Opening(old.id if old else id, edit.opening, box, Evidence.GIVEN)
        covered = [o for o in wall.openings if o.id != new.id and o.overlaps(new)]
        for other in covered:
            if other.evidence == Evidence.GIVEN:
                raise EditError(f"it would overlap a {other.kind} that you have set")
        seen = self.objects.get(new.id)
        self._drop({new.id, *(other.id for other in covered)})
        building, wall = self.sight.find(self.buildings.values(), host.id, None)
        wall = replace(wall, openings=(*wall.openings, new))
        self.buildings[building.id] = building.with_walls({wall.id: wall})
        if seen:  # the detection follows its opening
            corners = building.points(wall, _ring(box))
            parts = self.sight.pixels(corners)
            self.objects[new.id] = replace(
                seen,
                class_name=edit.opening,
                box=np.r_[parts.min(axis=0), parts.max(axis=0)],
                parts=parts,
                position=self.scene.pose.to_camera(corners.mean(axis=0)),
                size=np.array([new.width, new.height]),
                surface=wall.id,
            )

    def set_thing(self, edit: edits.Thing, id: int) -> None:
        ground = self.sight.ground
        foot = ground.under(self.sight.place(edit.pixel, edit.plan))
        for building in self.buildings.values():
            if shapely.contains_xy(building.footprint, *foot[:2]):
                raise EditError(f"the {edit.thing} would stand inside building {building.id}")
        if edit.id is not None and (old := self._thing_at(edit.at, edit.id)):
            self.things[old.id] = replace(old, position=foot)
            if old.id in self.objects:  # it keeps its pixels, at its new distance
                new, before = (np.linalg.norm(p - self.sight.eye) for p in (foot, old.position))
                self.objects[old.id] = self.objects[old.id].scaled(float(new / before))
        elif edit.thing in PLAN_SIZES:
            size = np.array([*PLAN_SIZES[edit.thing], HEIGHTS[edit.thing].metres])
            self.things[id] = Thing(id, edit.thing, foot, size, np.pi / 2 - ground.heading)
        else:
            raise EditError(f"a new thing is one of {', '.join(PLAN_SIZES)}")

    def remove(self, edit: edits.Remove) -> None:
        """What is no longer found needs no removing."""
        if edit.what == "surface":
            shown = {id: surface.outline for id, surface in self.free.items()}
            if (id := _meant(shown, edit.at, edit.id)) is not None:
                self._cut(id, shown[id])
        elif edit.what == "thing" and (thing := self._thing_at(edit.at, edit.id)):
            self._drop({thing.id})
        elif edit.what == "opening" and (opening := self._opening_at(edit.at, edit.id)):
            self._drop({opening.id})

    def erase(self, region: shapely.Geometry, added: set[int]) -> None:
        """The buildings that were `added` afterwards keep their openings."""
        spared = {
            p.id
            for id in added & self.buildings.keys()
            for w in self.buildings[id].walls
            for p in w.parts
        }
        frame = shapely.box(0, 0, *self.scene.photo.size)
        shown = {part.id: outline for part, outline in self._openings()} | self._thing_outlines()
        inside = {id for id, shape in shown.items() if region.covers((shape & frame).centroid)}
        self._drop(inside - spared)
        for id in self.free:
            self._cut(id, region)

    def keep_under_roofs(self) -> None:
        """Take out the openings that reach above eaves or a roof which the user has set."""
        for id, building in list(self.buildings.items()):
            over = dict(shares_over_roof(building))
            self._drop(over)
            if any(share < 1 for share in over.values()):
                self.buildings[id] = self.buildings[id].doubting(THROUGH_EAVES)

    def _cut(self, id: int, region: shapely.Geometry) -> None:
        surface = self.free[id]
        outline, support = (polygons(s - region, 1.0) for s in (surface.outline, surface.support))
        self.free[id] = replace(surface, outline=outline, support=support)

    def _drop(self, ids: Collection[int]) -> None:
        """Take out openings and things, and reject their detections."""
        for id in ids:
            self.things.pop(id, None)
            if seen := self.objects.get(id):
                nowhere = shapely.MultiPolygon()
                self.objects[id] = replace(seen, accepted=False, geometry=None, outline=nowhere)
        for building in self.buildings.values():
            walls = {
                wall.id: replace(
                    wall,
                    openings=tuple(o for o in wall.openings if o.id not in ids),
                    installations=tuple(i for i in wall.installations if i.id not in ids),
                )
                for wall in building.walls
                if any(part.id in ids for part in wall.parts)
            }
            if walls:
                self.buildings[building.id] = building.with_walls(walls)

    def _openings(self) -> Iterator[tuple[Opening | Installation, shapely.Geometry]]:
        """What the walls carry, each with its outline in the photo."""
        for building in self.buildings.values():
            for wall in building.walls:
                if parts := wall.parts:
                    rings = building.points(wall, [_ring(part.box) for part in parts])
                    hulls = shapely.convex_hull(shapely.multipoints(self.sight.pixels(rings)))
                    yield from zip(parts, hulls, strict=True)

    def _opening_at(self, at: Point | None, id: int | None) -> Opening | Installation | None:
        found = [pair for pair in self._openings() if id is not None or type(pair[0]) is Opening]
        meant = _meant({part.id: outline for part, outline in found}, at, id)
        return next((part for part, _ in found if part.id == meant), None)

    def _thing_outlines(self) -> dict[int, shapely.Geometry]:
        return {
            id: shapely.multipoints(self.sight.pixels(thing_corners(thing))).convex_hull
            for id, thing in self.things.items()
        }

    def _thing_at(self, at: Point | None, id: int) -> Thing | None:
        meant = _meant(self._thing_outlines(), at, id)
        return None if meant is None else self.things[meant]


def _meant(outlines: dict[int, shapely.Geometry], at: Point | None, id: int | None) -> int | None:
    """`id` if its outline holds the pixel, or else the id of the smallest outline that does."""
    if at is None:
        return id if id in outlines else None
    holding = [each for each, outline in outlines.items() if outline.covers(shapely.Point(at))]
    return min(holding, key=lambda each: (each != id, outlines[each].area), default=None)


def _ring(box: Box) -> Array:
    """(8, 2) a box's corners and the middles of its sides, in the order of a detection's parts."""
    left, bottom, right, top = box
    return np.asarray((left, top) + FLAT_PARTS * (right - left, bottom - top))
