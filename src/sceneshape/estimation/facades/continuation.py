"""What a wall's rows and columns put behind whatever stands before it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sceneshape.core.arrays import Array, median
from sceneshape.core.evidence import Evidence
from sceneshape.derived.facades.elevation import Elevation, foreground
from sceneshape.derived.facades.grouping import group_spans
from sceneshape.model.opening import Opening, boxes_of

SPOTS = np.array([[x, y] for x in (0.15, 0.5, 0.85) for y in (0.15, 0.5, 0.85)])  # within a box
MOST_SEEN = 0.35  # of a place: with more of it in sight, a window there would have been detected
EVEN = 0.15  # of a bay's width: by how much evenly spaced columns may be off
BEYOND = np.array([[-0.1, 0.5], [0.5, -0.1], [1.1, 0.5], [0.5, 1.1]])  # just outside each side
ALIKE, MOST_GROWTH = 0.15, 1.2  # logs of size: across a hidden side, and toward it
CLEAR = 0.2  # of a window's size, that it keeps from other openings and from the wall's ends


def continued(wall: Elevation, levels: Sequence[float], ids: Iterator[int]) -> list[Opening]:
    """The wall's openings, with the windows and the parts of windows that are hidden."""
    if len(wall.openings) < 2 or not foreground(wall.scene).intersects(wall.surface.outline):
        return list(wall.openings)
    wall = replace(wall, openings=_completed(wall))
    return [*wall.openings, *_hidden_windows(wall, levels, ids)]


def _completed(wall: Elevation) -> tuple[Opening, ...]:
    """Each opening that ends at something before the wall, as a larger one of its row or column.

    The detector boxes only what it sees of a window behind a car or a tree.
    """
    boxes, openings = wall.boxes, list(wall.openings)
    sizes = boxes[:, 2:] - boxes[:, :2]
    behind = wall.sight(boxes[:, None, :2] + BEYOND * sizes[:, None])[1]
    whole = ~behind.any(axis=1) & ~np.array([opening.cut for opening in openings])
    for row, side in np.argwhere(behind & ~behind[:, [2, 3, 0, 1]]).tolist():
        axis, own = side % 2, openings[row]
        if own is not wall.openings[row] or own.cut or wall.scene.objects[own.id].score >= 1:
            continue
        growth = np.log(sizes / sizes[row])
        models = whole & (wall.glazed == wall.glazed[row]) & (abs(growth[:, 1 - axis]) < ALIKE)
        if not models.any():
            continue
        apart = abs(boxes - boxes[row])[:, (side + 2) % 4] + 0.1 * abs(boxes - boxes[row]).sum(
            axis=1
        )
        model = np.flatnonzero(models)[apart[models].argmin()]
        if not ALIKE / 2 < growth[model, axis] < MOST_GROWTH:
            continue
        box = np.tile(boxes[row, :2] + sizes[row] / 2, 2) + np.r_[-sizes[model], sizes[model]] / 2
        box[axis::2] += boxes[row, (side + 2) % 4] - box[(side + 2) % 4]
        added = box.copy()
        added[(side + 2) % 4] = boxes[row, side]
        grown = replace(own, box=tuple(box.tolist()), type=openings[model].type)
        hidden = wall.sight(added[:2] + SPOTS * (added[2:] - added[:2]))[1]
        if hidden.mean() >= 1 - MOST_SEEN and sum(map(grown.overlaps, openings)) == 1:
            openings[row] = grown
    return tuple(openings)


def _hidden_windows(wall: Elevation, levels: Sequence[float], ids: Iterator[int]) -> list[Opening]:
    """Copies of the wall's windows, at the places of its lattice that are hidden."""
    whole = [o for o in wall.openings if o.kind == "window" and not o.cut]
    if len(whole) < 2:
        return []
    models, boxes = _lattice(whole, wall, np.array(levels))
    sizes = boxes[:, 2:] - boxes[:, :2]
    seen, hidden = wall.sight(boxes[:, None, :2] + SPOTS * sizes[:, None])
    spaces = boxes + CLEAR * np.column_stack([-sizes, sizes])
    fits = (seen | hidden).all(axis=1) & (seen.mean(axis=1) <= MOST_SEEN)
    fits &= (spaces[:, 0] > wall.span[0]) & (spaces[:, 2] < wall.span[1])
    fits &= (boxes[:, 1] > 0) & (boxes[:, 3] < wall.eaves)
    # The user's corrections hold: nothing is inferred where they removed or masked something.
    removed = wall.locate(np.reshape(wall.scene.hints.remove, (-1, 2)))
    taken, found = np.vstack([wall.boxes, np.tile(removed, 2)]), []
    for row in np.flatnonzero(fits):
        if not ((taken[:, :2] < spaces[row, 2:]) & (spaces[row, :2] < taken[:, 2:])).all(1).any():
            taken, box = np.vstack([taken, boxes[row]]), tuple(boxes[row].tolist())
            found.append(
                replace(whole[models[row]], id=next(ids), box=box, evidence=Evidence.INFERRED)
            )
    return found


def _lattice(windows: list[Opening], wall: Elevation, levels: Array) -> tuple[Array, Array]:
    """For each storey and bay: the window (P,) that it would repeat, and its box (P, 4).

    That is the nearest one in its storey, or else the nearest of all.
    """
    boxes = boxes_of(windows)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    storeys = (np.searchsorted(levels, centres[:, 1]) - 1).clip(0)
    upper = storeys > 0 if (storeys > 0).sum() > 1 else storeys >= 0  # shops keep to no bays
    upper &= boxes[:, 3] < wall.eaves
    columns = group_spans(boxes[upper, 0], boxes[upper, 2])
    axes = continued_axes(np.array([median(centres[upper][c, 0]) for c in columns]), wall.span)
    u, storey = (grid.ravel() for grid in np.meshgrid(axes, np.arange(len(levels))))
    width = wall.span[1] - wall.span[0]
    costs = abs(u[:, None] - centres[:, 0]) + width * abs(storey[:, None] - storeys)
    costs += (
        len(levels)
        * width
        * (~upper & ((storey[:, None] != storeys) | (boxes[:, 3] >= wall.eaves)))
    )
    models = costs.argmin(axis=1)
    shifts = np.column_stack([u - centres[models, 0], levels[storey] - levels[storeys[models]]])
    return models, boxes[models] + np.tile(shifts, 2)


def continued_axes(axes: Array, span: tuple[float, float]) -> Array:
    """The columns' axes, with those that an even spacing adds between them and out to the ends."""
    gaps = np.diff(axes)
    if not len(gaps):
        return axes
    bay = float(np.sort(gaps)[int(0.4 * (len(gaps) - 1))])
    counts = np.rint(gaps / bay)
    even = abs(gaps / bay - counts) < EVEN * np.maximum(counts, 1)
    between = [
        a + gap * np.arange(1, n) / n
        for a, gap, n in zip(axes[:-1][even], gaps[even], counts[even], strict=True)
    ]
    if even.mean() > 0.6:
        between += [
            np.arange(axes[0] - bay, span[0], -bay),
            np.arange(axes[-1] + bay, span[1], bay),
        ]
    return np.concatenate([axes, *between])
