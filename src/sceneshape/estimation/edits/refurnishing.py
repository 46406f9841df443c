"""What lies on and before edited buildings. It is found anew, but an edit invents none of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count

import numpy as np
import shapely

from sceneshape.core.evidence import Evidence
from sceneshape.core.outlines import polygons
from sceneshape.derived.dimensions import front_of
from sceneshape.derived.facades.elevation import foreground
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.facades.fit import LIKELY
from sceneshape.model.block import SAME_POINT
from sceneshape.model.building import UNSURE, Building
from sceneshape.model.opening import Opening
from sceneshape.model.surface import Surface
from sceneshape.model.wall import Wall

SAME_SURFACE = 0.5  # overlap of two outlines
CRACK = 0.5  # pixels between outlines that meet


def refurnished(
    sketch: Reconstruction,
    buildings: tuple[Building, ...],
    unedited: Reconstruction,
    furnish: Callable[[Reconstruction], Reconstruction],
) -> Reconstruction:
    """The sketch with other buildings, furnished. `unedited` is the same with its own."""
    untouched = {building.id for building in buildings if building in sketch.buildings}
    scene = sketch.updated(buildings=buildings)
    ignored = polygons(scene.view.ignored | _vacated(scene, unedited, untouched))
    scene = furnish(scene.updated(ignored=ignored).seen_as(scene))
    scene = _renumbered(_without_new_bodies(scene, unedited), unedited)
    scene = scene.updated(buildings=tuple(_left_alone(scene, unedited, untouched)))
    old, finished = {b.id: b for b in unedited.buildings if b.id not in untouched}, []
    for building in scene.buildings:
        if before := old.get(building.id):
            building = _without_new_storeys(_without_new_dormers(building, before, scene), before)
        finished.append(building)
    return scene.updated(buildings=tuple(finished))


def _vacated(
    scene: Reconstruction, unedited: Reconstruction, untouched: set[int]
) -> shapely.Geometry:
    """The pixels that a building has given up, and that no measured wall takes over.

    They show what the user has taken away, so they are evidence of nothing else.
    """
    built, was_built = (
        [surface for surface in each.surfaces if surface.building is not None]
        for each in (scene, unedited)
    )
    left = shapely.union_all([s.outline for s in was_built if s.building not in untouched])
    taken = [s.outline for s in built if s.building not in untouched or s.evidence.known]
    kept = shapely.union_all([*taken, foreground(unedited)])
    return left.buffer(CRACK, join_style="bevel") - kept.buffer(2 * CRACK, join_style="bevel")


def _without_new_bodies(scene: Reconstruction, unedited: Reconstruction) -> Reconstruction:
    """The scene with only those free surfaces in its mesh that were there before."""
    drawn = [s.outline for s in unedited.site.free_surfaces if s.body != "none"]
    before = shapely.union_all(shapely.make_valid([*drawn, shapely.MultiPolygon()]))

    def kept(surface: Surface) -> Surface:
        known = (surface.outline & before).area > SAME_SURFACE * surface.outline.area
        return surface if known else replace(surface, body="none")

    return scene.updated(free_surfaces=tuple(map(kept, scene.site.free_surfaces)))


def _without_new_dormers(building: Building, before: Building, scene: Reconstruction) -> Building:
    """A window that the roof now covers goes back to its wall, unless a dormer was seen there."""
    found = scene.candidates
    dormers = found.boxes[(found.classes == "dormer") & (found.scores >= LIKELY)]
    dormers = shapely.union_all(shapely.box(*dormers.T))
    lying = {o.id for each in scene.buildings for o in _set_in(*each.walls)}
    lost = {
        o.id
        for o in _set_in(*before.walls)
        if o.id not in lying and not dormers.covers(shapely.box(*scene.objects[o.id].box).centroid)
    }
    old, walls = {wall.id: wall for wall in before.walls}, {}
    for wall in building.walls:
        raised = [opening for opening in wall.openings if opening.id in lost]
        openings = [opening for opening in wall.openings if opening.id not in lost]
        if (was := old.get(wall.id)) and _in_line(wall, was):
            for opening in (opening for opening in was.openings if opening.id in lost):
                box = np.add(opening.box, (float(wall.locate(was.start)), 0.0) * 2)
                if 0 < box[::2].mean() < wall.length:
                    openings.append(replace(opening, box=tuple(box.tolist()), type=None))
        own = (p for p in wall.installations if p.kind != "dormer" or not any(map(p.holds, raised)))
        walls[wall.id] = replace(wall, openings=tuple(openings), installations=tuple(own))
    return building.with_walls(walls)


def _without_new_storeys(building: Building, before: Building) -> Building:
    """A building that stays in its place gains a storey only with a new row of openings."""
    front = front_of(building)
    stays = any(wall.id == front.id and _in_line(front, wall) for wall in before.walls)
    sill = max((opening.box[1] for opening in _set_in(*building.walls)), default=0)
    lintel = max((opening.box[3] for opening in _set_in(*before.walls)), default=0)
    gains = len(building.levels) > len(before.levels)
    if not (stays and gains and sill < lintel and before.storeys_evidence != Evidence.ASSUMED):
        return building
    walls = {}
    for wall in building.walls:
        kept = (o for o in wall.openings if o.evidence.known or o.box[3] < before.height_m)
        walls[wall.id] = replace(wall, openings=tuple(kept))
    return replace(building.with_walls(walls), levels=before.levels).doubting(UNSURE)


def _set_in(*walls: Wall) -> Iterator[Opening]:
    """The detected openings of walls, without those of their dormers."""
    for wall in walls:
        dormers = [part for part in wall.installations if part.kind == "dormer"]
        seen = (opening for opening in wall.openings if opening.evidence.known)
        yield from (o for o in seen if not any(dormer.holds(o) for dormer in dormers))


def _in_line(wall: Wall, other: Wall) -> bool:
    ends = np.array([other.start, other.end])
    return bool(abs(wall.at(wall.locate(ends)) - ends).max() < SAME_POINT)


def _left_alone(
    scene: Reconstruction, unedited: Reconstruction, untouched: set[int]
) -> Iterator[Building]:
    """The buildings, of which the untouched keep their storeys and their openings.

    They lose an opening that is now another's, and gain those that an edit has uncovered
    on a measured wall.
    """
    old = {building.id: building for building in unedited.buildings if building.id in untouched}
    kept = {part.id for b in old.values() for wall in b.walls for part in wall.parts}
    edited = [building for building in scene.buildings if building.id not in old]
    lost = {part.id for building in edited for wall in building.walls for part in wall.parts}
    for building in scene.buildings:
        walls = {}
        for before, now in zip(old.get(building.id, building).walls, building.walls, strict=True):
            stay = [opening for opening in before.openings if opening.id not in lost]
            shown = now.openings if now.evidence.known else ()
            found = (o for o in shown if o.id not in kept and o.evidence.known)
            new = [replace(o, type=None) for o in found if not any(map(o.overlaps, stay))]
            if building.id in old and (*stay, *new) != before.openings:
                walls[before.id] = replace(before, openings=(*stay, *new))
        building = old.get(building.id, building)
        yield building.with_walls(walls) if walls else building


def _renumbered(scene: Reconstruction, unedited: Reconstruction) -> Reconstruction:
    """The scene with the ids that its free surfaces had before the edits."""
    fresh = count(max(scene.site.next_surface_id, unedited.site.next_surface_id))
    old, ids = {s.id: s.outline for s in unedited.site.free_surfaces}, {}
    for surface in scene.site.free_surfaces:
        own = surface.outline
        same = (
            id
            for id, outline in old.items()
            if (own & outline).area > SAME_SURFACE * max(own.area, outline.area)
        )
        ids[surface.id] = next(same, None) or next(fresh)
        old.pop(ids[surface.id], None)
    changed: dict[int | None, int] = {id: new for id, new in ids.items() if id != new}
    return scene.updated(
        free_surfaces=tuple(replace(s, id=ids[s.id]) for s in scene.site.free_surfaces),
        **{
            name: tuple(
                replace(each, surface=changed[each.surface]) if each.surface in changed else each
                for each in getattr(scene, name)
            )
            for name in ("objects", "textures")
        },
    )
