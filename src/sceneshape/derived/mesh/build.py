"""From a site and its views to the mesh."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sceneshape.derived.mesh.buildings import building_pieces
from sceneshape.derived.mesh.free import surface_pieces
from sceneshape.derived.mesh.ground import ground_piece
from sceneshape.derived.mesh.nodes import Mesh, Node, Piece, gather_nodes
from sceneshape.derived.mesh.things import thing_pieces
from sceneshape.derived.reconstruction import Reconstruction, once
from sceneshape.derived.texturing.atlas import paint_atlas
from sceneshape.derived.texturing.sources import source_of


@once
def build_mesh(scene: Reconstruction) -> Mesh:
    """The mesh of one photo's site."""
    return _painted(_own_pieces(scene), [scene])


def site_mesh(scenes: Sequence[Reconstruction]) -> Mesh:
    """The mesh of the site that the scenes share, each face textured from its best view."""
    return _painted(_pieces(scenes), scenes)


def _painted(pieces: list[Piece], scenes: Sequence[Reconstruction]) -> Mesh:
    tiles = list(dict.fromkeys(piece.tile for piece in pieces))
    texture, places = paint_atlas(tiles, [scene.photo.size for scene in scenes])
    return Mesh(gather_nodes(pieces, places), texture)


def bare_nodes(scene: Reconstruction) -> tuple[Node, ...]:
    """The nodes of `build_mesh` without the work of painting a texture. Their `uv` is of no use."""
    pieces = _own_pieces(scene)
    return gather_nodes(pieces, {piece.tile: np.zeros(4) for piece in pieces})


@once
def _own_pieces(scene: Reconstruction) -> list[Piece]:
    return _pieces([scene])


def _pieces(scenes: Sequence[Reconstruction]) -> list[Piece]:
    site, sources = scenes[0].site, [source_of(scene) for scene in scenes]
    pieces = [piece for building in site.buildings for piece in building_pieces(sources, building)]
    for source in sources:
        own = [surface for surface in site.free_surfaces if surface.view == source.scene.view.id]
        pieces += [piece for surface in own for piece in surface_pieces(source, surface)]
    for thing in site.things:
        pieces += thing_pieces(sources, thing, site.ground)
    pieces = [piece for piece in pieces if len(piece.faces)]
    if ground := site.known_ground:
        pieces.insert(0, ground_piece(sources, ground, pieces))
    return pieces
