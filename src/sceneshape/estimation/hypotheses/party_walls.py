"""Two buildings do not share their ground: what is assumed of one ends where the other stands."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.charts import homogeneous
from sceneshape.estimation.hypotheses.footprints import Outline, is_simple, plot_of
from sceneshape.estimation.hypotheses.fronts import Front
from sceneshape.model.block import convex_outline
from sceneshape.model.roof import inward_runs
from sceneshape.model.wall import Wall

LEAST_DEPTH = 3.0  # metres of ground behind a front that are its own
TOUCHING = 0.02  # share of the smaller footprint: less in common is the error of a party wall
END_SLACK = 0.15  # share of a front, at either end, that may turn out to be its neighbour's
LEAST_LEFT = 0.2  # share of a footprint: a cut that leaves less has mistaken the distances
INSIDE = 0.5  # share of its footprint in another's, from which a building is a part of that
SHORTEST = 0.05  # metres of wall


def least_plot(front: Front) -> shapely.Geometry:
    """The ground that a block takes at least, for which its neighbours must leave room."""
    return shapely.LineString(front.path).buffer(LEAST_DEPTH, quad_segs=1, single_sided=True)


def clear_of(outline: Outline, front: Front, plots: Array) -> Outline:
    """The outline, cut along one side of each plot that it overlaps, if that spares its front."""
    shape, path = plot_of(outline), shapely.LineString(front.path)
    for plot in plots[shapely.intersects(shape, plots)]:
        if (shape & plot).area <= TOUCHING * min(shape.area, plot.area):
            continue
        seen = path.interpolate(np.linspace(END_SLACK, 1 - END_SLACK, 5), normalized=True)
        sides = inward_runs(convex_outline(plot))
        sides = sides[(sides @ homogeneous(shapely.get_coordinates(seen)).T < 0).all(axis=1)]
        cuts = [cut for side in sides if (cut := _cut(outline, side)) and is_simple(cut)]
        cut = max(cuts, key=lambda cut: plot_of(cut).area, default=outline)
        if plot_of(cut).area > LEAST_LEFT * shape.area:
            outline, shape = cut, plot_of(cut)
    return outline


def hosts(footprints: dict[int, shapely.Geometry]) -> dict[int, int]:
    """The buildings that still lie mostly in a larger one, as a tower or a penthouse does, with
    the id of that one. The smallest come first."""
    found = {}
    for small, large in combinations(sorted(footprints, key=lambda id: footprints[id].area), 2):
        if (footprints[small] & footprints[large]).area > INSIDE * footprints[small].area:
            found[small] = large
    return found


def _cut(outline: Outline, side: Array) -> Outline:
    """The part where ``side @ (x, y, 1) < 0``, closed by unseen walls. No arc is cut."""
    kept = []
    for wall in outline:
        beyond = homogeneous(wall.path) @ side
        if (beyond <= 0).all():
            kept.append(wall)
        elif (beyond < 0).any():
            if wall.turn:
                return ()
            point = wall.at(wall.length * beyond[0] / (beyond[0] - beyond[1]))
            kept.append(replace(wall, end=point) if beyond[0] < 0 else replace(wall, start=point))
    kept, walls = [wall for wall in kept if wall.length > SHORTEST], []
    for wall, after in zip(kept, kept[1:] + kept[:1], strict=True):
        gap = Wall(-1, wall.end, after.start)
        walls += [wall, gap] if gap.length > SHORTEST else [replace(wall, end=gap.end)]
    return tuple(walls) if len(walls) > 2 and any(wall.id >= 0 for wall in walls) else ()
