"""A roof over a merged footprint, no higher than the photos' skylines allow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.model.block import Block
from sceneshape.perception.percept import Region
from sceneshape.together.sightings import Sighting

RISES = (0.85, 0.7, 0.55, 0.4, 0.25, 0.1)  # the shares of a roof's full rise that are tried


def under_skylines(block: Block, foot: float, sightings: Sequence[Sighting]) -> Block:
    """With the rise at which its silhouettes cover the most building and the least sky."""
    if block.roof.kind == "flat":
        return block
    rise = block.roof.rise or block.ridge - block.eaves
    rivals = [block, *(replace(block, roof=replace(block.roof, rise=own * rise)) for own in RISES)]
    corners = [np.vstack([face.ring for face in own.faces(foot)]) for own in rivals]
    scores = np.sum([_agreement(corners, own) for own in sightings], axis=0)
    return rivals[int(scores.argmax())]


def _agreement(solids: list[Array], sighting: Sighting) -> Array:
    """For each convex solid, by its corners (N, 3): how well one photo bears it out."""
    scene, scores = sighting.scene, np.zeros(len(solids))
    assert scene.view.percept
    regions = scene.view.percept.regions
    gains = regions[..., Region.WALL] + regions[..., Region.ROOF] - regions[..., Region.SKY]
    for number, corners in enumerate(solids):
        points = scene.pose.to_camera(corners)
        if len(points := points[points[:, 2] > 0]) > 2:
            cells = scene.camera.sight(points) * gains.shape[::-1] / scene.photo.size
            inside = np.zeros(gains.shape, np.uint8)
            cv2.fillConvexPoly(inside, cv2.convexHull(cells.astype(np.int32)), 1)
            scores[number] = (gains * inside).mean()
    return scores
