"""The openings, storeys, things and free surfaces that the photos found on the shared solids."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import TypeVar

import numpy as np

from sceneshape.core.detections import box_overlaps
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.facades.fit import FIRST_ID
from sceneshape.model.building import Building
from sceneshape.model.opening import Installation, Opening, boxes_of
from sceneshape.model.site import Site
from sceneshape.model.surface import Surface
from sceneshape.model.thing import Thing
from sceneshape.model.wall import Wall
from sceneshape.together.votes import borne_out, density

Part = TypeVar("Part", Opening, Installation)

SAME_OPENING = 0.4  # the overlap from which two photos' boxes are averaged
SAME_SIZE = 0.12  # the share by which the sides of openings of one type may differ


def one_site(scenes: Sequence[Reconstruction]) -> list[Reconstruction]:
    """Scenes of the same solids, each furnished from its own photo, as views of one `Site`."""
    ids = count(FIRST_ID)
    versions = zip(*(scene.buildings for scene in scenes), strict=True)
    site = Site(tuple(_building(own, scenes, ids) for own in versions), scenes[0].site.ground)
    surface_ids, views, free = count(site.next_surface_id), [], list[Surface]()
    for number, scene in enumerate(scenes):
        new: dict[int | None, int] = {s.id: next(surface_ids) for s in scene.site.free_surfaces}
        free += [replace(s, id=new[s.id], view=number) for s in scene.site.free_surfaces]
        objects = tuple(replace(o, surface=new.get(o.surface, o.surface)) for o in scene.objects)
        textures = tuple(replace(t, surface=new.get(t.surface, t.surface)) for t in scene.textures)
        views.append(replace(scene.view, id=number, objects=objects, textures=textures))
    site = replace(site, things=tuple(_things(scenes, ids)), free_surfaces=tuple(free))
    return [replace(scene, view=view, site=site) for scene, view in zip(scenes, views, strict=True)]


def _building(
    versions: Sequence[Building], scenes: Sequence[Reconstruction], ids: Iterator[int]
) -> Building:
    """With the storeys that most photos count, of those that are sure, and its openings."""
    areas = [
        sum(s.outline.area for s in scene.surfaces if s.building == versions[0].id)
        / np.prod(scene.photo.size)
        for scene in scenes
    ]
    votes: Counter[int | None] = Counter(own.storeys for own in versions if own.usable)
    best, _ = max(
        zip(versions, areas, strict=True),
        key=lambda own: (own[0].usable * votes[own[0].storeys], bool(own[0].storeys), own[1]),
    )
    if votes and 2 * votes[best.storeys] <= votes.total():
        best = replace(best, reason="the photos disagree about its storeys")
    walls, types = {}, list[Opening]()
    for seen in zip(*(own.walls for own in versions), strict=True):
        openings = [
            (o, _sharpness(w, o, s)) for w, s in zip(seen, scenes, strict=True) for o in w.openings
        ]
        others = [
            (o, _sharpness(w, o, s))
            for w, s in zip(seen, scenes, strict=True)
            for o in w.installations
        ]
        wall = replace(
            seen[0],
            openings=tuple(_merged(openings, ids)),
            installations=tuple(_merged(others, ids)),
        )
        wall = borne_out(best, wall, seen, scenes)
        walls[wall.id] = replace(wall, openings=tuple(_typed(own, types) for own in wall.openings))
    return best.with_walls(walls)


def _sharpness(wall: Wall, part: Opening | Installation, scene: Reconstruction) -> float:
    """The pixels that a metre along the wall has there. What is cut or hidden has next to none."""
    pixels = density(wall, (part.box[0] + part.box[2]) / 2, scene)
    whole = not getattr(part, "cut", False)
    return float(pixels * (1 if whole else 1e-2) * (1 if part.evidence.known else 1e-4) + 1e-12)


def _merged(seen: list[tuple[Part, float]], ids: Iterator[int]) -> Iterator[Part]:
    """The sharpest sighting of each part, averaged with the others. What it overlaps is dropped."""
    seen = sorted(seen, key=lambda pair: -pair[1])
    boxes, weights = boxes_of(p for p, _ in seen), np.array([w for _, w in seen])
    overlaps, left = box_overlaps(boxes, boxes), np.ones(len(seen), bool)
    for row, (part, _) in enumerate(seen):
        if left[row]:
            same = left & (overlaps[row] > SAME_OPENING) | (np.arange(len(seen)) == row)
            x0, y0, x1, y1 = np.average(boxes[same], axis=0, weights=weights[same] ** 2).tolist()
            left &= overlaps[row] == 0
            yield replace(part, id=next(ids), box=(x0, y0, x1, y1))


def _typed(opening: Opening, types: list[Opening]) -> Opening:
    """With the number of the first of a building's `types` that it is like, or as a new one."""
    if opening.cut:
        return replace(opening, type=None)
    for number, other in enumerate(types):
        ratios = np.array([opening.width / other.width, opening.height / other.height])
        if other.kind == opening.kind and abs(ratios - 1).max() < SAME_SIZE:
            return replace(opening, type=number)
    types.append(opening)
    return replace(opening, type=len(types) - 1)


def _things(scenes: Sequence[Reconstruction], ids: Iterator[int]) -> Iterator[Thing]:
    """Each as the nearest photo places it. The error of a place grows with its distance."""
    seen = [
        (float(np.linalg.norm(thing.position - scene.pose.position)), number, thing)
        for number, scene in enumerate(scenes)
        for thing in scene.site.things
    ]
    kept: list[tuple[int, Thing]] = []
    for distance, number, thing in sorted(seen, key=lambda row: row[0]):
        if not any(
            number != other
            and own.class_name == thing.class_name
            and np.linalg.norm(own.position - thing.position) < own.size[0] / 2 + 0.1 * distance
            for other, own in kept
        ):
            kept.append((number, thing))
            yield replace(thing, id=next(ids))
