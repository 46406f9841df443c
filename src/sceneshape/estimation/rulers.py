"""Rulers: upright spans in the photo whose usual heights in metres are known by their names."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections
from sceneshape.core.sizes import HEIGHTS, STOREY
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.lattice import BOTTOM, TOP, Lattice, within_frame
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
    weights: Array  # (n,) from 0 to 1: how sure it is that each is what its name says

    def __getitem__(self, rows: Array) -> Rulers:
        return Rulers(self.names[rows], self.tops[rows], self.bottoms[rows], self.weights[rows])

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
    tops = np.stack([standing.centres[:, 0], standing.boxes[:, 1]], axis=1)
    return Rulers(standing.classes, tops, standing.feet, sureness(standing.scores))


def on_open_ground(standing: Detections, cells: Cells) -> Array:
    """The probability (n,) that each thing has its foot in sight."""
    x = standing.boxes[:, :1] + standing.sizes[:, :1] * (0.25, 0.5, 0.75)
    below = np.stack(np.broadcast_arrays(x, standing.boxes[:, 3:] + 1.5 * cells.step[1]), axis=-1)
    return np.asarray(cells.at(below)[..., Region.GROUND].mean(axis=1))


def standing_rulers(standing: Detections, cells: Cells) -> Rulers:
    """The largest cars and people that are seen whole."""
    standing = standing[within_frame(standing, cells.size) & (standing.classes != "tree")]
    standing = standing[np.argsort(-standing.sizes[:, 1])]
    spans, footed = standing_spans(standing), sureness(on_open_ground(standing, cells))
    spans = Rulers(spans.names, spans.tops, spans.bottoms, spans.weights * footed)
    return spans[np.flatnonzero(spans.weights)[:MOST_STANDING]]


def wall_rulers(lattice: Lattice) -> Rulers:
    """Every window and door, and a storey from each window to the one above it."""
    windows, sure = lattice.elements.classes == "window", sureness(lattice.elements.scores)
    below, above = lattice.upward[windows[lattice.upward].all(axis=1)].T
    rulers = Rulers(
        np.concatenate([lattice.elements.classes, np.full(len(below), "storey")]),
        np.vstack([lattice.sides[:, TOP], lattice.centres[above]]),
        np.vstack([lattice.sides[:, BOTTOM], lattice.centres[below]]),
        np.append(sure, sure[below] * sure[above]),
    )
    return rulers[rulers.weights > 0]


def sureness(scores: Array) -> Array:
    """A weight that fades out before a detection is dropped, so that dropping it changes little."""
    return np.asarray(np.clip((scores - 0.3) / 0.35, 0, 1))
