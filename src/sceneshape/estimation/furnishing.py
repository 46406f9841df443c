"""From a scene of buildings and ground to one with all that lies on them and stands before them."""

from __future__ import annotations

import numpy as np

from sceneshape.core.arrays import Array, lookup
from sceneshape.core.detections import ON_WALLS, Detections, Labelling
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.free.alignment import resampled
from sceneshape.estimation.free.backdrop import draw_backdrop
from sceneshape.estimation.free.depth import anchored
from sceneshape.estimation.free.priors import Depth, learned_depth, with_depth_map
from sceneshape.estimation.free.surfaces import free_surfaces
from sceneshape.estimation.repeats.textures import place_repeats
from sceneshape.estimation.things.objects import Placed, place_objects
from sceneshape.model.view import SceneObject
from sceneshape.options import Options


def furnished(
    scene: Reconstruction,
    cells: Cells,
    pixel_size: Array,
    labelling: Labelling,
    unknown: Detections,
    options: Options,
) -> Reconstruction:
    """A scene in the level frame with its objects, things and free surfaces. Its solids stay.

    `unknown` are the detections of other classes than the labeler's.
    """
    backdrop = draw_backdrop(scene, cells)
    prior = learned_depth(pixel_size, scene.camera, backdrop)
    if options.depth is not None:
        values = resampled(options.depth, scene.photo.size, cells.labels.shape[::-1])
        prior = with_depth_map(prior, values, options.depth_kind, backdrop)
    depth = anchored(prior, backdrop, cells, scene.camera)
    scene = place_objects(labelling, scene, cells, depth).added_to(scene)
    scene = scene.updated(objects=tuple(_at_its_depth(o, depth, scene) for o in scene.objects))
    scene = place_repeats(unknown, scene).added_to(scene)
    scene = Placed(surfaces=free_surfaces(scene, cells, backdrop, depth)).added_to(scene)
    unlisted = unknown[~np.isin(unknown.classes, scene.candidates.classes)]
    return scene.updated(candidates=scene.candidates + unlisted, warnings=depth.warnings)


def _at_its_depth(thing: SceneObject, depth: Depth, scene: Reconstruction) -> SceneObject:
    """A window or a door on no solid, as in a far house, lies as deep as what is round it."""
    if thing.surface is not None or thing.class_name not in ON_WALLS:
        return thing
    [log] = lookup(depth.logs, thing.box.reshape(2, 2).mean(axis=0)[None], scene.photo.size)
    return thing.scaled(float(np.exp(log) / thing.position[2]))
