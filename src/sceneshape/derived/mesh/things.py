"""What stands on the ground, as closed solids that show the photo where they face the camera."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.evidence import Evidence
from sceneshape.core.pose import Similarity
from sceneshape.derived.mesh import figures
from sceneshape.derived.mesh.crops import BARK, crop_tile
from sceneshape.derived.mesh.foliage import crown_uv
from sceneshape.derived.mesh.free import rounded_pieces
from sceneshape.derived.mesh.nodes import Piece, Role
from sceneshape.derived.solid.shell import area_vectors
from sceneshape.derived.texturing.atlas import Tile
from sceneshape.derived.texturing.sources import Source
from sceneshape.derived.texturing.walls import GLASS
from sceneshape.model.ground import Ground
from sceneshape.model.thing import Thing
from sceneshape.model.view import SceneObject

TILES = {
    figures.GLASS: Tile.plain(np.array(GLASS)),
    figures.TYRE: Tile.plain(np.array([35, 35, 36])),
    figures.BARK: BARK,
}
UNSEEN = {"tree": (80, 105, 60), "other": (140, 140, 140)}  # colours
GRAZING = 0.2  # the cosine under which a face of a car is left plain
CROWN_BASES = (0.12, 0.45)  # the least and the most of a tree's height that is bare trunk
LEVELS = np.linspace(0.05, 0.95, 19)  # shares of a tree's height at which its width is read


def thing_pieces(sources: Sequence[Source], thing: Thing, ground: Ground | None) -> list[Piece]:
    name, role = thing.class_name, Role(thing.class_name, Evidence.INFERRED, None, thing.id)
    source, part = _best_view(sources, thing)
    if part is not None and name not in ("car", "person", "tree"):
        return rounded_pieces(source, part, role, ground)
    figure = _figure(thing, source, part)
    move = Similarity(thing.heading, thing.position)
    points, mirrored = (move.points(figure.vertices * thing.size * (1, y, 1)) for y in (1, -1))
    if ground:  # a car leans with the ground, and all else stands upright
        for each in (points, mirrored):
            each[:, 2] += (
                ground.height(each if name == "car" else thing.position) - thing.position[2]
            )

    pieces, left = [], np.ones(len(figure.faces), bool)
    colour = np.array(UNSEEN.get(name, UNSEEN["other"]))
    if part is not None:
        tile, low, size, colour = crop_tile(source, part, name == "tree")
        for seen, faces in ((points, figure.faces), (mirrored, figure.faces[:, ::-1])):
            shown = left & (figure.materials != figures.BARK)
            if name == "car":  # its far side is like its near one
                rays = unit(source.scene.pose.position - seen[faces[:, 0]])
                shown &= np.vecdot(unit(area_vectors(seen[faces])), rays) > GRAZING
            if shown.any():
                if name == "tree":
                    crown = seen[faces[shown]].reshape(-1, 3)
                    halves = np.maximum(np.ptp(crown, axis=0) / 2, 1e-3)
                    uv = crown_uv(source, seen, crown.mean(axis=0), halves, low, size)
                else:
                    uv = (source.pixels(seen) - low) / size
                pieces.append(Piece(points, uv, figure.faces[shown], tile, [role]))
                left &= ~shown
    for material in np.unique(figure.materials[left]).tolist():
        faces = figure.faces[left & (figure.materials == material)]
        pieces.append(Piece.plain(points, faces, TILES.get(material) or Tile.plain(colour), role))
    return pieces


def _best_view(sources: Sequence[Source], thing: Thing) -> tuple[Source, int | None]:
    """The photo that shows most of a thing, and its part there: the nearest of its class."""
    best: tuple[float, Source, int | None] = 0.0, sources[0], None
    for source in sources:
        place = source.scene.pose.to_camera(thing.position)
        gaps = {
            index: float(np.linalg.norm(part.position - place))
            for index, part in enumerate(source.scene.parts)
            if isinstance(part, SceneObject) and part.class_name == thing.class_name
        }
        part = min(gaps, key=gaps.__getitem__, default=None)
        if part is not None and gaps[part] < thing.size.max() / 2:
            best = max(
                best, (source.scene.parts[part].outline.area, source, part), key=lambda b: b[0]
            )
    return best[1:]


def _figure(thing: Thing, source: Source, part: int | None) -> figures.Figure:
    if thing.class_name != "tree":
        return {"car": figures.car, "person": figures.person}.get(thing.class_name, figures.box)()
    base, widest = (0.3, 0.6) if part is None else _crown(thing, source, part)
    trunk = min(figures.TRUNK * thing.size[2] / max(thing.size[:2].max(), 1e-3), 0.1)
    return figures.tree(base, widest, trunk, thing.id)


def _crown(thing: Thing, source: Source, part: int) -> tuple[float, float]:
    """The shares of a tree's height at which its outline widens, and at which it is widest."""
    across = np.linspace(-0.5, 0.5, 21)[:, None] * thing.size[0] * source.scene.camera.level[0]
    axis = thing.position + np.outer(LEVELS, [0, 0, thing.size[2]])
    points = axis[:, None] + across @ source.scene.pose.rotation.T
    widths: Array = source.shows(part, source.pixels(points)).sum(axis=1)
    base = float(np.clip(LEVELS[(widths > 0.35 * widths.max()).argmax()] - 0.05, *CROWN_BASES))
    widest = np.average(LEVELS, weights=widths**4 + 1e-3)
    return base, float(np.clip(widest, base + 0.15, (base + 1) / 2))
