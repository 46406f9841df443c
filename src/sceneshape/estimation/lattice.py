"""Windows and doors, aligned to each other and linked to their neighbours in rows and columns."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections
from sceneshape.core.photo import Photo
from sceneshape.estimation.edges import Edges
from sceneshape.perception.registration import affine_maps, align, detector_noise, grey_pyramid

TOP, RIGHT, BOTTOM, LEFT = range(4)
NEIGHBOURS = 14  # the nearest elements, among which the next in a row or column is sought
MOST_GROWTH = 1.5  # in size, from one element to the next
OWN_EDGE_WEIGHT, LINK_WEIGHT = 0.4, 1.2


@dataclass(frozen=True, eq=False)
class Lattice:
    elements: Detections
    sides: Array  # (N, 4, 2) midpoints of the TOP, RIGHT, BOTTOM and LEFT sides, aligned
    kinds: Array  # (N,) see `Alignment`
    noise: Array  # (N,) pixels
    across: Array  # (L, 2) each element, and the next to its right
    upward: Array  # (M, 2) each element, and the next above it

    @property
    def centres(self) -> Array:
        return np.asarray(self.sides.mean(axis=1))

    @property
    def loose(self) -> Array:
        """(N,) pixels by which the elements may be off, where they are not aligned."""
        return detector_noise(self.elements.parts[:, ::2])

    def unlinked(self) -> Lattice:
        """The same elements, each on its own."""
        none = self.across[:0]
        return replace(self, kinds=np.full(len(self.kinds), -1), across=none, upward=none)

    def alike(self, links: Array) -> Array:
        """Which links (n, 2) join elements that are aligned to each other."""
        first, second = self.kinds[links].T
        return np.asarray((first == second) & (first >= 0))

    def link_edges(self, links: Array, side: int | None) -> Edges:
        """Edges through one side of linked elements, or, as verticals, through their centres."""
        noise = np.where(self.alike(links)[:, None], self.noise[links], self.loose[links])
        points = self.centres if side is None else self.sides[:, side]
        weights = (LINK_WEIGHT, 0.0) if side is None else (0.0, LINK_WEIGHT)
        return Edges.of(points[links], np.hypot(*noise.T), *weights)

    def edges(self) -> Edges:
        """What the rows and columns say about directions."""
        rows = self.link_edges(self.across, TOP) + self.link_edges(self.across, BOTTOM)
        return rows + self.link_edges(self.upward, None)


def own_edges(elements: Detections) -> Edges:
    """The four sides of each element whose corners were detected."""
    elements = elements[elements.poses >= 0]
    noise = np.repeat(detector_noise(elements.parts[:, ::2]), 2) * np.sqrt(2)
    level = Edges.of(elements.parts[:, [[0, 2], [6, 4]]], noise, on_wall=OWN_EDGE_WEIGHT)
    return level + Edges.of(elements.parts[:, [[0, 6], [2, 4]]], noise, upright=OWN_EDGE_WEIGHT)


def build_lattice(photo: Photo, elements: Detections) -> Lattice:
    """Align the elements that the frame does not cut, and link them."""
    elements = elements[within_frame(elements, photo.size)]
    aligned = align(grey_pyramid(photo.pixels), elements.parts[:, ::2])
    sides = (aligned.corners + np.roll(aligned.corners, -1, axis=1)) / 2
    return Lattice(elements, sides, aligned.kinds, aligned.noise, *_links(aligned.corners))


def within_frame(detections: Detections, size: tuple[int, int]) -> Array:
    """Which boxes keep clear of the photo's edges."""
    margin = 0.003 * max(size)
    boxes = detections.boxes
    return np.asarray(((boxes[:, :2] > margin) & (boxes[:, 2:] < np.subtract(size, margin))).all(1))


def chains(links: Array, count: int) -> Array:
    """A number (count,) for each element, shared by those that links (n, 2) lead to one end."""
    end = np.arange(count)
    end[links[:, 0]] = links[:, 1]
    for _ in range(max(count, 1).bit_length()):
        end = end[end]
    return end


def _links(corners: Array) -> list[Array]:
    """The pairs that are each other's nearest across, and those upward."""
    count = len(corners)
    if count < 2:
        return [np.zeros((0, 2), int)] * 2
    centres, frames = corners.mean(axis=1), affine_maps(corners)[:, :2, :2]
    points = centres.astype(np.float32)
    near = cv2.batchDistance(points, points, cv2.CV_32F, K=min(NEIGHBOURS, count))[1]
    steps = (centres[near] - centres[:, None]) @ np.linalg.pinv(frames).transpose(0, 2, 1)
    sizes = np.log(np.linalg.norm(frames, axis=1) + 1e-9)
    growth = abs(sizes[near] - sizes[:, None])
    links = []
    for axis, forward in ((0, 1), (1, -1)):
        along, aside = forward * steps[..., axis], abs(steps[..., 1 - axis])
        fits = (aside < 0.6) & (growth[..., 1 - axis] < np.log(MOST_GROWTH))
        costs = np.where(fits & (abs(along) > 0.7), abs(along) + 3 * aside, np.inf)
        ahead, behind = (np.where(sign * along > 0, costs, np.inf) for sign in (1, -1))
        own = np.arange(count)
        following, preceding = near[own, ahead.argmin(axis=1)], near[own, behind.argmin(axis=1)]
        mutual = np.isfinite(ahead.min(axis=1)) & (preceding[following] == own)
        links.append(np.stack([own, following], axis=1)[mutual])
    return links
