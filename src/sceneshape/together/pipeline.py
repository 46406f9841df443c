"""From photos that were each reconstructed alone to one site that they all show."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from sceneshape.core.camera import Camera, ScaleSource
from sceneshape.core.photo import Photo
from sceneshape.core.pose import Similarity
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.world import scale_between, to_world_frame
from sceneshape.estimation.caveats import caveats
from sceneshape.estimation.scale import DISAGREEMENT, with_given_scale, with_scale_sigma
from sceneshape.estimation.turning import Turn
from sceneshape.model.site import Site
from sceneshape.model.view import OUTDOOR
from sceneshape.options import KnownCamera, Options
from sceneshape.pipeline import Draft, draft, run_with_draft
from sceneshape.scene import Scene
from sceneshape.together.adjustment import adjusted
from sceneshape.together.bundles import Bundle, find_bundles, read_bundle
from sceneshape.together.details import one_site
from sceneshape.together.doubts import credible
from sceneshape.together.lenses import shared_lenses
from sceneshape.together.links import linked
from sceneshape.together.matching import find_features, match_all
from sceneshape.together.planes import find_stretches
from sceneshape.together.proposals import propose_blocks
from sceneshape.together.sightings import Group, Sighting, alone, in_bundle, metres_per_unit
from sceneshape.together.solids import shared_buildings, shared_ground

log = logging.getLogger(__name__)

Refit = Callable[[Sequence[Reconstruction], Sequence[int]], Sequence[Reconstruction]]

UNEDITED = "The editor's edits refer to this photo's own scene, and are not applied to the site."


@dataclass(frozen=True, eq=False)
class Single:
    """A photo that was reconstructed alone."""

    name: str  # its path, by which a COLMAP model knows it
    options: Options
    drafted: Draft
    scene: Scene

    @classmethod
    def of(cls, name: str, photo: Photo, options: Options) -> Single:
        scene, drafted = run_with_draft(photo, options)
        return cls(name, options, drafted, scene)

    @property
    def turn(self) -> Turn:
        return Turn(self.drafted.sketch.view.turns, self.drafted.photo.size)

    @property
    def upright_options(self) -> Options:
        return self.turn.options(self.options, self.drafted.photo)

    def through(self, camera: Camera) -> Draft:
        """The upright photo, fitted again with a camera that is known."""
        known = KnownCamera(camera)
        options = replace(self.upright_options, focal_px=None, fov=None, k1=None, camera=known)
        return draft(replace(self.drafted.sketch.view, turns=0), options)


def join_photos(
    singles: Sequence[Single],
    shots: Sequence[int],
    model: Path | None = None,
    refit: Refit | None = None,
) -> dict[int, Scene]:
    """The largest set of photos that connect, by their numbers, as views of one site.

    `shots` never fall, and are the same for the views of one panorama. `model` is a COLMAP model's
    folder, whose poses and points are then used. `refit` gets the bare scenes and their numbers.
    """
    numbers = [n for n, own in enumerate(singles) if own.scene.view.kind == OUTDOOR]
    singles, shots = [singles[number] for number in numbers], [shots[number] for number in numbers]
    if len(set(shots)) < 2:
        return {}
    sketches, drafts = [own.drafted.sketch for own in singles], [own.drafted for own in singles]
    if model:
        names, turns = [own.name for own in singles], [own.turn.count for own in singles]
        bundles = _disjoint([read_bundle(model, names, sketches, turns)], shots)
    else:
        features = [find_features(sketch) for sketch in sketches]
        matches = match_all(features, shots)
        lenses = shared_lenses(sketches, [own.upright_options for own in singles])
        bundles = _disjoint(find_bundles(sketches, lenses, shots, features, matches), shots)
        bundles = [adjusted(bundle, sketches, lenses, shots) for bundle in bundles]
    log.debug("bundles: %s", [sorted(bundle) for bundle in bundles])
    cameras, groups = dict[int, Camera](), list[Group]()
    for bundle in bundles:
        again = {n: singles[n].through(station.camera) for n, station in bundle.items()}
        refitted = {n: own.sketch for n, own in again.items()}
        group = in_bundle(bundle, refitted)
        if kept := [*group] if model else credible(group, shots):
            groups.append(
                group if kept == [*group] else in_bundle({n: bundle[n] for n in kept}, refitted)
            )
        for number in kept:
            cameras[number], drafts[number] = bundle[number].camera, again[number]
    if not model:
        rest = (number for number in range(len(singles)) if number not in cameras)
        for _, views in groupby(rest, shots.__getitem__):
            groups.append(alone({number: sketches[number] for number in views}))
        groups = [linked(groups, features, matches, [own.unedited for own in drafts])]
    if not groups or len({shots[number] for number in groups[0]}) < 2:
        return {}

    members = sorted(groups[0])
    sightings = [groups[0][number] for number in members]
    site, sigma, source = _solids(sightings)
    bare = []
    for number, sighting in zip(members, sightings, strict=True):
        camera = cameras.get(number, sighting.scene.camera)
        camera = replace(camera, scale_sigma=sigma, scale_source=source)
        bare.append(replace(sighting.scene.updated(camera=camera), site=site))
    placed = refit(bare, [numbers[n] for n in members]) if refit else bare
    scenes = [_furnished(drafts[n], scene) for n, scene in zip(members, placed, strict=True)]
    scenes = _in_world(scenes, [singles[number] for number in members])
    return {numbers[n]: Scene.of(own) for n, own in zip(members, one_site(scenes), strict=True)}


def _disjoint(bundles: list[Bundle], shots: Sequence[int]) -> list[Bundle]:
    """Each photo stays in the largest of its bundles."""
    kept: list[Bundle] = []
    for bundle in sorted(bundles, key=len, reverse=True):
        own = {n: station for n, station in bundle.items() if not any(n in b for b in kept)}
        kept += [own] * (len({shots[number] for number in own}) > 1)
    return kept


def _solids(sightings: Sequence[Sighting]) -> tuple[Site, float, ScaleSource]:
    """The shared ground and bare buildings, the error of their scale, and its source."""
    _, sigma, by_gps = metres_per_unit(sightings)
    ruled = any(own.scene.camera.scale_source == "objects" for own in sightings)
    ground, stretches = shared_ground(sightings), find_stretches(sightings)
    proposals = [p for n, own in enumerate(sightings) for p in propose_blocks(n, own, stretches[n])]
    site = Site(shared_buildings(proposals, sightings, ground, sigma), ground)
    return site, sigma, "gps" if by_gps else "objects" if ruled else "assumed"


def _furnished(drafted: Draft, scene: Reconstruction) -> Reconstruction:
    """The shared solids with what one photo shows on and before them, found in its level frame."""
    to_world = scene.pose.from_level
    return drafted.furnish(scene.moved(to_world.inverse)).moved(to_world)


def _at_given_scale(scenes: list[Reconstruction], singles: list[Single]) -> list[Reconstruction]:
    """Each photo's lengths, or the camera's height, have a say in the scale of all."""
    given, by_lengths = [], []
    for scene, single in zip(scenes, singles, strict=True):
        if (scaled := with_given_scale(scene, single.upright_options)) is not scene:
            given.append(
                (np.log(factor := scale_between(scene, scaled)), scaled.camera.scale_sigma)
            )
            by_lengths += [(factor, Path(single.name).name)] * bool(single.options.hints.lengths)
    if not given:
        return scenes
    logs, sigmas = np.array(given).T
    mean, sigma, notes = np.average(logs, weights=sigmas**-2), float(sigmas.min()), []
    if by_lengths and (ratio := max(by_lengths)[0] / min(by_lengths)[0]) > DISAGREEMENT:
        sigma = max(sigma, float(np.log(ratio)) / 2)
        notes.append(
            f"The lengths in the hints of {min(by_lengths)[1]} and {max(by_lengths)[1]} contradict"
            f" each other: their scales differ by a factor of {ratio:.1f}. Correct or remove one."
        )
    metres = Similarity(scale=float(np.exp(mean)))
    scenes = [with_scale_sigma(scene.moved(metres), "given", sigma) for scene in scenes]
    return [replace(scene, warnings=(*notes, *scene.warnings)) for scene in scenes]


def _in_world(scenes: list[Reconstruction], singles: list[Single]) -> list[Reconstruction]:
    """At the scale that the user gave, in the first photo's world frame, in the stored pixels."""
    scenes = _at_given_scale(scenes, singles)
    frame, finished = to_world_frame(scenes[0]), []
    for scene, single in zip(scenes, singles, strict=True):
        scene, hints = scene.updated(turns=single.turn.count).moved(frame), single.options.hints
        notes = *scene.photo.warnings, *caveats(scene), *[UNEDITED] * bool(hints.edits)
        scene = replace(scene, warnings=(*notes, *scene.warnings))
        stored = replace(single.drafted.photo, place=scene.photo.place)
        finished.append(single.turn.undone(scene, stored, hints))
    return finished
