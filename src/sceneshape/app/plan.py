"""The plan from above. Its x is the world's X and its y the world's -Y, in metres."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from sceneshape.app.drawing import Drawn, drawn, outline_path, path
from sceneshape.app.layers import Legend
from sceneshape.core.arrays import Array, unit
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Extrusion
from sceneshape.derived.lengths import point_on
from sceneshape.derived.mesh import Node, bare_nodes
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.world import reach
from sceneshape.model.surface import Surface

DIGITS = 2
MARGIN = 0.1  # share of the plan's longer side
FRAMED = 2.0  # the plan first shows what is within this multiple of the distance of most walls
LEAST_SIDE = 4.0  # metres
LABELLED = 0.06  # share of the plan's side that a wall must be long to have its id on it

# What is drawn, from the bottom up: its colour and its style.
LOOKS = {
    "field of view": ("var(--accent)", "thin dashed"),
    "roof": ("#b0855b", "tinted thin"),
    "foliage": ("#2f9e6b", "tinted thin"),
    "object": ("#c2699d", "tinted thin"),
    "assumed wall": ("var(--poor)", "dashed"),
    "wall": ("var(--ink)", "bold"),
    "camera": ("var(--accent)", "dot"),
}


@dataclass(frozen=True)
class Plan:
    bounds: Sequence[float]  # x0, y0, x1, y1 of what is shown at first
    shapes: Sequence[Drawn]
    legend: Legend
    labels: Sequence[tuple[Array, int]]  # where each wall's id goes
    walls: Sequence[str]  # the path of each wall of `walls_of`


def walls_of(scene: Reconstruction) -> list[Surface]:
    """The walls that can be seen, by their ids."""
    walls = [s for s in scene.surfaces if s.kind == "wall" and not s.outline.is_empty]
    return sorted(walls, key=lambda wall: wall.id)


def draw_plan(scene: Reconstruction, focus: Array) -> Plan:
    """`focus` is a camera-frame point at the distance of most of what stands."""
    eye, paths = _flat(scene.pose.position), dict.fromkeys(LOOKS, "")
    lines = {wall: _ground_line(scene, wall, eye) for wall in walls_of(scene)}
    walls = [path([line], digits=DIGITS) for line in lines.values()]
    for wall, d in zip(lines, walls, strict=True):
        paths["assumed wall" if wall.evidence == Evidence.ASSUMED else "wall"] += d
    extent = [eye[None], _flat(scene.pose.to_world(focus))[None], *lines.values()]
    for node in bare_nodes(scene):
        if look := _look(scene, node):
            hull = shapely.multipoints(_flat(node.vertices)).convex_hull.buffer(0.05, quad_segs=1)
            paths[look] += outline_path(hull, DIGITS)
            extent.append(shapely.get_coordinates(hull))

    camera = scene.camera
    sides = camera.rays([(x, camera.height / 2) for x in (0, camera.width)]) * reach(scene)
    left, right = _flat(scene.pose.to_world(sides))
    paths["field of view"] = path([[left, eye, right]], digits=DIGITS)
    paths["camera"] = path([[eye, eye]], digits=DIGITS)

    points = np.concatenate(extent) - eye
    span = np.minimum(np.linalg.norm(points, axis=1), FRAMED * np.linalg.norm(focus))
    points = eye + unit(points) * span[:, None]
    side = max(np.ptp(points, axis=0).max(), LEAST_SIDE)
    bounds = np.r_[points.min(axis=0) - MARGIN * side, points.max(axis=0) + MARGIN * side]
    bounds[1] -= MARGIN * side  # room for the title and the buttons
    labels = [
        (line[[0, -1]].mean(axis=0) if len(line) < 3 else line[len(line) // 2], wall.id)
        for wall, line in lines.items()
        if np.linalg.norm(line[0] - line[-1]) > LABELLED * side
    ]
    shapes = [drawn(d, *LOOKS[look]) for look, d in paths.items() if d]
    legend = [(LOOKS[look][0], look) for look, d in paths.items() if d and look != "field of view"]
    return Plan(bounds.tolist(), shapes, legend[::-1], labels, walls)


def _flat(points: Array) -> Array:
    return np.asarray(points[..., :2] * [1, -1])


def _ground_line(scene: Reconstruction, wall: Surface, eye: Array) -> Array:
    """(N, 2) a wall seen from above, in the order of bearing from the camera."""
    outline = wall.outline
    if isinstance(wall.geometry, Extrusion):
        outline = outline.segmentize(np.sqrt(outline.area) / 16)
    points = point_on(scene, wall, shapely.get_coordinates(outline))[0]
    points = points[points[:, 2] <= max(reach(scene), points[:, 2].min())]
    flat = _flat(scene.pose.to_world(points))
    bearings = (flat - eye) @ [1, 1j]
    ordered = flat[np.argsort(np.angle(bearings * bearings.mean().conj()))]
    line = shapely.LineString([ordered[0], *ordered]).simplify(10**-DIGITS * 3)
    return np.asarray(shapely.get_coordinates(line))


def _look(scene: Reconstruction, node: Node) -> str | None:
    """The key in `LOOKS` of a node of the mesh; None for walls, their windows and the ground."""
    if node.surface is None:
        return "foliage" if node.kind == "tree" else "object"
    return {"roof": "roof", "vegetation": "foliage", "other": "object"}.get(node.kind)
