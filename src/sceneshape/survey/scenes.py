"""A photo's own scene, or the site of several, refitted to the footprints round it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import shapely

from sceneshape.core.photo import Photo
from sceneshape.core.place import Place
from sceneshape.core.pose import Similarity
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.sightings import Sighting, bearings, sighting_of
from sceneshape.derived.world import scale_between
from sceneshape.estimation.scale import with_scale_sigma
from sceneshape.model.building import Building
from sceneshape.options import Options
from sceneshape.perception.runtime import one_blas_thread
from sceneshape.pipeline import Draft, finish, run_with_draft
from sceneshape.scene import Scene
from sceneshape.survey.footprints import Nearby, displaced, offsets
from sceneshape.survey.meetings import Meeting, second_thoughts
from sceneshape.survey.merging import merge
from sceneshape.survey.outlines import Plot, mapped_buildings
from sceneshape.survey.readings import AMBIGUOUS, Joined, Reading, join_photo

Shown = TypeVar("Shown", bound=Reconstruction)

LEAST_SCALE_SIGMA = 0.03
AGREED = 4.0  # metres between the places at which two photos put the site
CONTRADICTED = "its footprint gives it another height or other storeys"


def run_on_map(
    views: Sequence[tuple[Photo, Options]], nearby: Nearby
) -> tuple[list[Scene], list[Sighting], Meeting]:
    """For a photo, or each view of a panorama: its scene, and what it showed without the map."""
    with one_blas_thread():
        alone = [run_with_draft(*view) for view in views]
        scenes, drafts = [scene for scene, _ in alone], [drafted for _, drafted in alone]
        sightings = [sighting_of(scene) for scene in scenes]
        joined = join_photo(sightings, nearby.shapes, nearby.habits)
        good = joined.good(nearby.habits)
        placed = bool(joined.readings) and (good if nearby.believed is None else nearby.believed)
        for view, (_, options) in enumerate(views if placed else ()):
            scene, sighting = scenes[view], sightings[view]
            if good and _sure(joined, view) and not options.hints.edits:
                refitted = _refitted(drafts[view], scene, sighting, joined, view, nearby)
                scenes[view] = checked(finish(refitted, options), joined.readings, nearby.ids)
            else:
                scenes[view] = _placed(scene, _to_map(scene, sighting, joined, view), nearby)
    return scenes, sightings, Meeting(joined, placed)


def checked(scene: Scene, readings: Sequence[Reading], ids: Sequence[str]) -> Scene:
    """A building is not usable where this photo's row for its footprint says otherwise.

    The row has the map's distance, and weighs the storeys against the height. A building may have
    kept the photo's distance, and its storeys are only counted.
    """

    def contradicted(building: Building) -> bool:
        own = [reading for reading in readings if ids[reading.footprint] == building.footprint_id]
        row = merge({"": own}) if own and building.usable else None
        if not (row and row.reason == "ok" and row.height and row.storeys):
            return False
        higher = abs(building.height_m - row.height.value) > row.height.sigma
        return higher or abs((building.storeys or 0) - row.storeys.value) > 1

    buildings = (replace(b, reason=CONTRADICTED) if contradicted(b) else b for b in scene.buildings)
    return scene.updated(buildings=tuple(buildings))


def site_on_map(
    scenes: Sequence[Reconstruction], shots: Sequence[int], nearby: Sequence[Nearby | None]
) -> Sequence[Reconstruction]:
    """Bare scenes of one site, with the footprints round each. The others correct a wrong GPS.

    Each shot is joined on its own. The one that the others agree with most places them all.
    """
    sightings, offers = [sighting_of(scene) for scene in scenes], []
    groups = ([n for n, own in enumerate(shots) if own == shot] for shot in sorted(set(shots)))
    located = [(views, around) for views in groups if (around := nearby[views[0]])]
    joins = [join_photo([sightings[n] for n in views], own.shapes) for views, own in located]
    thoughts = second_thoughts(joins)
    for (views, around), joined, (habits, again) in zip(located, joins, thoughts, strict=True):
        if again:
            joined = join_photo([sightings[n] for n in views], around.shapes, habits)
        for view, number in enumerate(views if joined.good(habits) else ()):
            if readings := _sure(joined, view):
                move = _to_map(scenes[number], sightings[number], joined, view)
                offers.append((move, around, readings, joined.scale_sigmas[view]))
    if not offers:
        return scenes
    probes = np.array([wall.start for own in scenes[0].buildings for wall in own.blocks[0].walls])
    places = [
        move.points(probes) + offsets(offers[0][1].position, *own.position)
        for move, own, *_ in offers
    ]
    apart = np.linalg.norm(np.subtract(places, np.array(places)[:, None]), axis=-1).mean(axis=-1)
    best = int(apart.sum(axis=1).argmin())
    agreeing = [offer for offer, metres in zip(offers, apart[best], strict=True) if metres < AGREED]
    move, around, _, sigma = offers[best]
    scaled = Similarity(scale=move.scale)
    walls = [
        wall.moved(scene.pose.from_level.then(scaled))
        for scene, sighting in zip(scenes, sightings, strict=True)
        for wall in sighting.walls
    ]
    scenes = [_mapped_scale(own.moved(scaled), sigma) for own in scenes]
    scenes = [_placed(own, replace(move, scale=1.0), around) for own in scenes]
    back, plots = replace(move, scale=1.0).inverse, dict[str, Plot]()
    for _, own, readings, _ in agreeing:
        shift = Similarity(shift=np.append(offsets(around.position, *own.position), 0))
        for plot in _plots(readings, own, shift.then(back)):
            before = plots[plot.id].reading.buildings if plot.id in plots else ()
            reading = replace(plot.reading, buildings=(*before, *plot.reading.buildings))
            plots[plot.id] = replace(plot, reading=reading)
    site = replace(scenes[0].site, buildings=mapped_buildings(scenes, walls, [*plots.values()]))
    return [replace(scene, site=site) for scene in scenes]


def _refitted(
    drafted: Draft, scene: Scene, sighting: Sighting, joined: Joined, view: int, nearby: Nearby
) -> Draft:
    sketch, scale = drafted.sketch, Similarity(scale=joined.scales[view])
    sketch = sketch.moved(Similarity(scale=scale_between(sketch, scene) * scale.scale))
    move = replace(_to_map(sketch, sighting, joined, view), scale=1.0)
    sketch = _placed(_mapped_scale(sketch, joined.scale_sigmas[view]), move, nearby)
    plots = _plots(_sure(joined, view), nearby, move.inverse)
    walls = [wall.moved(scale) for wall in sighting.walls]
    sketch = sketch.updated(buildings=mapped_buildings([sketch], walls, plots))
    photo = replace(drafted.photo, place=sketch.photo.place)
    return Draft(sketch, drafted.furnish, drafted.furnish(sketch), photo)


def _plots(readings: list[Reading], nearby: Nearby, to_world: Similarity) -> list[Plot]:
    shapes = shapely.transform(nearby.shapes, to_world.points)
    return [Plot(nearby.ids[own.footprint], shapes[own.footprint], own) for own in readings]


def _sure(joined: Joined, view: int) -> list[Reading]:
    readings = (own for own in joined.readings if own.view == view and own.buildings)
    return [own for own in readings if own.reason != AMBIGUOUS]


def _to_map(scene: Reconstruction, sighting: Sighting, joined: Joined, view: int) -> Similarity:
    """From a scene's world frame to metres east and north of the photo's stated position."""
    turn = -np.radians(sighting.heading_deg + joined.turn_deg)
    from_level = Similarity(turn, np.array([joined.east, joined.north, 0]), joined.scales[view])
    return scene.pose.from_level.inverse.then(from_level)


def _mapped_scale(scene: Reconstruction, sigma: float) -> Reconstruction:
    return with_scale_sigma(scene, "footprints", max(sigma, LEAST_SCALE_SIGMA))


def _placed(scene: Shown, to_map: Similarity, nearby: Nearby) -> Shown:
    """With the position and the heading that the map gives it."""
    pose = scene.pose.moved(to_map)
    longitude, latitude = displaced(nearby.position, pose.position[:2])
    place = Place(latitude, longitude, float(np.degrees(bearings(pose.rotation[:, 2])) % 360))
    return scene.updated(photo=replace(scene.photo, place=place))
