"""Objects that the detector missed, found on each wall by the look of those that it found."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import FLAT_PARTS, ON_WALLS, Detections, Labelling
from sceneshape.core.photo import Photo
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.model.surface import Surface
from sceneshape.perception.percept import Percept, Region
from sceneshape.textures.placement import cells_at, place

ELEMENT_CELLS = 9  # a side of an element in the rectified wall
SURROUND_CELLS = 2  # around it, in its template
TEMPLATE_MEMBERS = 40  # at most, that a template is the mean of
REACH = 5.0  # element sizes that the search goes beyond a texture's members
MOST_CELLS = 1200  # a side of the rectified wall
FACET_DEG = 15.0  # a curved wall is searched in flat facets that turn by this much
LINE_CELLS = 2.0  # how far off a row or a column a match may be
# For a match off the lattice, in a row or a column, and in both:
LEAST_LIKENESS = (0.8, 0.6, 0.35)  # concordance with the template
BEST_SCORES = (0.3, 0.5, 0.8)  # of a perfect one, above LEAST_SCORE
LEAST_SCORE = 0.05
LIGHTING = 0.5  # the share of a difference in mean brightness that is put down to the light
LEAST_CONTRAST = 1.0  # grey levels
LEAST_SIDE = 3.0  # pixels
LEAST_WALL = 0.5  # probability of the region under a match
TAKEN = 0.1  # overlap with an accepted object that rules a match out
GREY_SIDE = 1600  # pixels, at most, of the copy of the photo that is searched
KNOWN = 0.6  # overlap with any candidate that makes a match nothing new


@dataclass(frozen=True, eq=False)
class Chart:
    """A flat piece of wall, seen from the front and scaled so that its elements are square."""

    camera: Camera
    basis: Array  # (3, 3) rows: one cell to the right, one down, and the point of the cell (0, 0)

    def pixels(self, cells: Array) -> Array:
        """Where cells (..., 2) are in the photo; NaN behind the camera."""
        points = cells @ self.basis[:2] + self.basis[2]
        return self.camera.project(np.where(points[..., 2:] > 0, points, np.nan))

    def cells(self, pixels: Array) -> Array:
        """The cells at pixels (..., 2); very far off beyond the wall's vanishing line."""
        weights = self.camera.rays(pixels) @ np.linalg.inv(self.basis)
        return np.asarray(weights[..., :2] / np.maximum(weights[..., 2:], 1e-6))

    def moved(self, origin: Array, cell: Array) -> Chart:
        """The chart that starts at the cell `origin`, with cells of `cell` times the size."""
        steps = self.basis[:2]
        return Chart(
            self.camera, np.vstack([steps * cell[:, None], origin @ steps + self.basis[2]])
        )

    def picture(self, grey: Array, columns: int, rows: int) -> Array:
        """The first cells, from a grey copy of the photo of any size."""
        # The lens is left out: it moves the members and their matches alike.
        camera = self.camera.resized(*grey.shape[::-1])
        to_indices = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
        homography = to_indices @ camera.K @ (self.basis * [[0.5], [0.5], [1]]).T
        homography = homography @ [[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        doubled = cv2.warpPerspective(
            grey, homography, (2 * columns, 2 * rows), None, flags, borderMode=cv2.BORDER_REPLICATE
        )
        return cv2.resize(doubled, (columns, rows), interpolation=cv2.INTER_AREA)


def propose(
    photo: Photo, percept: Percept, labelling: Labelling, scene: Reconstruction
) -> Detections:
    """New candidates for the labeler: gaps in rows and columns, and close matches elsewhere."""
    found = labelling.detections
    rows = np.flatnonzero((labelling.textures >= 0) & np.isin(found.classes, ON_WALLS))
    walls = place(found[rows], photo.size, percept, scene).walls
    rows, walls = rows[walls >= 0], walls[walls >= 0]
    grey = cv2.cvtColor(photo.reduced(GREY_SIDE), cv2.COLOR_RGB2GRAY)
    proposed = Detections.empty()
    for texture, wall_id in np.unique([labelling.textures[rows], walls], axis=1).T:
        wall = scene.surface(wall_id)
        members = found[rows[(labelling.textures[rows] == texture) & (walls == wall_id)]]
        for facet, chart in _facets(members, wall, scene.camera):
            matches = _matches(facet, chart, wall, grey)
            proposed += matches[shapely.contains_xy(wall.outline, matches.centres)]
    wall_like = cells_at(percept.regions, proposed.centres, photo.size)[:, Region.WALL]
    return _new(proposed[wall_like > LEAST_WALL], labelling)


def _facets(
    members: Detections, wall: Surface, camera: Camera
) -> Iterator[tuple[Detections, Chart]]:
    """The members on each nearly flat piece of a wall, with its chart."""
    rays = camera.rays(members.centres)
    depths, normals = wall.geometry.intersect(rays)
    azimuths = camera.azimuth_deg(normals)
    facets = (azimuths - azimuths.min()) // FACET_DEG
    for rows in (facets == facet for facet in np.unique(facets)):
        right = unit(np.cross(camera.up, normals[rows].mean(axis=0)))
        centre = (rays[rows] * depths[rows, None]).mean(axis=0)
        chart = Chart(camera, np.stack([right, -camera.up, centre]))
        parts = chart.cells(members.parts[rows])
        size = np.median(parts[:, [3, 5], [0, 1]] - parts[:, [7, 1], [0, 1]], axis=0)
        if rows.sum() > 1 and (size > 0).all():
            yield members[rows], chart.moved(np.zeros(2), size / ELEMENT_CELLS)


def _matches(members: Detections, chart: Chart, wall: Surface, grey: Array) -> Detections:
    """The places on a chart that look like its members' mean."""
    side = ELEMENT_CELLS + 2 * SURROUND_CELLS
    centres = chart.cells(members.parts).mean(axis=1)
    outline = chart.cells(shapely.get_coordinates(wall.outline))
    low = np.maximum(centres.min(axis=0) - REACH * ELEMENT_CELLS, outline.min(axis=0)) - side
    high = np.minimum(centres.max(axis=0) + REACH * ELEMENT_CELLS, outline.max(axis=0)) + side
    columns, rows = np.clip(high - low, 2 * side, MOST_CELLS).astype(int).tolist()
    chart, centres = chart.moved(low, np.ones(2)), centres - low
    picture = chart.picture(grey, columns, rows).astype(np.float32)
    samples = np.clip(centres[:: len(centres) // TEMPLATE_MEMBERS + 1], 0, (columns, rows)) - 0.5
    template = np.mean([cv2.getRectSubPix(picture, (side, side), c) for c in samples], axis=0)
    if template.std() < LEAST_CONTRAST:  # it would match everywhere
        return Detections.empty()

    correlation = cv2.matchTemplate(picture, template, cv2.TM_CCOEFF_NORMED)
    highest = cv2.dilate(correlation, np.ones((ELEMENT_CELLS, ELEMENT_CELLS), np.uint8))
    ys, xs = np.nonzero((correlation >= np.maximum(highest, min(LEAST_LIKENESS)))[1:-1, 1:-1])
    ys, xs = ys + 1, xs + 1
    peaks = correlation[ys, xs]
    before, after = (
        np.column_stack([correlation[ys, xs + step], correlation[ys + step, xs]])
        for step in (-1, 1)
    )
    vertex = (after - before) / np.maximum(4 * peaks[:, None] - 2 * (after + before), 1e-6)
    spots = np.column_stack([xs, ys]) + vertex + side / 2

    lines = (abs(spots[:, None] - centres) < LINE_CELLS).any(axis=1).sum(axis=1)
    least = np.take(LEAST_LIKENESS, lines)
    patches = np.lib.stride_tricks.sliding_window_view(picture, (side, side))[ys, xs]
    # Correlation alone would take a shutter or a blind niche for the window beside it.
    differences = patches - template
    differences -= LIGHTING * differences.mean(axis=(1, 2), keepdims=True)
    likeness = 1 - (differences**2).mean(axis=(1, 2)) / (
        template.var() + patches.var(axis=(1, 2)) + 1
    )
    parts = chart.pixels(spots[:, None] + (FLAT_PARTS - 0.5) * ELEMENT_CELLS)
    boxes = np.column_stack([parts.min(axis=1), parts.max(axis=1)])
    boxes = np.clip(boxes, 0, 2 * (chart.camera.width, chart.camera.height))
    scores = LEAST_SCORE + (likeness - least) / (1 - least) * np.take(BEST_SCORES, lines)
    classes, poses = np.full(len(boxes), members.classes[0]), np.zeros(len(boxes), int)
    matches = Detections(classes, boxes, scores, poses, parts)
    return matches[(likeness > least) & (matches.sizes > LEAST_SIDE).all(axis=1)]


def _new(proposed: Detections, labelling: Labelling) -> Detections:
    """The matches that are no accepted object, no candidate and no better match."""
    known = labelling.detections
    limits = np.where(labelling.accepted, TAKEN, KNOWN)
    rivals = np.isin(known.classes, ON_WALLS)
    pairs = _touching(proposed.boxes, known.boxes[rivals], limits[rivals])
    proposed = proposed[~np.isin(np.arange(len(proposed)), pairs[0])]
    proposed = proposed[np.argsort(-proposed.scores, kind="stable")]
    worse, better = _touching(proposed.boxes, proposed.boxes, np.full(len(proposed), TAKEN))
    return proposed[~np.isin(np.arange(len(proposed)), worse[worse > better])]


def _touching(boxes: Array, others: Array, limits: Array) -> Array:
    """The pairs (2, P) of a box and another that overlap by more than the other's limit."""
    mine, theirs = shapely.box(*boxes.T), shapely.box(*others.T)
    i, j = pairs = shapely.STRtree(theirs).query(mine)
    sides = np.minimum(boxes[i, 2:], others[j, 2:]) - np.maximum(boxes[i, :2], others[j, :2])
    shared = sides.prod(axis=1)
    union = shapely.area(mine)[i] + shapely.area(theirs)[j] - shared
    return np.asarray(pairs[:, shared > limits[j] * union])
