"""Contact sheets of results: the photo, then the model from 35° aside and from above.

    python -m benchmarks.contact_sheet OUT/a OUT/b ... -o sheet.png

Each view is drawn in clay and textured, in parallel projection, with the sun's shadows. In clay,
what is assumed is blue.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.evidence import Evidence
from sceneshape.derived.mesh import Mesh, Node, build_mesh
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.solid.shell import area_vectors
from sceneshape.derived.warping import look_up
from sceneshape.scene import Scene
from sceneshape.synthetic.zbuffer import interpolate, rasterize

VIEWS = ((35, 18), (-25, 58))  # degrees aside from the photo's camera, and above the horizon
SUN = (-55, 42)
SKY = (225, 235, 245)
CLAY = {
    "ground": (190, 190, 185), "roof": (215, 165, 140), "window": (90, 100, 115),
    "door": (140, 100, 70), "tree": (150, 185, 135), "vegetation": (125, 165, 125),
    "other": (205, 180, 215), "car": (225, 205, 130), "person": (225, 140, 140),
}  # fmt: skip
WALL, ASSUMED_WALL = (240, 236, 228), (190, 205, 230)


class Triangles:
    """All those of some nodes."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        starts = np.cumsum([0, *(len(node.vertices) for node in nodes)])
        self.vertices = np.vstack([node.vertices for node in nodes])
        self.uv = np.vstack([node.uv for node in nodes])
        self.faces = np.vstack([n.faces + start for n, start in zip(nodes, starts, strict=False)])
        self.node = np.arange(len(nodes)).repeat([len(node.faces) for node in nodes])
        self.normals = unit(area_vectors(self.vertices[self.faces]))


def texture_at(mesh: Mesh, uv: Array) -> Array:
    places = (uv * mesh.texture.shape[1::-1] - 0.5).astype(np.float32)
    return look_up(mesh.texture, places, cv2.INTER_LINEAR)


def contact_row(
    scene: Reconstruction, side: int = 400, views: Sequence[tuple[float, float]] = VIEWS
) -> Array:
    """RGB pictures side by side, each `side` wide: the photo, and two for each view."""
    height = side * 3 // 4
    photo, small = np.zeros((side, side, 3), np.uint8), scene.photo.reduced(side)
    photo[: len(small), : small.shape[1]] = small
    photo = cv2.resize(photo[: max(len(small), height)], (side, height))
    cv2.putText(photo, scene.photo.name[-34:], (4, 16), cv2.FONT_HERSHEY_PLAIN, 1, (255, 255, 0))
    mesh = build_mesh(scene)
    if not mesh.nodes:
        return np.hstack([photo, np.zeros((height, 2 * len(views) * side, 3), np.uint8)])
    triangles, (middle, radius) = Triangles(mesh.nodes), _focus(scene)
    x, y, _ = middle - scene.pose.position
    heading = np.degrees(np.arctan2(x, y))
    sun = _axes(heading - SUN[0], SUN[1])
    lit = (triangles.vertices - middle) @ sun.T
    face, weights = rasterize(
        (lit[:, :2] / radius / 4 + 0.5) * 512, lit[:, 2], triangles.faces, 512
    )
    heights = interpolate(lit[:, 2:], triangles.faces[face], weights)[..., 0]
    heights[face < 0] = -np.inf
    clay = np.array([_clay(node) for node in mesh.nodes])[triangles.node]

    pictures = [photo]
    for aside, above in views:
        axes = _axes(heading - aside, above)
        seen = (triangles.vertices - middle) @ axes.T
        pixels = seen[:, :2] / radius * side / 2 + (side / 2, height / 2)
        face, weights = (a[:height] for a in rasterize(pixels, seen[:, 2], triangles.faces, side))
        values = interpolate(np.hstack([triangles.uv, lit]), triangles.faces[face], weights)
        normals = (triangles.normals * np.sign(triangles.normals @ axes[2:].T))[face]
        spots = values[..., 2:] + normals @ sun.T * radius / 80
        u, v = ((spots[..., :2] / radius / 4 + 0.5) * 512).astype(int).clip(0, 511).T
        sunny = (heights[v.T, u.T] < spots[..., 2] + radius / 100) * (normals @ sun[2]).clip(0)
        light = (0.56 + 0.12 * normals @ axes[2] + 0.42 * sunny)[..., None]
        for colours in (clay[face] * light, texture_at(mesh, values[..., :2]) * (light + 1.2) / 2):
            pictures.append(np.where(face[..., None] < 0, SKY, colours).clip(0, 255))
    return np.hstack(pictures).astype(np.uint8)


def write_sheet(scenes: Sequence[Reconstruction], path: Path, side: int = 400) -> None:
    cv2.imwrite(str(path), np.vstack([contact_row(scene, side) for scene in scenes])[..., ::-1])


def _clay(node: Node) -> tuple[int, int, int]:
    return CLAY.get(node.kind, ASSUMED_WALL if node.evidence == Evidence.ASSUMED else WALL)


def _axes(heading_deg: float, above_deg: float) -> Array:
    """Right, down and back, for a view along a heading and down by an angle."""
    heading, above = np.radians([heading_deg, above_deg])
    right = np.array([np.cos(heading), -np.sin(heading), 0])
    back = np.cos(above) * np.array([right[1], -right[0], np.tan(above)])
    return np.array([right, np.cross(right, back), back])


def _focus(scene: Reconstruction) -> tuple[Array, float]:
    """The middle and the radius of most of what the photo shows of walls and roofs."""
    size = scene.fitted_size(64)
    maps = scene.maps_at(*size)
    kinds = np.array([*(getattr(part, "kind", "") for part in scene.parts), ""])[maps.owner]
    built = np.isin(kinds, ("wall", "roof"))
    y, x = np.nonzero(built if built.any() else maps.owner >= 0)
    if not len(x):
        return scene.pose.position + np.array([0, 1, 0]), 30.0
    rays = scene.camera.resized(*size).rays(np.column_stack([x, y]) + 0.5)
    points = scene.pose.to_world(rays * maps.depth[y, x, None])
    low, high = np.percentile(points, (6, 94), axis=0)
    return (low + high) / 2, max(0.75 * float(np.linalg.norm(high - low)), 5)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("results", type=Path, nargs="+", help="folders that hold a scene.json")
    arguments.add_argument("-o", "--output", type=Path, default=Path("sheet.png"))
    arguments.add_argument("--side", type=int, default=400, help="each picture's width")
    given = arguments.parse_args()
    write_sheet([Scene.load(folder) for folder in given.results], given.output, given.side)
