"""A fitted scene with the user's edits, without fitting it again."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np

from sceneshape.core.errors import InputError
from sceneshape.core.pose import Similarity
from sceneshape.derived.reconstruction import Reconstruction, once
from sceneshape.derived.world import to_world_frame
from sceneshape.estimation.edits.buildings import edit_buildings
from sceneshape.estimation.edits.sight import Sight
from sceneshape.estimation.scale import with_given_scale
from sceneshape.model.building import Building
from sceneshape.options import Options

MOST_ROUNDS = 4
SAME_SURFACE = 0.5  # overlap of two outlines


def with_edited_buildings(
    sketch: Reconstruction,
    unedited: Reconstruction,
    furnish: Callable[[Reconstruction], Reconstruction],
    options: Options,
) -> tuple[Reconstruction, dict[int, int]]:
    """The scene at its given scale, and what `edit_details` needs to know of its storeys.

    `furnish` adds to a sketch what lies on and before its buildings, and made `unedited`.
    Typed metres depend on the scale, and a known length may lie on an edited wall: so it repeats.
    """
    sketch, metre = replace(sketch, hints=options.hints), 1.0
    taken = [surface.id for surface in unedited.site.free_surfaces]
    typed = any(getattr(edit, "metres", None) for edit in options.hints.edits)
    if typed:
        with suppress(InputError):  # a known length may lie on what only an edit adds
            metre = _metre(sketch, with_given_scale(unedited, options))
    for _ in range(MOST_ROUNDS):
        buildings, storeys = edit_buildings(sketch, metre, taken)
        scene = replace(unedited, hints=options.hints)
        if buildings != sketch.buildings:
            scene = _renumbered(furnish(sketch.updated(buildings=buildings)), unedited)
            untouched = {building.id for building in buildings if building in sketch.buildings}
            scene = scene.updated(buildings=tuple(_left_alone(scene, unedited, untouched)))
        scene = with_given_scale(scene, options)
        if not typed:
            break
        before, metre = metre, _metre(sketch, scene)
        if np.isclose(before, metre, rtol=1e-7):
            break
    return scene, storeys


def to_kept_frame(scene: Reconstruction, unedited: Reconstruction) -> Similarity:
    """The move into the world frame that the scene has without its edits."""
    frame = _frame(unedited)
    if scene.origin:
        own = to_world_frame(scene)
        return replace(frame, shift=Similarity(frame.turn - own.turn).points(own.shift))
    return replace(frame, shift=frame.shift / _metre(unedited, scene))


_frame = once(to_world_frame)


def _metre(scene: Reconstruction, scaled: Reconstruction) -> float:
    """The length in a scene of what is a metre in a scaled copy."""
    return Sight(scene).eye_height / Sight(scaled).eye_height


def _left_alone(
    scene: Reconstruction, unedited: Reconstruction, untouched: set[int]
) -> Iterator[Building]:
    """The buildings, of which the untouched keep their storeys and their openings.

    They lose an opening that is now another's, and gain those that an edit has uncovered.
    """
    old = {building.id: building for building in unedited.buildings if building.id in untouched}
    kept = {part.id for b in old.values() for wall in b.walls for part in wall.parts}
    edited = [building for building in scene.buildings if building.id not in old]
    lost = {part.id for building in edited for wall in building.walls for part in wall.parts}
    for building in scene.buildings:
        walls = {}
        for before, now in zip(old.get(building.id, building).walls, building.walls, strict=True):
            stay = [opening for opening in before.openings if opening.id not in lost]
            found = (o for o in now.openings if o.id not in kept and o.evidence.known)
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
