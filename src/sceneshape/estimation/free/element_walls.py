"""The paper's own reconstruction: each element's normal, diffused and integrated to depth."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from sceneshape.core.arrays import Array, lookup, unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import ON_WALLS, Labelling
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Relief
from sceneshape.core.outlines import fill
from sceneshape.core.photo import Photo
from sceneshape.derived.surfaces import mean_normal
from sceneshape.estimation.elements import flat_normals
from sceneshape.estimation.free.diffusion import diffuse, pairs
from sceneshape.model.surface import Surface
from sceneshape.perception.segments import segment

GRID = 96  # cells along the photo's long side
SEGMENTS = 150
ANCHOR_WEIGHT = 0.01  # of a known depth, against a step between neighbouring cells
KNOWN_WEIGHT = 1e4  # of a known normal, likewise
SIGMA_DEG = 20.0


def diffused_walls(
    surfaces: list[Surface], labelling: Labelling, photo: Photo, camera: Camera
) -> list[Surface]:
    """The surfaces, with each wall's shape taken from its textures' elements, one by one."""
    found = labelling.detections
    chosen = (labelling.textures >= 0) & np.isin(found.classes, ON_WALLS)
    if not chosen.any():
        return surfaces
    elements, textures = found[chosen], labelling.textures[chosen]
    segments = segment(photo.reduced(2 * GRID), SEGMENTS)[::2, ::2]
    shape = segments.shape
    holders = lookup(np.arange(segments.size).reshape(shape), elements.parts, photo.size)

    # A texture's support is the segments that its elements overlap.
    owners = np.full(segments.max() + 1, -1)
    owners[segments.ravel()[holders]] = textures[:, None]
    supports = owners[segments]
    normals, known = np.zeros((segments.size, 3)), np.zeros(segments.size, bool)
    normals[holders], known[holders] = flat_normals(elements.parts, camera)[:, None], True
    normals = spread(normals.reshape(*shape, 3), known.reshape(shape), supports)
    normals = unit(spread(normals, supports >= 0, np.zeros(shape, int)))

    cell = np.divide(photo.size, shape[::-1])
    pixels = (np.moveaxis(np.indices(shape)[::-1], 0, -1) + 0.5) * cell
    rays = replace(camera, k1=0.0).rays(pixels)
    result = []
    for surface in surfaces:
        if surface.kind == "wall":
            inside = np.zeros(shape, np.uint8)
            fill(inside, surface.outline, 1, (1 / cell[0], 1 / cell[1]))
            near = cv2.dilate(inside, np.ones((3, 3))) > 0
            anchors = near & known.reshape(shape) if (near.ravel() & known).any() else near
            depths = integrate(normals, rays, near, surface.geometry.intersect(rays)[0], anchors)
            form = Relief((*rays[0, 0, :2], *rays[-1, -1, :2]), depths)
            normal = mean_normal(form, surface.outline, camera)
            surface = Surface(
                surface.id,
                "wall",
                form,
                surface.outline,
                normal,
                SIGMA_DEG,
                Evidence.INFERRED,
                distance_sigma=0.2,
            )
        result.append(surface)
    return result


def spread(values: Array, known: Array, regions: Array) -> Array:
    """Values (h, w, C) spread from where they are `known`, within each of the `regions` (h, w)."""
    down, across = (1.0 * (first == second) for first, second in zip(*pairs(regions), strict=True))
    return diffuse(values, KNOWN_WEIGHT * known, (down, across))


def integrate(normals: Array, rays: Array, inside: Array, depths: Array, anchors: Array) -> Array:
    """The depths (h, w) that best have these normals `inside`, and `depths` at the `anchors`."""
    links, steps = [], []
    for a, b, *ends in zip(*pairs(inside), *pairs(normals), *pairs(rays), strict=True):
        # Two points of one plane have depths in the inverse ratio of their rays' slants.
        first, second = (np.maximum(-np.vecdot(ends[0] + ends[1], ray), 0.1) for ray in ends[2:])
        links.append(1.0 * (a & b))
        steps.append(np.log(first / second))
    weights = ANCHOR_WEIGHT * (anchors | ~inside)
    return np.exp(diffuse(np.log(depths), weights, (links[0], links[1]), (steps[0], steps[1])))
