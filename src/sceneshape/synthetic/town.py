"""A town: buildings, fences and trees in a world frame, to be seen from any place."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import shapely
from numpy.random import Generator

from sceneshape.core.arrays import Array, unit
from sceneshape.synthetic.buildings import Building
from sceneshape.synthetic.design import PAINTS, TRIMS
from sceneshape.synthetic.districts import DISTRICTS, WALLS, District
from sceneshape.synthetic.fences import Fence
from sceneshape.synthetic.figures import LEAVES
from sceneshape.synthetic.fronts import IRON
from sceneshape.synthetic.massing import Model, build
from sceneshape.synthetic.paint import dim, pick, tint
from sceneshape.synthetic.plan import Plot, TownLayout, draw_plan, heading
from sceneshape.synthetic.stage import Terrain
from sceneshape.synthetic.weather import WEATHERS

USUAL_DISTRICTS = (*DISTRICTS, "old town", "boulevard", "boulevard", "suburb", "suburb", "village")
USUAL_LAYOUTS: tuple[TownLayout, ...] = (
    *("corridor", "frontal", "oblique") * 4, "crossing", "crossing", "corner", "corner", "corner",
    "angled", "setbacks", "setbacks",
)  # fmt: skip
CURVED_LAYOUTS: tuple[TownLayout, ...] = ("bay", "tower", "crescent")
FENCES = {  # the range of each kind's heights in metres, and its colours
    "hedge": ((0.9, 2.6), LEAVES[:5]),
    "wall": ((0.6, 2.2), (*WALLS["plaster"], *WALLS["brick"], *WALLS["stone"])),
    "bars": ((1.1, 2.1), (IRON, PAINTS[0])),
    "pickets": ((0.8, 1.4), (*TRIMS, PAINTS[3])),
    "boards": ((1.4, 2.0), (*PAINTS, (150, 120, 88), TRIMS[0])),
}
LEVEL = Terrain(0, 0, 0)


@dataclass(frozen=True, eq=False)
class Town:
    """Plain data in the world frame: metres, Z up, and the origin on the ground in a street."""

    seed: int
    district: str
    layout: TownLayout
    terrain: Terrain
    buildings: tuple[Building, ...]  # by id
    plots: tuple[Plot, ...]  # of the first buildings, which line the streets
    fences: tuple[Fence, ...]
    garden_trees: Array  # (N, 2)
    woods: Array  # (N, 2)
    weather: str  # sunny, overcast, hazy or dusk
    sun_deg: float  # clockwise from Y
    cars: float  # the shares of their places that are taken
    trees: float
    people: float
    lorries: float
    furniture: float


def draw_town(
    seed: int,
    *,
    district: str | None = None,
    layout: TownLayout | None = None,
    terrain: Terrain = LEVEL,
    storeys: int | None = None,
    reach: float = 1.0,
    yaw_deg: float | None = None,
    outskirts: int | None = None,
    outskirts_deg: float = 60.0,
) -> Town:
    """A town that depends on the arguments alone. Whatever is None is drawn from the seed.

    `district` is one of `DISTRICTS`, and `storeys` that of its typical house. The houses stand
    `reach` times as far from the origin as usual, in a plan turned anticlockwise by `yaw_deg`.
    Beyond them `outskirts` more are scattered, up to `outskirts_deg` to either side of the Y axis.
    The corridor runs along Y if `yaw_deg` is 0, and so does one street of the crossing.
    """
    rng, planning, building, fencing, scattering = np.random.default_rng([seed, 1]).spawn(5)
    usual = pick(rng, USUAL_DISTRICTS), pick(rng, USUAL_LAYOUTS + CURVED_LAYOUTS)
    district, layout = district or usual[0], layout or usual[1]
    kind, terrain = DISTRICTS[district], replace(terrain, camera_height=0)
    typical = _storeys(rng, kind)
    typical = storeys or typical
    reach *= np.clip(typical * np.mean(kind.storey) / 13, 0.45, 3) ** 0.55
    plots = draw_plan(planning, layout, reach, yaw_deg, partial(_row, kind))
    buildings, model = [], None
    for plot, own in zip(plots, building.spawn(len(plots)), strict=True):
        if model and own.random() < kind.alike:
            model = model.next_door(own)
        elif own.random() < 0.12 and not storeys:  # a house of another age
            other = DISTRICTS[pick(own, ("old town", "estate", "downtown", "village"))]
            model = Model.draw(own, other, min(_storeys(own, other), typical + 2))
        else:
            spread = round(typical * own.normal(0, 0.45 if district == "downtown" else 0.2))
            model = Model.draw(own, kind, max(typical + spread, min(typical, 2)))
        buildings.append(build(own, terrain, plot, model))
    count = pick(rng, (0, 3, 6, 12))
    count = count if outskirts is None else outskirts
    buildings += _outskirts(scattering, kind, terrain, plots, count, outskirts_deg)
    fences, garden_trees = _gardens(fencing, plots)
    woods = _scatter(rng, pick(rng, (0, 10, 30, 50)), (90, 400), outskirts_deg)
    shares = rng.uniform((0.1, 0.15, 0.02, 0.05, 0.1), (0.9, 0.9, 0.25, 0.35, 0.5))
    shares *= rng.random(5) < (0.75, 0.55, 0.65, 0.4, 0.9)
    weather = pick(rng, (*WEATHERS, "sunny", "hazy", *["hazy"] * 3 * (district == "downtown")))
    return Town(
        seed, district, layout, terrain, tuple(buildings), tuple(plots), tuple(fences),
        garden_trees, woods, weather, rng.normal(180, 85), *shares.tolist(),
    )  # fmt: skip


def _storeys(rng: Generator, district: District) -> int:
    low, high = district.storeys
    return int(np.exp(rng.uniform(np.log(low - 0.4), np.log(high + 0.4))) + 0.5)


def _row(
    district: District, rng: Generator, start: Array, end: Array, setback: float
) -> list[Plot]:
    """The district's houses from the left end of a row to its right end."""
    length, along = float(np.linalg.norm(end - start)), unit(end - start)
    axes = np.array([along, [-along[1], along[0]]])
    usual, garden = rng.uniform(*district.width), max(rng.uniform(*district.garden), 0)
    depth, flush = rng.uniform(*district.depth), rng.random() < 0.6
    plots: list[Plot] = []
    x, gap = 0.0, 0.0
    while length - x > 4 or not plots:
        width = usual if rng.random() < district.alike else rng.uniform(*district.width)
        width = length - x if length - x - width < 4 and width < 25 else min(width, length - x)
        following = rng.uniform(*district.gap)
        following *= following > 3.8  # room for a garage, or none
        own = garden + setback * rng.uniform(0.5, 1) * (len(plots) % 2)
        own += rng.uniform(0, 3) * (garden > 0) * (gap > 0)
        inset = own + (0 if flush else pick(rng, (0, 0.15, 0.4)))
        deep = rng.uniform(*district.depth) if gap else depth
        corners = np.array([(0, 0), (width, 0), (width, deep), (0, deep)]) + np.array([x, inset])
        free = max(gap, following, setback) > 0 or not plots or x + width > length - 4
        plots.append(Plot(start + corners @ axes, 2, bool(free and rng.random() < 0.85), own))
        x, gap = x + width + following, following
    return plots


def _scatter(
    rng: Generator, count: int, distances: tuple[float, float], spread_deg: float
) -> Array:
    bearings = 90 + rng.uniform(-spread_deg, spread_deg, count)
    near, far = distances
    return np.asarray((heading(bearings) * near * (far / near) ** rng.random(count)).T)


def _outskirts(
    rng: Generator,
    district: District,
    terrain: Terrain,
    plots: list[Plot],
    count: int,
    spread_deg: float,
) -> list[Building]:
    """Up to `count` free buildings, clear of the streets and of each other."""
    corners = np.vstack([(0, 0), *(plot.outline for plot in plots)])
    taken, found = [shapely.MultiPoint(corners).convex_hull], list[Building]()
    turn = rng.uniform(0, 90)
    for place in _scatter(rng, 3 * count, (45, 420), spread_deg):
        towers = np.hypot(*place) > 150 and rng.random() < 0.25
        kind = DISTRICTS[pick(rng, ("downtown", "estate"))] if towers else district
        size = max(rng.uniform(*kind.width), 8), rng.uniform(*kind.depth)
        along = heading(turn + pick(rng, (0, 0, 90, 35)))
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * size
        outline = place + corners @ [along, [-along[1], along[0]]]
        footprint = shapely.Polygon(outline)
        if len(found) < count and not shapely.dwithin(taken, footprint, 5).any():
            taken.append(footprint)
            model = Model.draw(rng, kind, _storeys(rng, kind) + 6 * towers)
            model = replace(model, annex="", design=replace(model.design, balcony=""))
            found.append(build(rng, terrain, Plot(outline, free=True), model))
    return found


def _gardens(rng: Generator, plots: list[Plot]) -> tuple[list[Fence], Array]:
    """The fences along the front gardens, and the places (N, 2) of the trees in them."""
    fences, trees = [], []
    kinds = [pick(rng, (*FENCES, "hedge", "wall", "")) for _ in range(3)]
    for plot in plots:
        kind = pick(rng, kinds)
        if plot.garden < 1.5:
            continue
        a, b, _, d = plot.outline
        along, out, width = unit(b - a), unit(a - d), np.linalg.norm(b - a)
        for side in (-2.5, width + 2.5):
            if plot.garden > 4 and rng.random() < 0.5:
                trees.append(a + side * along + out * rng.uniform(2, plot.garden - 1))
        if kind:
            heights, colours = FENCES[kind]
            height, colour = rng.uniform(*heights), dim(tint(rng, colours), 0.92)
            gate, beside = rng.uniform(0.15, 0.7) * width, 2.0 * plot.free
            start = a + out * (plot.garden - 0.05)
            for stretch in ((-beside, gate), (gate + rng.uniform(1, 3), width + beside)):
                if stretch[1] - stretch[0] > 0.5:
                    fences.append(Fence(start + np.outer(stretch, along), kind, height, colour))
            if plot.garden > 3:
                ends = start - beside * along - np.outer((0.9, plot.garden), out)
                fences.append(Fence(ends, kind, height, colour))
    return fences, np.reshape(trees, (-1, 2))
