"""The paper's own reconstruction: each element's normal, diffused and integrated to depth."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import ON_WALLS, Labelling
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Relief
from sceneshape.core.outlines import fill
from sceneshape.core.photo import Photo
from sceneshape.derived.surfaces import mean_normal
from sceneshape.estimation.cells import lookup
from sceneshape.estimation.elements import flat_normals
from sceneshape.model.surface import Surface
from sceneshape.perception.segments import segment

GRID = 96  # cells along the photo's long side
SEGMENTS = 150
ANCHOR_WEIGHT = 0.01  # of a known depth, against a step between neighbouring cells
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
    normals = diffuse(normals.reshape(*shape, 3), known.reshape(shape), supports)
    normals = unit(diffuse(normals, supports >= 0, np.zeros(shape, int)))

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


def diffuse(values: Array, known: Array, regions: Array) -> Array:
    """Values (h, w, C) spread from where they are `known`, within each of the `regions` (h, w)."""
    first, second = _neighbours(known.shape)
    linked = regions.ravel()[first] == regions.ravel()[second]
    steps = _differences(first[linked], second[linked], known.size)
    weights = np.where(known, 1e6, 1e-9).ravel()
    system = steps.T @ steps + sparse.diags_array(weights)
    solved = splu(system.tocsc()).solve(weights[:, None] * values.reshape(known.size, -1))
    return np.asarray(solved.reshape(values.shape))


def integrate(normals: Array, rays: Array, inside: Array, depths: Array, anchors: Array) -> Array:
    """The depths (h, w) that best have these normals `inside`, and `depths` at the `anchors`."""
    first, second = _neighbours(inside.shape)
    linked = inside.ravel()[first] & inside.ravel()[second]
    first, second = first[linked], second[linked]
    normals, rays = normals.reshape(-1, 3), rays.reshape(-1, 3)
    between = normals[first] + normals[second]
    # Two points of one plane have depths in the inverse ratio of their rays' slants.
    slants = [np.maximum(-(between * rays[ends]).sum(axis=1), 0.1) for ends in (first, second)]
    steps = _differences(first, second, inside.size)
    weights = np.where(anchors | ~inside, ANCHOR_WEIGHT, 1e-9).ravel()
    wanted = steps.T @ np.log(slants[0] / slants[1]) + weights * np.log(depths).ravel()
    solved = splu((steps.T @ steps + sparse.diags_array(weights)).tocsc()).solve(wanted)
    return np.asarray(np.exp(solved).reshape(inside.shape))


def _neighbours(shape: tuple[int, ...]) -> tuple[Array, Array]:
    cells = np.arange(np.prod(shape)).reshape(shape)
    first = np.concatenate([cells[:, :-1].ravel(), cells[:-1].ravel()])
    return first, np.concatenate([cells[:, 1:].ravel(), cells[1:].ravel()])


def _differences(first: Array, second: Array, count: int) -> sparse.csr_array:
    """The matrix that takes values at `count` cells to each second cell's less its first's."""
    cells = sparse.eye_array(count, format="csr")
    return cells[second] - cells[first]
