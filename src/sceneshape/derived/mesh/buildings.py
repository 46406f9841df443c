"""A building's shell, balconies and dormers as textured pieces."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.evidence import Evidence
from sceneshape.derived.mesh.nodes import Piece, Role
from sceneshape.derived.solid.building import building_solid, installation_solids
from sceneshape.derived.solid.shell import Label, Solid, area_vectors
from sceneshape.derived.texturing.atlas import Tile
from sceneshape.derived.texturing.sources import Source, daylit, plain_colour, sights_of
from sceneshape.derived.texturing.walls import (
    GLASS,
    clean_wall,
    opening_boxes,
    wall_bounds,
    wall_colour,
    wall_points,
)
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.wall import Wall

ROOFING = np.array([95.0, 90, 88])
OWN_SHARE = 0.3  # of the walls' colour in that of a roof which no photo shows
FRAME = 0.08  # metres round an opening of which its recess may show the picture
EDGE_ON = 0.05  # the cosine under which a slope of a roof is left plain
GRAZING = 0.15  # the cosine under which a face of a balcony or a dormer is left plain


def building_pieces(sources: Sequence[Source], building: Building) -> Iterator[Piece]:
    shell = _Shell(building)
    walls = wall_colour(sources, building)
    roofs = plain_colour(sources, [block.roof.id for block in building.blocks])
    roofs = ROOFING + OWN_SHARE * (walls - ROOFING) if roofs is None else roofs
    for block in building.blocks:
        for wall in block.walls:
            yield from _wall_pieces(sources, shell, wall)
        yield from _roof_pieces(sources, shell, block, roofs)
    upward = shell.normals[:, 2] > 0.5
    rest = (
        (shell.has("roof") | shell.has("dormer") & upward, daylit(roofs)),
        (shell.has("window", "door"), np.array(GLASS)),
        (True, daylit(walls)),
    )
    for chosen, colour in rest:
        yield shell.take(chosen, np.full((len(shell.vertices), 2), 0.5), Tile.plain(colour))


class _Shell:
    """All the triangles of a building, which are handed out to pieces, each once."""

    def __init__(self, building: Building) -> None:
        self.building = building
        solid = Solid.join([building_solid(building), *installation_solids(building)])
        self.vertices, self.triangles = solid.vertices, solid.triangles
        self.corners = solid.vertices[solid.triangles]
        self.normals = unit(area_vectors(self.corners))
        faces, face = np.unique(solid.face, return_inverse=True)
        numbers: dict[Label, int] = {}
        label = [numbers.setdefault(solid.labels[each], len(numbers)) for each in faces.tolist()]
        self.label = np.array(label, int)[face]
        self.kind, self.surface, self.part = (
            np.array(column)[self.label]
            for column in zip(*((k, s, -1 if p is None else p) for k, s, p in numbers), strict=True)
        )
        self.roles = list(_roles(building, list(numbers)))
        self._left = np.ones(len(self.triangles), bool)

    def has(self, *kinds: str) -> Array:
        return np.asarray(np.logical_or.reduce([self.kind == kind for kind in kinds]))

    def facing(self, eye: Array) -> Array:
        """The cosine (T,) at which each triangle is seen from a place."""
        return np.asarray(np.vecdot(self.normals, unit(eye - self.corners[:, 0])))

    def take(self, chosen: Array | bool, uv: Array, tile: Tile) -> Piece:
        """The piece of the chosen triangles that no other has yet."""
        rows = self._left & chosen
        self._left &= ~rows
        used, role = np.unique(self.label[rows], return_inverse=True)
        corners, faces = np.unique(self.triangles[rows], return_inverse=True)
        roles = [self.roles[each] for each in used.tolist()]
        return Piece(self.vertices[corners], uv[corners], faces.reshape(-1, 3), tile, roles, role)


def _roles(building: Building, labels: list[Label]) -> Iterator[Role]:
    """Reveals belong to their wall, or to their dormer."""
    surfaces = {wall.id: wall.evidence for wall in building.walls}
    surfaces |= {block.roof.id: block.roof.evidence for block in building.blocks}
    parts = {p.id: p.evidence for w in building.walls for p in w.parts}
    for kind, surface, part in labels:
        if kind == "floor":
            yield Role(kind, Evidence.ASSUMED, surface, None, building.id)
        elif kind == "reveal" or part is None:
            yield Role(
                kind.replace("reveal", "wall"), surfaces[surface], surface, None, building.id
            )
        else:
            yield Role(kind, parts[part], surface, part, building.id)


def _wall_pieces(sources: Sequence[Source], shell: _Shell, wall: Wall) -> Iterator[Piece]:
    """A wall that some photo shows, with all that it carries."""
    building, own = shell.building, shell.surface == wall.id
    if not own.any() or not any(wall.id in source.surfaces for source in sources):
        return
    yield from _dormer_pieces(sources, shell, wall)
    bounds = wall_bounds(building, wall)
    sights = sights_of(sources, wall.id, wall_points(building, wall, bounds))
    if not sights:
        return
    corner, metres = np.array(bounds[::3]), np.subtract(bounds[2:], bounds[:2])
    boxes = opening_boxes([opening.box for opening in wall.openings], bounds)
    clean = partial(clean_wall, sights, metres=metres, boxes=boxes)
    plain = wall_colour(sources, building, wall)
    tile = Tile(sights[0].size, lambda width, height: clean(width, height, plain=plain)[0])

    # What lies before or behind the wall shows the part of its picture that the camera saw there.
    eye, points = sights[0].source.scene.pose.position, shell.vertices
    u = wall.locate(points)
    normals, rays = wall.normals(u), points - eye
    slants = np.vecdot(normals, rays[:, :2])
    steps = np.vecdot(normals, wall.at(u) - points[:, :2]) / np.minimum(slants, -1e-6)
    met = points + np.where(slants < 0, steps, 0)[:, None] * rays
    flat = np.column_stack([u, points[:, 2] - building.foot])
    seen = np.column_stack([wall.locate(met), met[:, 2] - building.foot])
    recess = own & shell.has("reveal", "window", "door")
    for opening in wall.openings:
        rows = shell.triangles[recess & (shell.part == opening.id)]
        low, high = np.subtract(opening.box[:2], FRAME), np.add(opening.box[2:], FRAME)
        flat[rows] = seen[rows].clip(low, high)
    balconies = own & shell.has("balcony") & (shell.facing(eye) > GRAZING)
    flat[shell.triangles[balconies]] = seen[shell.triangles[balconies]]
    chosen = own & shell.has("wall") | recess | balconies
    yield shell.take(chosen, (flat - corner) / metres * (1, -1), tile)


def _dormer_pieces(sources: Sequence[Source], shell: _Shell, wall: Wall) -> Iterator[Piece]:
    """The fronts of a wall's dormers with their windows, which the photo shows as roof."""
    building = shell.building
    block = building.block_of(wall)
    for dormer in (part for part in wall.installations if part.kind == "dormer"):
        left, bottom, right, top = dormer.box
        points = wall_points(building, wall, dormer.box, dormer.offset)
        normal = wall.normals((left + right) / 2)
        u, v = wall.locate(shell.vertices), shell.vertices[:, 2] - building.foot
        uv = np.column_stack([(u - left) / (right - left), (top - v) / (top - bottom)])
        inside = (abs(uv[shell.triangles].mean(axis=1) - 0.5) < 0.5).all(axis=1)
        inside &= v[shell.triangles].max(axis=1) > block.eaves
        front = (shell.part == dormer.id) & (shell.normals[:, :2] @ normal > 0.9)
        window = (shell.surface == wall.id) & shell.has("window", "door", "reveal") & inside
        if sights := sights_of(sources, block.roof.id, points):
            yield shell.take(front | window, uv, Tile.of(sights, wall_colour(sources, building)))


def _roof_pieces(
    sources: Sequence[Source], shell: _Shell, block: Block, plain: Array
) -> Iterator[Piece]:
    """The slopes that face a camera, in one picture as from above."""
    eyes = [s.scene.pose.position for s in sources if block.roof.id in s.surfaces]
    if not eyes:
        return
    facing = np.max([shell.facing(eye) for eye in eyes], axis=0) > EDGE_ON
    chosen = facing & (shell.surface == block.roof.id) & shell.has("roof")
    if not chosen.any():
        return
    along = unit(block.walls[0].end - block.walls[0].start)
    axes = np.array([along, [along[1], -along[0]]])
    flat = shell.vertices[:, :2] @ axes.T
    used = flat[shell.triangles[chosen]].reshape(-1, 2)
    low, size = used.min(axis=0), np.maximum(np.ptp(used, axis=0), 1e-3)

    def points(at: Array) -> Array:
        plan = (low + at * size) @ axes
        return np.dstack([plan, shell.building.foot + block.top(plan)])

    if sights := sights_of(sources, block.roof.id, points):
        yield shell.take(chosen, (flat - low) / size, Tile.of(sights, plain))
