"""One set of buildings and one ground from the blocks that the photos propose."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import shapely

from sceneshape.core.arrays import Array, weighted_median
from sceneshape.core.evidence import Evidence
from sceneshape.core.outlines import hull_of, polygons
from sceneshape.estimation.hypotheses.buildings import CUT_SIGMA, EDGE_SIGMA, IDS_EACH
from sceneshape.estimation.solver import Problem
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.ground import Ground
from sceneshape.model.wall import Wall
from sceneshape.perception.percept import Region
from sceneshape.together.outlines import SAME_WALL, outline
from sceneshape.together.probes import Probes
from sceneshape.together.proposals import Front, Proposal
from sceneshape.together.refinement import refined
from sceneshape.together.sightings import FEWEST_POINTS, Sighting

SAMPLES = 20  # along each seen wall
COVERED = 0.85  # the share of a proposal's seen walls that other blocks must already explain
NEAR = 0.5  # metres, within which a block explains a point, and a ray does not contradict it
SLIVER = 0.4  # half of the metres under which a part of a footprint is dropped
CONVEX = 0.9  # the share of its hull that a footprint must fill, to lie under one pitched roof
SAME_HEIGHT = 0.2  # as a share
UNSURE_RANGES = (0.65, 1.5)  # of its distance, where a wall with no points may really be
FAR_BEHIND = 200.0  # metres


@dataclass(eq=False)
class _Solid:
    building: int
    footprint: shapely.Polygon
    members: list[Proposal]  # the first gave it its form

    @property
    def eaves(self) -> float:
        """Their Z, by the photos that see them, or else the highest that any photo needs."""
        seen = [own for own in self.members if own.block.eaves_evidence.known]
        if not seen:
            return max(own.block.eaves for own in self.members)
        heights, weights = np.array([(own.block.eaves, own.pixels) for own in seen]).T
        return weighted_median(heights, weights)


def shared_ground(sightings: Sequence[Sighting]) -> Ground:
    """The plane nearest to each photo's own ground, and to the points that lie on the ground."""
    rows, seen = [], []
    for own in sightings:
        ground = own.scene.site.ground
        assert ground, "a fitted site has a ground"
        feet = [b.walls[0].at(b.walls[0].length / 2) for b in own.scene.buildings]
        places = ground.under([own.eye[:2], *feet])
        points = own.points[own.on(Region.GROUND) & (own.points[:, 2] < own.eye[2])]
        for found, sigma in ((places, 0.2 if ground.evidence.known else 0.6), (points, 0.1)):
            sigmas = sigma + 0.01 * np.linalg.norm(found - own.eye, axis=1)
            rows.append(np.column_stack([found, sigmas * np.sqrt(max(len(found) / 3, 1))]))
        seen.append(ground.seen)
    x, y, z, sigmas = np.vstack(rows).T
    middle = np.median([x, y, z], axis=1)
    problem = Problem()
    height, slopes = problem.add("height", middle[2], 100.0), problem.add("slopes", [0, 0], 0.05)

    def misfits(height: Array, east: Array, north: Array) -> Array:
        return np.asarray((height + east * (x - middle[0]) + north * (y - middle[1]) - z) / sigmas)

    problem.observe("ground", misfits, 2.0, height=height, east=slopes[0], north=slopes[1])
    problem.solve(12)
    across, along = problem.value(slopes).tolist()
    grounds = [own.scene.site.ground for own in sightings if own.scene.site.ground]
    return replace(
        min(grounds, key=lambda ground: (not ground.evidence.known, ground.normal_sigma_deg)),
        origin=np.append(middle[:2], problem.value(height)),
        heading=0.0,
        along=along,
        across=across,
        curve=0.0,
        seen=polygons(shapely.union_all(shapely.make_valid(seen))),
    )


def shared_buildings(
    proposals: Sequence[Proposal], sightings: Sequence[Sighting], ground: Ground, scale_sigma: float
) -> tuple[Building, ...]:
    """The best supported proposals go first. Each later one adds what those do not explain."""
    solids: list[_Solid] = []
    ids: dict[tuple[int, int], int] = {}
    for own in sorted(proposals, key=lambda own: (-own.support * own.pixels, -own.pixels)):
        footprint = own.footprint if own.curved else _carved(own, proposals)
        if footprint.area > (0.15 if own.support else 0.6) * own.footprint.area:
            _add(own, footprint, solids, ids, ground)
    groups: dict[int, list[_Solid]] = {}
    for solid in solids:
        groups.setdefault(solid.building, []).append(solid)
    fronts = [front for own in proposals for front in own.fronts if front.plane]
    buildings = [
        _building(id, group, fronts, ground, scale_sigma)
        for id, group in enumerate(groups.values())
    ]
    return refined(buildings, Probes.of(sightings, ground))


def _carved(own: Proposal, proposals: Sequence[Proposal]) -> shapely.Polygon:
    """A footprint, less the space through which other photos see points beyond it."""
    footprint = own.footprint
    for other in proposals:
        for front in other.fronts if other.source[0] != own.source[0] else ():
            if front.plane is None or front.points is None:
                continue
            eye, ends = other.eye, front.plane.nearest(front.points[:, :2])
            if not hull_of(np.vstack([eye[:2], ends])).intersects(footprint):
                continue
            rays = shapely.linestrings(np.stack([np.broadcast_to(eye[:2], ends.shape), ends], 1))
            inside = shapely.intersection(rays, footprint.buffer(-NEAR, join_style="mitre"))
            shares = shapely.distance(inside, shapely.Point(eye[:2])) / shapely.length(rays)
            through = eye[2] + shares * (front.points[:, 2] - eye[2]) < own.block.eaves
            if through.sum() >= max(FEWEST_POINTS, 0.1 * len(ends)):
                # All that the photo shows of the wall is in the clear, if most of it is.
                clear = front.seen if through.mean() > 0.5 else ends[through]
                footprint = _tidy(footprint - hull_of(np.vstack([eye[:2], clear])))
    return footprint


def _add(
    own: Proposal,
    footprint: shapely.Polygon,
    solids: list[_Solid],
    ids: dict[tuple[int, int], int],
    ground: Ground,
) -> None:
    others = [solid for solid in solids if solid.members[0].source[0] != own.source[0]]
    taken = shapely.union_all([solid.footprint for solid in others])
    overlaps = {s: area for s in others if (area := (s.footprint & footprint).area) > 0}
    host = max(overlaps, key=overlaps.__getitem__, default=None)
    same = host and overlaps[host] > 0.3 * min(host.footprint.area, footprint.area)
    if _explained(own, taken):
        for solid, area in overlaps.items() if own.support else ():
            if area > 0.5 * min(solid.footprint.area, footprint.area):
                solid.members.append(own)
                ids.setdefault(own.source, solid.building)
        return
    if host and same:
        first, alone = (
            host.members[0],
            sum(overlaps.values()) - overlaps[host] < 0.2 * footprint.area,
        )
        # A block whose two ends were seen may get deeper, but no wider.
        gain = footprint if first.cut else footprint & _behind(first, [host.footprint])
        union = _tidy(host.footprint | gain)
        if alone and _one_block(host, own, union, ground):
            host.footprint = union
            host.members.append(own)
            if first.cut or _explained(own, taken | union):
                ids.setdefault(own.source, host.building)
                return
        elif first.cut or overlaps[host] > 0.5 * footprint.area:
            ids.setdefault(own.source, host.building)
    if host and not own.curved:
        rest = _tidy(footprint - _behind(own, [solid.footprint for solid in overlaps]))
        if rest.area > 0.1 * footprint.area or not own.support:
            footprint = rest
        else:
            ids.setdefault(own.source, host.building)
    if footprint.area:
        solids.append(_Solid(ids.setdefault(own.source, len(solids)), footprint, [own]))


def _explained(own: Proposal, taken: shapely.Geometry) -> bool:
    """Whether other photos' blocks stand where a proposal's walls are seen."""
    fronts = [front for front in own.fronts if front.plane or not own.support]
    points = np.vstack([np.linspace(front.seen[0], front.seen[1], SAMPLES) for front in fronts])
    lengths = np.repeat([np.hypot(*np.subtract(*front.seen)) + 1e-6 for front in fronts], SAMPLES)
    if own.support:
        hit = shapely.dwithin(shapely.points(points), taken, NEAR)
    else:
        rays = own.eye[:2] + (points - own.eye[:2])[:, None] * np.array(UNSURE_RANGES)[:, None]
        hit = shapely.intersects(shapely.linestrings(rays), taken)
    return bool(np.average(hit, weights=lengths) > COVERED)


def _one_block(host: _Solid, own: Proposal, union: shapely.Polygon, ground: Ground) -> bool:
    first = host.members[0]
    heights = np.array([host.eaves, own.block.eaves]) - ground.height(union.centroid.coords[0])
    both_seen = first.block.eaves_evidence.known and own.block.eaves_evidence.known
    level = not both_seen or np.ptp(heights) < SAME_HEIGHT * heights.max()
    flat = own.support and not (own.curved or first.curved)
    convex = union.area > CONVEX * union.convex_hull.area or first.block.roof.kind == "flat"
    return bool(level and flat and convex)


def _behind(own: Proposal, footprints: list[shapely.Polygon]) -> shapely.Geometry:
    """These footprints, each carried on backward from the proposal's main wall."""
    main = max(own.fronts, key=lambda front: np.hypot(*np.subtract(*front.seen))).wall
    swept = []
    for footprint in footprints:
        corners = shapely.get_coordinates(footprint)
        if footprint.distance(shapely.LineString([main.start, main.end])) < NEAR:
            reach = np.outer([NEAR, -FAR_BEHIND], main.normals(0.0))
            footprint = hull_of((corners[:, None] + reach).reshape(-1, 2))
        swept.append(footprint)
    return shapely.union_all(swept)


def _tidy(shape: shapely.Geometry) -> shapely.Polygon:
    """Its largest part, without slivers, cracks and holes."""
    for distance in (SAME_WALL, -SAME_WALL - SLIVER, SLIVER):
        shape = shape.buffer(distance, join_style="mitre")
    part = max(polygons(shape).geoms, key=lambda part: part.area, default=shapely.Polygon())
    return shapely.Polygon(part.exterior).simplify(SAME_WALL / 3)


def _building(
    id: int, solids: list[_Solid], shared: list[Front], ground: Ground, scale_sigma: float
) -> Building:
    outlines = [_outline(solid, shared) for solid in solids]
    main = max(outlines[0], key=lambda wall: len(wall.lines))
    foot, ids = float(ground.height(main.at(main.length / 2))), count(IDS_EACH * (id + 1))
    blocks: list[Block] = []
    for solid, walls in zip(solids, outlines, strict=True):
        if sum(len(block.walls) + 1 for block in blocks) + len(walls) >= IDS_EACH and blocks:
            break
        best = min(solid.members, key=lambda own: own.block.roof.evidence == Evidence.ASSUMED)
        roof, walls = (
            replace(best.block.roof, id=next(ids)),
            [replace(w, id=next(ids)) for w in walls],
        )
        eaves = max(solid.eaves - foot, 1.0)
        base = min(float(ground.height([wall.start for wall in walls]).min()) - foot, eaves - 0.1)
        seen = any(own.block.eaves_evidence.known for own in solid.members)
        evidence = Evidence.MEASURED if seen else Evidence.ASSUMED
        blocks.append(Block(tuple(walls), eaves, roof, base, evidence))
    edge = EDGE_SIGMA if blocks[0].eaves_evidence.known else CUT_SIGMA
    share = np.linalg.norm([scale_sigma, main.distance_sigma, edge])
    return Building(id, foot, tuple(blocks), float(share * blocks[0].eaves))


def _outline(solid: _Solid, shared: list[Front]) -> list[Wall]:
    first = solid.members[0]
    if first.curved:
        return list(first.block.walls)
    return outline(solid.footprint, shared, [front for front in first.fronts if not front.plane])
