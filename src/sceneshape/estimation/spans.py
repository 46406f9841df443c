"""Upright spans in the photo whose heights in metres are known by their names."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections
from sceneshape.core.sizes import HEIGHTS, STOREY
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.lattice import within_frame
from sceneshape.estimation.lens import Lens
from sceneshape.perception.percept import Region

SIZES = {**HEIGHTS, "storey": STOREY}
CAR_TOP_BEHIND = (1.0, 2.6)  # metres from a car's foot to its box's top, from below and from above
MOST_STANDING = 25


@dataclass(frozen=True, eq=False)
class Rulers:
    names: Array  # (n,) keys of SIZES
    tops: Array  # (n, 2) pixels
    bottoms: Array  # (n, 2)
    walls: Array  # (n,) the wall that each lies on; -1 for those that stand on the ground
    counts: Array  # (n,) how many each stands for

    @property
    def metres(self) -> Array:
        return np.array([SIZES[name].metres for name in self.names])

    def ranges(self, lens: Lens) -> Array:
        """The horizontal range of each one's bottom in metres."""
        top, bottom = lens.polar(self.tops)[1], lens.polar(self.bottoms)[1]
        behind = np.where(top > 0, *CAR_TOP_BEHIND) * (self.names == "car")
        height = np.maximum(self.metres - top * behind, 0.3 * self.metres)
        return np.asarray(height / np.maximum(top - bottom, 1e-4))


def standing_spans(standing: Detections) -> Rulers:
    """The boxes of things that stand, each as a span from its foot straight up."""
    bottoms = np.stack([standing.centres[:, 0], standing.boxes[:, 3]], axis=1)
    tops = np.stack([standing.centres[:, 0], standing.boxes[:, 1]], axis=1)
    return Rulers(standing.classes, tops, bottoms, np.full(len(tops), -1), np.ones(len(tops)))


def on_open_ground(standing: Detections, cells: Cells) -> Array:
    """Which things have their foot in sight."""
    x = standing.boxes[:, :1] + standing.sizes[:, :1] * (0.25, 0.5, 0.75)
    below = np.stack(np.broadcast_arrays(x, standing.boxes[:, 3:] + 1.5 * cells.step[1]), axis=-1)
    return np.asarray(cells.at(below)[..., Region.GROUND].mean(axis=1) > 0.5)


def standing_rulers(standing: Detections, cells: Cells) -> Rulers:
    """The largest cars and people that are seen whole."""
    whole = within_frame(standing, cells.size) & on_open_ground(standing, cells)
    standing = standing[whole & (standing.classes != "tree")]
    return standing_spans(standing[np.argsort(-standing.sizes[:, 1])[:MOST_STANDING]])
