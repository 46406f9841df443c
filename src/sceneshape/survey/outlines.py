"""A scene's buildings as the map divides and outlines them, with the heights that it shows."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count, repeat

import numpy as np
import shapely
from scipy.sparse.csgraph import connected_components

from sceneshape.core.evidence import Evidence
from sceneshape.core.outlines import hull_of, polygons
from sceneshape.core.pose import Similarity
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.sightings import SeenWall
from sceneshape.estimation.hypotheses.buildings import IDS_EACH
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.ground import Ground
from sceneshape.model.roof import Roof
from sceneshape.model.wall import Wall
from sceneshape.survey.matching import MAP_SIGMA
from sceneshape.survey.readings import Reading
from sceneshape.survey.registration import register
from sceneshape.survey.solids import CONVEX, plain_parts, walls_round, with_rise
from sceneshape.survey.street import JOG

log = logging.getLogger(__name__)

MOST_MISFIT = 1.0  # metres
MOST_SKY = 0.1  # the share of a footprint's walls that may stand where a photo shows sky
SKY_MARGIN = np.radians(0.5)
LOWER = 0.85  # of the main block's height, under which another block is a wing
SLIVER = 0.75  # half of the metres under which a part of a footprint is no block
FAR_BEHIND = 200.0  # metres


@dataclass(frozen=True, eq=False)
class Plot:
    """A footprint that a scene shows for sure, in that scene's world frame."""

    id: str
    shape: shapely.Geometry
    reading: Reading


def mapped_buildings(
    scenes: Sequence[Reconstruction], walls: Sequence[SeenWall], plots: Sequence[Plot]
) -> tuple[Building, ...]:
    """The bare buildings of the scenes' one site. `walls` are those seen, in its world frame.

    A building whose walls do not fit its footprint keeps its own form.
    """
    eye, found = scenes[0].pose.position, list[Building]()
    left = {building.id: building for building in scenes[0].buildings}
    for row in _groups(plots, JOG):
        guesses = {id: plot.reading.stretch for plot in row for id in plot.reading.buildings}
        seen = [wall for wall in walls if wall.building in guesses]
        shapes = np.array([plot.shape for plot in row])
        fit = register(seen, shapes, eye[:2], guesses if len(scenes) == 1 else {})
        moves = {id: Similarity(0, eye * (1 - k), k) for id, k in fit.stretches.items()}
        seen = [wall.moved(moves[wall.building]) for wall in seen]
        for group in _groups(row, None):
            ids = sorted({id for plot in group for id in plot.reading.buildings})
            members = [left.pop(id) for id in ids]
            moved = [building.moved(moves[building.id]) for building in members]
            outlined = [_outlined(scenes, plot, fit.move, moved, seen) for plot in group]
            log.debug("buildings %s: %s m off", ids, [round(fit.misfits[id], 1) for id in ids])
            if all(outlined) and min(fit.misfits[id] for id in ids) < MOST_MISFIT:
                found += filter(None, outlined)
                continue
            for building in members:
                plot, *more = (own for own in group if building.id in own.reading.buildings)
                named = not more and plot.reading.buildings[0] == building.id
                found.append(replace(building, footprint_id=plot.id if named else None))
    strays = [own for own in left.values() if not any(_within(own, other) for other in found)]
    found = sorted([*found, *strays], key=lambda building: building.id)
    return tuple(_numbered(building, id) for id, building in enumerate(found))


def _groups(plots: Sequence[Plot], metres: float | None) -> list[list[Plot]]:
    """Those that share a building, or that lie within so many metres of each other."""
    shapes, owners = np.array([p.shape for p in plots]), [{*p.reading.buildings} for p in plots]
    linked = np.array([[bool(one & other) for other in owners] for one in owners])
    linked |= metres is not None and shapely.dwithin(shapes[:, None], shapes, metres)
    count, labels = connected_components(linked)
    return [list(compress(plots, labels == label)) for label in range(count)]


def _outlined(
    scenes: Sequence[Reconstruction],
    plot: Plot,
    move: Similarity,
    members: list[Building],
    seen: list[SeenWall],
) -> Building | None:
    """The building on one footprint, unless the photos contradict it."""
    shape, ground = (
        shapely.transform(plot.shape, move.points).simplify(JOG / 2),
        scenes[0].site.ground,
    )
    assert ground, "a fitted site has a ground"
    blocks = {block.roof.id: (own, block) for own in members for block in own.blocks}
    shown = dict.fromkeys(blocks, 0.0)
    for wall in seen:
        if wall.roof.id in blocks and not blocks[wall.roof.id][1].perched:
            near = shapely.dwithin(shapely.points(wall.points), shape, MOST_MISFIT)
            shown[wall.roof.id] += wall.width * near.mean() * max(wall.eaves - wall.foot, 0)
    order = sorted(shown, key=lambda id: -shown[id])
    building = _building(plot, shape, [blocks[id] for id in order], ground)
    if not (shown[order[0]] and 0 < len(building.surface_ids) <= IDS_EACH):
        return None
    return building if max(_in_sky(building, scene) for scene in scenes) < MOST_SKY else None


def _building(
    plot: Plot, shape: shapely.Geometry, seen: list[tuple[Building, Block]], ground: Ground
) -> Building:
    """The first of the seen blocks takes all of the footprint that no wing does."""
    (owner, main), others = seen[0], list[Block]()
    front = _front(main)
    middle = shapely.shortest_line(shapely.LineString(front.path), shape.centroid).coords[0]
    foot, rest = float(ground.height(middle)), shape
    top = owner.foot + main.eaves

    def blocks(part: shapely.Geometry, own: Building, like: Block) -> Iterator[Block]:
        eaves = max(own.foot + like.eaves - foot, 1.0)
        for piece in plain_parts(part):
            walls = tuple(_with_evidence(w, shape, seen) for w in walls_round(piece, repeat(-1)))
            base = min(float(ground.height([w.start for w in walls]).min()) - foot, eaves - 0.1)
            yield Block(walls, eaves, like.roof, base, like.eaves_evidence)

    for own, block in seen[1:]:
        lift = own.foot - foot
        if (block.footprint & shape.buffer(MOST_MISFIT)).area < block.footprint.area / 2:
            continue
        if own.foot + block.eaves - foot < LOWER * (top - foot) and not block.perched:
            reach = np.outer([MOST_MISFIT, -FAR_BEHIND], _front(block).normals(0.0))
            swept = hull_of((block.hull[:, None] + reach).reshape(-1, 2))
            wing = _opened(rest & (swept - main.footprint))
            others += blocks(wing, own, block)
            rest = _opened(rest - wing)
        elif block.perched or LOWER * (own.foot + block.eaves - foot) > top - foot:
            others.append(replace(block, eaves=block.eaves + lift, base=block.base + lift))
    if main.roof.kind != "flat" and rest.area < CONVEX * rest.convex_hull.area:
        # One pitched roof cannot cover it all, so the seen one keeps its depth.
        depth = -min((main.hull - front.start) @ front.normals(0.0))
        line = shapely.LineString(front.at([-FAR_BEHIND, FAR_BEHIND]))
        under = _opened(rest & line.buffer(depth)) if not front.turn else rest
        hidden = replace(main, roof=Roof(-1), eaves_evidence=Evidence.ASSUMED)
        others, rest = [*others, *blocks(_opened(rest - under), owner, hidden)], under
    first = [with_rise(block, main.ridge - main.eaves) for block in blocks(rest, owner, main)]
    height, sigma = plot.reading.height, plot.reading.height_sigma
    share = sigma / height if height and sigma else owner.height_sigma_m / max(owner.height_m, 1)
    whole = (*first, *others) if first else ()
    return Building(owner.id, foot, whole, share * (top - foot), footprint_id=plot.id)


def _within(building: Building, other: Building) -> bool:
    inside = (building.footprint & other.footprint).area > building.footprint.area / 2
    return inside and LOWER * building.height_m < other.height_m


def _front(block: Block) -> Wall:
    return max(block.walls, key=lambda wall: (wall.evidence.known, len(wall.lines)))


def _opened(shape: shapely.Geometry) -> shapely.Geometry:
    """Without its slivers."""
    thick = shape.buffer(-SLIVER, join_style="mitre").buffer(SLIVER + 1e-6, join_style="mitre")
    return polygons(thick & polygons(shape)).simplify(0.01)


def _with_evidence(wall: Wall, shape: shapely.Geometry, seen: list[tuple[Building, Block]]) -> Wall:
    """A side of the footprint is given. It keeps the lines that a photo found in it."""
    middle = wall.at(wall.length / 2)
    if shape.boundary.distance(shapely.Point(middle)) > JOG:
        return replace(wall, evidence=Evidence.ASSUMED, length_evidence=Evidence.ASSUMED)
    lines = np.vstack([own.lines for _, block in seen for own in block.walls])
    near = (abs((lines[..., :2] - middle) @ wall.normals(0.0)) < MOST_MISFIT).all(axis=1)
    near &= abs(wall.locate(lines.mean(axis=1)) / wall.length - 0.5) < 0.5
    sigma = float(np.degrees(np.arctan(MAP_SIGMA / wall.length)))
    return replace(wall, lines=lines[near], normal_sigma_deg=sigma, distance_sigma=0.0)


def _in_sky(building: Building, scene: Reconstruction) -> float:
    """The share of its walls in the photo whose upper parts would stand in the sky."""
    points = [
        np.insert(wall.at(np.arange(0, wall.length, 0.5)), 2, building.foot + 0.8 * block.eaves, 1)
        for block in building.blocks
        for wall in block.walls
        if wall.normals(0.0) @ (scene.pose.position[:2] - wall.start) > 0 and not block.perched
    ]
    ahead = scene.pose.to_camera(np.vstack([np.zeros((0, 3)), *points]))
    pixels = scene.camera.sight(ahead[ahead[:, 2] > 0])
    pixels = pixels[((pixels > 0) & (pixels < scene.photo.size)).all(axis=1)]
    return float(
        shapely.contains_xy(
            scene.view.sky.buffer(-SKY_MARGIN * scene.camera.focal), *pixels.T
        ).sum()
        / max(len(pixels), 10)
    )


def _numbered(building: Building, id: int) -> Building:
    ids, blocks = count(IDS_EACH * (id + 1)), []
    for block in building.blocks:
        roof = replace(block.roof, id=next(ids))
        walls = tuple(replace(wall, id=next(ids)) for wall in block.walls)
        blocks.append(replace(block, roof=roof, walls=walls))
    return replace(building, id=id, blocks=tuple(blocks))
