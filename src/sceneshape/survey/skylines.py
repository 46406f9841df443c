"""The heights of footprints that a photo shows only as a skyline, too far or hidden for a solid.

Level eaves rise and fall in the photo as their distance does. So a footprint owns a stretch of
the skyline if ``distance * rise`` is one height all along it, and no other explains as much.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.derived.sightings import SKYLINE_STEPS, Sighting
from sceneshape.survey.adjustment import Adjusted
from sceneshape.survey.street import Street

LEVEL, RISE_SIGMA = 0.05, 0.005  # by which eaves may seem to vary: as a share, and in their rise
KNOWN = 1.25  # times a known height, up to which the skyline is that building's
FEWEST = 5  # bearings
CLEAR_LEAD = 1.5  # over another footprint, in bearings
OWN_SHARE = 0.6  # of the skyline over a footprint, and of the unbroken stretches that it is in


class Top(NamedTuple):
    footprint: int
    rise: float  # metres above the camera
    distance: float
    facing: float  # the bearing of the wall's normal
    bearing: float
    bearings: Array  # all at which the skyline is its own


def skyline_tops(
    sighting: Sighting, street: Street, pose: Adjusted, known: Mapping[int, float]
) -> Iterator[Top]:
    """`known` are the heights of the footprints that the photo's solids have measured."""
    turned, rises = sighting.skyline.T
    if len(rises) < FEWEST:
        return
    turned = turned + np.radians(sighting.heading_deg) + pose.turn
    walls, distances, _ = (own[0] for own in street.cast(pose.position[None], turned))
    owners, heights = np.where(walls < 0, -1, street.owners[walls]), distances * rises[:, None]
    limits = np.vectorize(lambda owner: KNOWN * known.get(owner, 0.0))(owners)
    left = ~(heights < limits).any(axis=1)
    breaks = np.diff(turned) > 3.5 * SKYLINE_STEPS[0]
    breaks |= abs(np.diff(rises)) > 2 * (LEVEL * rises[1:] + RISE_SIGMA)
    stretches = np.append(0, breaks.cumsum())

    fits: dict[int, tuple[Array, Top]] = {}
    for owner in set(owners[left].ravel().tolist()) - {-1, *known}:
        rows = np.flatnonzero(left & (owners == owner).any(axis=1))
        layers = (owners[rows] == owner).argmax(axis=1)
        own, far = heights[rows, layers], distances[rows, layers]
        middle = np.argsort(own)[len(own) // 2]
        level = abs(own - own[middle]) < LEVEL * own[middle] + RISE_SIGMA * far
        if level.sum() >= max(FEWEST, OWN_SHARE * len(rows)):
            facing = street.facings[walls[rows[middle], layers[middle]]]
            along = turned[rows[middle]], turned[rows[level]]
            top = Top(owner, float(own[middle]), float(far[middle]), facing, *along)
            fits[owner] = np.isin(np.arange(len(rises)), rows[level]), top
    explained = np.any([~left, *(rows for rows, _ in fits.values())], axis=0)
    for owner, (rows, top) in fits.items():
        rivals = (
            o.sum()
            for id, (o, _) in fits.items()
            if id != owner and (o & rows).sum() > rows.sum() / 2
        )
        mapped = explained[np.isin(stretches, stretches[rows])].mean() > OWN_SHARE
        if mapped and rows.sum() > CLEAR_LEAD * max(rivals, default=0):
            yield top
