"""The mesh, and the textured pieces from which it is put together."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.charts import GRID
from sceneshape.core.evidence import Evidence
from sceneshape.derived.texturing.atlas import Tile


class Role(NamedTuple):
    """What a node is."""

    kind: str  # "wall", "roof", "floor", "ground", "vegetation", "other", or an object's class
    evidence: Evidence
    surface: int | None = None  # the id of the surface that it is or lies in
    object: int | None = None  # its own id, which is its index in ``scene.objects`` if it is there
    building: int | None = None


@dataclass(frozen=True, eq=False)
class Node:
    """One surface or object. A window is a node that closes a recess or a hole in its wall."""

    kind: str  # these five are its `Role`
    evidence: Evidence
    surface: int | None
    object: int | None
    building: int | None
    vertices: Array  # (N, 3) in the world frame
    uv: Array  # (N, 2) with (0, 0) at the texture's top left
    faces: Array  # (M, 3) anticlockwise from the front

    @property
    def name(self) -> str:
        """Such as "wall-3" or "car-12"."""
        id = self.surface if self.object is None else self.object
        return f"{re.sub(r'[^A-Za-z0-9]+', '_', self.kind)}-{id}"


@dataclass(frozen=True, eq=False)
class Mesh:
    nodes: tuple[Node, ...]  # each surface before its windows
    texture: Array  # (H, W, 3) uint8 sRGB


@dataclass(frozen=True, eq=False)
class Piece:
    """Triangles that share a tile."""

    vertices: Array  # (N, 3) in the world frame; not all need be used
    uv: Array  # (N, 2) in the tile
    faces: Array  # (M, 3)
    tile: Tile
    roles: Sequence[Role]
    role: Array | int = 0  # (M,) each triangle's index in `roles`

    @classmethod
    def plain(cls, vertices: Array, faces: Array, tile: Tile, role: Role) -> Piece:
        return cls(vertices, np.full((len(vertices), 2), 0.5), faces, tile, [role])


def gather_nodes(pieces: Sequence[Piece], places: Mapping[Tile, Array]) -> tuple[Node, ...]:
    """A node for each role. `places` has each tile's (x, y, width, height) in the texture."""
    if not pieces:
        return ()
    numbers: dict[Role, int] = {}
    owners = [
        np.take([numbers.setdefault(role, len(numbers)) for role in piece.roles], piece.role)
        + np.zeros(len(piece.faces), int)
        for piece in pieces
    ]
    starts = np.cumsum([0, *(len(piece.vertices) for piece in pieces)])
    faces = np.vstack([p.faces + start for p, start in zip(pieces, starts, strict=False)])
    vertices = np.vstack([piece.vertices for piece in pieces])
    uv = np.vstack([places[p.tile][:2] + p.uv.clip(0, 1) * places[p.tile][2:] for p in pieces])
    owner = np.concatenate(owners)
    order = np.argsort(owner, kind="stable")
    keys, faces = np.unique(owner[order, None] * starts[-1] + faces[order], return_inverse=True)
    vertices, uv = vertices[keys % starts[-1]], uv[keys % starts[-1]]
    steps = np.arange(len(numbers) + 1)
    rows, runs = np.searchsorted(keys // starts[-1], steps), np.searchsorted(owner[order], steps)
    nodes = [
        Node(*role, vertices[a:b], uv[a:b], faces[first:last] - a)
        for role, a, b, first, last in zip(numbers, rows, rows[1:], runs, runs[1:], strict=False)
        if last > first
    ]
    return tuple(sorted(nodes, key=lambda node: node.object is not None))


def weld(corners: Array) -> tuple[Array, Array]:
    """The distinct rows (N, D) of triangles' corners (M, 3, D), and (M, 3) indices into them."""
    rows = corners.reshape(-1, corners.shape[-1])
    cells = np.rint(rows / GRID).astype(np.int64)
    keys = cells.view(f"V{cells.strides[0]}").ravel()
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first], index.reshape(-1, 3)
