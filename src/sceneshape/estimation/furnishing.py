"""From a scene of buildings and ground to one with all that lies on them and stands before them."""

from __future__ import annotations

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections, Labelling
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.free.alignment import resampled
from sceneshape.estimation.free.backdrop import draw_backdrop
from sceneshape.estimation.free.depth import anchored
from sceneshape.estimation.free.priors import learned_depth, with_depth_map
from sceneshape.estimation.free.surfaces import free_surfaces
from sceneshape.estimation.repeats.textures import place_repeats
from sceneshape.estimation.things.objects import Placed, place_objects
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
    scene = place_repeats(unknown, scene).added_to(scene)
    scene = Placed(surfaces=free_surfaces(scene, cells, backdrop, depth)).added_to(scene)
    unlisted = unknown[~np.isin(unknown.classes, scene.candidates.classes)]
    return scene.updated(candidates=scene.candidates + unlisted, warnings=depth.warnings)
