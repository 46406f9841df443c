"""The edits of buildings, one after the other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count, pairwise

import numpy as np
import shapely

from sceneshape import edits
from sceneshape.core.arrays import Array, unit
from sceneshape.core.evidence import Evidence
from sceneshape.core.points import Point, enclosed
from sceneshape.core.pose import Similarity
from sceneshape.core.sizes import STOREY
from sceneshape.derived.dimensions import axes_of, extent_of, front_of, ridge_points, size_of
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.edits import blocks
from sceneshape.estimation.edits.clashes import with_collisions
from sceneshape.estimation.edits.sight import EditError, Sight, applying
from sceneshape.estimation.hypotheses.buildings import EDGE_SIGMA, IDS_EACH
from sceneshape.estimation.hypotheses.footprints import USUAL_DEPTH
from sceneshape.estimation.scale import Rulers
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.roof import Roof
from sceneshape.model.wall import Wall

SMALLEST, LARGEST = 0.5, 1000.0  # metres: of a building's width, depth and height
WIDEST_GAP = 15.0  # metres between buildings that are joined
ERASED = 0.9  # share of a building's outline in the photo that a region must cover
EXACT = 1e-6  # metres


def edit_buildings(
    scene: Reconstruction, metre: float, taken: Iterable[int]
) -> tuple[tuple[Building, ...], dict[int, int], Rulers]:
    """A scene's buildings after its edits, by building the index of its edit of storeys, and the
    heights that set its scale.

    `metre` is the length in this scene of what will be a metre once it has its given scale.
    New walls and roofs avoid the surface ids that are `taken`.
    """
    site = _Site(scene, metre, taken)
    for index, edit in enumerate(scene.hints.edits):
        with applying(edit, index):
            site.apply(edit, index)
    buildings = [site.buildings[id] for id in sorted(site.buildings)]
    return tuple(with_collisions(buildings, scene.buildings, metre)), site.storeys, site.rulers


class _Site:
    def __init__(self, scene: Reconstruction, metre: float, taken: Iterable[int]) -> None:
        self.sight, self.metre = Sight(scene), metre
        self.buildings = {building.id: building for building in scene.buildings}
        self.storeys: dict[int, int] = {}
        self.rulers: Rulers = {}
        self.used = {*taken, *(id for b in scene.buildings for id in b.surface_ids)}
        # What the user typed, which later edits must keep: heights by roof, and sizes by building.
        self.heights: defaultdict[int, dict[str, float]] = defaultdict(dict)
        self.sizes: defaultdict[int, dict[int, float]] = defaultdict(dict)
        self.ridges: set[int] = set()  # the roofs whose ridges were dragged or typed

    def apply(self, edit: edits.Edit, index: int) -> None:
        if isinstance(edit, edits.Building):
            self._add(edit)
        if isinstance(edit, edits.Erase):
            self._erase(enclosed(edit.region))
        if not isinstance(edit, edits.OnWall):
            return
        building, wall = self.sight.find(self.buildings.values(), edit.wall, edit.at)
        block = building.block_of(wall)
        match edit:
            case edits.Corner() | edits.Edge() | edits.Shift():
                moved = self._keeping_ridge(self._reshaped(edit, building, block, wall), block)
                self._put(building, block, moved)
            case edits.Eaves() | edits.Ridge() | edits.Roof():
                self._put(building, block, self._topped(edit, building, block, wall))
            case edits.Width() | edits.Depth():
                self._check_size(edit.metres * self.metre)
                self.sizes[building.id][isinstance(edit, edits.Depth)] = edit.metres * self.metre
                self._store(self._as_typed(building))
            case edits.Foot():
                self._store(self._as_typed(self._footed(building, wall, edit.pixel)))
            case edits.Scale():
                if "eaves" in self.heights[block.roof.id] or not block.eaves_evidence.known:
                    raise EditError(
                        "only eaves that were found or dragged in the photo give a scale"
                    )
                sigma = float(np.hypot(front_of(building).distance_sigma, EDGE_SIGMA))
                self.rulers[f"edit {index + 1}"] = np.log(edit.metres / block.eaves), sigma
            case edits.Storeys():
                self.storeys[building.id] = index
            case edits.Split():
                self._split(edit, building, wall)
            case edits.Join():
                self._join(edit, building)
            case edits.Delete(block=True) if building.blocks[1:]:
                others = tuple(other for other in building.blocks if other is not block)
                self._store(replace(building, blocks=others))
            case edits.Delete():
                self._drop(building)

    def _reshaped(
        self,
        edit: edits.Corner | edits.Edge | edits.Shift,
        building: Building,
        block: Block,
        wall: Wall,
    ) -> Block:
        if isinstance(edit, edits.Shift):
            middle = wall.length / 2
            offset = (self.sight.place(None, edit.plan) - wall.at(middle)) @ wall.normals(middle)
            return _marked(blocks.shifted(block, wall, float(offset)), wall.id, place=True)
        end = int(edit.end == "right")
        if isinstance(edit, edits.Edge):
            point = self.sight.on_wall(edit.pixel, wall)[:2]
            return _marked(blocks.lengthened(block, wall, end, point), wall.id, length=True)
        if edit.pixel and edit.top:
            point = self.sight.at_height(edit.pixel, building.foot + block.eaves)
        else:
            point = self.sight.place(edit.pixel, edit.plan)
        return _marked(blocks.with_ends(block, wall, {end: point}), wall.id, True, True)

    def _topped(
        self,
        edit: edits.Eaves | edits.Ridge | edits.Roof,
        building: Building,
        block: Block,
        wall: Wall,
    ) -> Block:
        typed = self.heights[block.roof.id]
        if isinstance(edit, edits.Roof):
            covered = blocks.roofed(block, wall, edit.roof)
            if edit.roof == "flat":
                self.ridges.discard(block.roof.id)
                typed.pop("ridge", None)
            both = "flat" not in (edit.roof, block.roof.kind)
            return self._keeping_ridge(covered, block) if both else covered
        typed.pop(edit.name, None)
        if edit.pixel is None:
            height = typed[edit.name] = (edit.metres or 0) * self.metre
        elif isinstance(edit, edits.Eaves):
            height = float(self.sight.on_wall(edit.pixel, wall)[2] - building.foot)
        else:
            ray, middle = self.sight.ray(edit.pixel), ridge_points(block).mean(axis=0)
            rise = ray[2] * np.hypot(*(middle - self.sight.eye[:2])) / np.hypot(*ray[:2])
            height = float(self.sight.eye[2] + rise - building.foot)
        self._check_size(height)
        if isinstance(edit, edits.Ridge):
            self.ridges.add(block.roof.id)
            block = blocks.with_ridge(block, height)
            return replace(block, roof=replace(block.roof, evidence=Evidence.GIVEN))
        raised = replace(block, eaves=height, eaves_evidence=Evidence.GIVEN)
        seen = block.roof.evidence == Evidence.MEASURED or block.roof.id in self.ridges
        return self._keeping_ridge(raised, block) if seen else raised

    def _keeping_ridge(self, block: Block, before: Block) -> Block:
        """The block with its ridge at the height that it had, if it can be or if it must be."""
        try:
            return blocks.with_ridge(block, before.ridge)
        except EditError:
            if block.roof.id in self.ridges:
                raise
            return block

    def _footed(self, building: Building, wall: Wall, pixel: Point) -> Building:
        """The building scaled about the camera, until its wall meets the ground at a pixel."""
        eye = self.sight.eye
        now, wanted = self.sight.on_wall(pixel, wall)[:2], self.sight.place(pixel)
        factor = float(np.hypot(*(wanted - eye[:2])) / np.hypot(*(now - eye[:2])))
        building = building.moved(Similarity(shift=eye * (1 - factor), scale=factor))
        front = front_of(building)
        foot = float(self.sight.ground.height(front.at(front.length / 2)))
        lifted = (replace(b, eaves=b.eaves + building.foot - foot) for b in building.blocks)
        marked = (_marked(block, wall.id, place=True) for block in lifted)
        return replace(building, foot=foot, blocks=tuple(marked))

    def _as_typed(self, building: Building) -> Building:
        """The building with the heights, the width and the depth that were typed for it."""
        typed = []
        for block in building.blocks:
            heights = self.heights[block.roof.id]
            block = replace(block, eaves=heights.get("eaves", block.eaves))
            typed.append(
                blocks.with_ridge(block, heights["ridge"]) if "ridge" in heights else block
            )
        building, sizes = replace(building, blocks=tuple(typed)), self.sizes[building.id]
        for _ in range(60):  # one round is exact, unless walls are round or skew
            wrong = [a for a in sizes if abs(size_of(building)[int(a)] - sizes[a]) > EXACT / 2]
            if not wrong:
                return building
            for axis in wrong:
                building = self._stretched(building, int(axis), sizes[axis])
        raise EditError("its shape allows no such width and depth: drag its walls in the plan")

    def _stretched(self, building: Building, axis: int, size: float) -> Building:
        """The front stays in its plane, and so does the side that is better known."""
        axes, (low, high), front = axes_of(building), extent_of(building), front_of(building)
        sides = [blocks.neighbour(building.blocks[0], front, end) for end in (0, 1)]
        ranges = [np.hypot(*(end - self.sight.eye[:2])) for end in (front.start, front.end)]
        kept = min((0, 1), key=lambda end: (not sides[end].evidence.known, ranges[end]))
        if axis:
            fixed, way = float(front.start @ axes[1]), unit(sides[kept].end - sides[kept].start)
            way = way / (way @ axes[1]) if abs(way @ axes[1]) > blocks.IN_LINE else axes[1]
            gain, least = (size - (high - low)[1]) / max(high[1] - fixed, EXACT), 0.0
        else:
            fixed, way = (high if kept else low)[0], axes[0]
            gain, least = size / (high - low)[0] - 1, -np.inf

        def move(point: Array) -> Array:
            return np.asarray(point + way * gain * max(point @ axes[axis] - fixed, least))

        stretched = []
        for block in building.blocks:
            moved = self._keeping_ridge(blocks.with_corners(block, move), block)
            stretched.append(_marked(moved, (sides[kept] if axis else front).id, length=True))
        return replace(building, blocks=tuple(stretched))

    def _split(self, edit: edits.Split, building: Building, wall: Wall) -> None:
        point = self.sight.on_wall(edit.pixel, wall) if edit.pixel else None
        place = wall.locate(self.sight.place(None, edit.plan) if point is None else point)
        point, along = wall.at(place), wall.normals(place)[::-1] * (-1, 1)
        halves = [
            [
                self._keeping_ridge(piece, block)
                for block in building.blocks
                for piece in blocks.cut(block, point, way)
            ]
            for way in (along, -along)
        ]
        halves.sort(key=lambda half: -sum(block.footprint.area for block in half))
        if not halves[1]:
            raise EditError(
                "the cut runs along the building's edge, and leaves nothing to split off"
            )
        for half, id in zip(halves, (building.id, self._free_id(edit.id)), strict=True):
            kept = set(building.surface_ids) if id == building.id else set()
            largest = max(block.footprint.area for block in half)
            half.sort(key=lambda block: block.footprint.area < largest / 4)  # a sliver is not main
            own = tuple(self._numbered(block, kept, self._surface_ids(id)) for block in half)
            self._store(replace(building, id=id, blocks=own, reason="ok"))
            if building.id in self.storeys:
                self.storeys[id] = self.storeys[building.id]

    def _numbered(self, block: Block, kept: set[int], fresh: Iterator[int]) -> Block:
        """The block with new ids for those that are not in `kept`, each of which serves once."""

        def number(id: int) -> int:
            own = id if id in kept else next(fresh)
            kept.discard(id)
            return own

        roof = replace(block.roof, id=number(block.roof.id))
        self.heights[roof.id] = dict(self.heights[block.roof.id])
        self.ridges |= {roof.id} if block.roof.id in self.ridges else set()
        walls = tuple(replace(wall, id=number(wall.id)) for wall in block.walls)
        return replace(block, roof=roof, walls=walls)

    def _join(self, edit: edits.Join, building: Building) -> None:
        other = self.sight.find(self.buildings.values(), edit.other, edit.other_at)[0]
        if other is building:
            raise EditError("these walls are already of one building")
        if (gap := building.footprint.distance(other.footprint) / self.metre) > WIDEST_GAP:
            raise EditError(
                f"they stand {gap:.0f} m apart: drag the foot of one to its place first"
            )
        drop = other.foot - building.foot
        if drop and any(self.heights[block.roof.id] for block in other.blocks):
            drop = 0.0  # typed heights count from the foot
        added = (replace(block, eaves=block.eaves + drop) for block in other.blocks)
        if other.id in self.storeys:
            self.storeys.setdefault(building.id, self.storeys[other.id])
        self._drop(other)
        self._store(replace(building, blocks=(*building.blocks, *added), reason="ok"))

    def _add(self, edit: edits.Building) -> None:
        place = self.sight.place if edit.pixels else partial(self.sight.place, None)
        start, end = map(place, edit.pixels or edit.plans or ())
        self._check_size(float(np.hypot(*(end - start))))
        front = Wall(-1, start, end)
        if (self.sight.eye[:2] - start) @ front.normals(0.0) < 0:
            front = Wall(-1, end, start)
        back = -front.normals(0.0) * min(USUAL_DEPTH * self.metre, 1.5 * front.length)
        ring = pairwise([front.end, front.end + back, front.start + back, front.start])
        drawn = replace(blocks.given(front), length_evidence=Evidence.GIVEN)
        foot = float(self.sight.ground.height((start + end) / 2))
        block = Block((drawn, *(Wall(-1, *side) for side in ring)), 2 * STOREY.metres, Roof(-1))
        if edit.eaves:
            eaves = float(self.sight.on_wall(edit.eaves, front)[2] - foot)
            block = replace(block, eaves=eaves, eaves_evidence=Evidence.GIVEN)
        id = self._free_id(edit.id)
        share = self.sight.scene.camera.scale_sigma if edit.eaves else 0.5
        block = self._numbered(block, set(), self._surface_ids(id))
        self._store(Building(id, foot, (block,), share * block.eaves))

    def _erase(self, region: shapely.Geometry) -> None:
        frame = shapely.box(0, 0, *self.sight.scene.photo.size)
        for building in list(self.buildings.values()):
            corners = self.sight.pixels(np.vstack([face.ring for face in building.faces()]))
            seen = shapely.multipoints(corners).convex_hull & frame
            if (seen & region).area > ERASED * seen.area:
                self._drop(building)

    def _put(self, building: Building, old: Block, new: Block) -> None:
        own = tuple(new if block is old else block for block in building.blocks)
        self._store(replace(building, blocks=own))

    def _store(self, building: Building) -> None:
        """Keep a changed building, if it is possible."""
        before = self.buildings.get(building.id)
        if (fault := self._fault(building)) and not (before and self._fault(before)):
            raise EditError(fault)
        based = []
        for block in building.blocks:
            lowest = self.sight.ground.height(shapely.get_coordinates(block.footprint)).min()
            based.append(replace(block, base=min(float(lowest) - building.foot, block.eaves / 2)))
        building = replace(building, blocks=tuple(based))
        if "eaves" in self.heights[building.blocks[0].roof.id]:
            building = replace(building, height_sigma_m=0.0)
        elif building.blocks[0].eaves_evidence == Evidence.GIVEN:
            shares = self.sight.scene.camera.scale_sigma, front_of(building).distance_sigma
            building = replace(
                building, height_sigma_m=float(np.hypot(*shares) * building.height_m)
            )
        # A typed size gives way to a later drag.
        typed, size = self.sizes[building.id], size_of(building)
        self.sizes[building.id] = {a: s for a, s in typed.items() if abs(size[int(a)] - s) < EXACT}
        self.buildings[building.id] = building

    def _drop(self, building: Building) -> None:
        del self.buildings[building.id]
        self.storeys.pop(building.id, None)
        self.sizes.pop(building.id, None)

    def _fault(self, building: Building) -> str | None:
        eye = self.sight.eye
        under = building.foot + building.ridge_m > eye[2]
        if under and shapely.contains_xy(building.footprint, *eye[:2]):
            return "the camera would be inside the building"
        return self._misfit(*size_of(building), *(block.eaves for block in building.blocks))

    def _misfit(self, *lengths: float) -> str | None:
        for metres in np.divide(lengths, self.metre):
            if not SMALLEST <= metres <= LARGEST:
                limits = f"a building measures from {SMALLEST:g} to {LARGEST:,.0f} m each way"
                return f"{limits}, and this one would measure {metres:,.1f} m"
        return None

    def _check_size(self, length: float) -> None:
        if fault := self._misfit(length):
            raise EditError(fault)

    def _free_id(self, wanted: int) -> int:
        return next(id for id in count(wanted) if id not in self.buildings)

    def _surface_ids(self, building: int) -> Iterator[int]:
        for id in count(IDS_EACH * (building + 1)):
            if id not in self.used:
                self.used.add(id)
                yield id


def _marked(block: Block, id: int, place: bool = False, length: bool = False) -> Block:
    """The block with the place or the length of one of its walls marked as given."""

    def mark(wall: Wall) -> Wall:
        wall = blocks.given(wall) if place else wall
        return replace(wall, length_evidence=Evidence.GIVEN) if length else wall

    return replace(block, walls=tuple(mark(w) if w.id == id else w for w in block.walls))
