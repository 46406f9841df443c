"""How well the model's texture shows the wall behind cars, trees and people.

    python -m benchmarks.clean_walls [--streets 20] [--reconstruct] [--plain] [--pictures FOLDER]

Each rendered street is meshed from its true scene without the hidden openings, or from its
reconstruction. Its walls are drawn from the camera and compared with the same street rendered bare,
at the pixels where something hides them.
The error is the mean absolute difference, in levels of 255.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.contact_sheet import Triangles, texture_at
from sceneshape.core.arrays import Array
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Plane
from sceneshape.core.outlines import trace
from sceneshape.model.surface import Surface
from sceneshape.perception.percept import Region
from sceneshape.pipeline import reconstruct
from sceneshape.scene import Scene
from sceneshape.synthetic.street import render_street
from sceneshape.synthetic.zbuffer import interpolate, rasterize

FIRST_SEED = 6000
SIZE = (640, 480)
NEAR = 0.2  # metres: triangles that reach behind this are left out


def without_hidden_openings(scene: Scene) -> Scene:
    walls = {
        wall.id: replace(wall, openings=tuple(o for o in wall.openings if o.evidence.known))
        for building in scene.buildings
        for wall in building.walls
    }
    return scene.updated(buildings=tuple(each.with_walls(walls) for each in scene.buildings))


def with_every_occluder(scene: Scene, hidden: Array) -> Scene:
    """A true scene lacks the objects of which little is seen. Here they are a surface."""
    missed = hidden & (scene.building_numbers(scene.maps) > 0)
    outline, form = trace(missed, (0, 0, *SIZE)), Plane(np.array([0, 0, -1.0]), 1.0)
    rest = Surface(
        scene.site.next_surface_id, "other", form, outline, form.normal, 0, Evidence.ASSUMED
    )
    return scene.updated(free_surfaces=(*scene.site.free_surfaces, rest))


def drawn_walls(scene: Scene) -> tuple[Array, Array]:
    """The walls and their openings as the camera sees them, and where there are any."""
    nodes = [
        n for n in scene.mesh.nodes if n.name.startswith(("wall", "window", "door", "balcony"))
    ]
    triangles = Triangles(nodes)
    points = scene.pose.to_camera(triangles.vertices)
    faces = triangles.faces[(points[triangles.faces, 2] > NEAR).all(axis=1)]
    points[:, 2] = np.maximum(points[:, 2], NEAR)
    nearness = 1 / points[:, 2:]
    face, weights = rasterize(scene.camera.project(points), nearness[:, 0], faces, SIZE[0])
    face, weights = face[: SIZE[1]], weights[: SIZE[1]]
    values = interpolate(np.hstack([triangles.uv * nearness, nearness]), faces[face], weights)
    return texture_at(scene.mesh, values[..., :2] / np.maximum(values[..., 2:], 1e-9)), face >= 0


def hidden_wall_errors(scene: Scene, bare: Array, hidden: Array) -> tuple[Array, Array]:
    """The error at each hidden pixel, and the photo with the model's wall in their place."""
    walls, drawn = drawn_walls(scene)
    hidden = hidden & drawn
    errors = cv2.absdiff(walls, bare).mean(axis=-1)[hidden]
    return errors, np.where(hidden[..., None], walls, scene.photo.pixels)


def case(seed: int, varied: bool = True) -> tuple[Scene, Array, Array]:
    """A street's scene, its bare picture, and the pixels of wall that something hides."""
    street, bare = (render_street(seed, SIZE, varied=varied, k1=0, bare=b) for b in (False, True))
    hidden = (bare.regions == Region.WALL) & (bare.building_map > 0) & (street.building_map == 0)
    return with_every_occluder(without_hidden_openings(street.scene), hidden), bare.pixels, hidden


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--streets", type=int, default=20)
    arguments.add_argument("--reconstruct", action="store_true", help="from the picture alone")
    arguments.add_argument("--plain", action="store_true", help="rows of plain houses, not towns")
    arguments.add_argument("--pictures", type=Path, help="a folder for photo, filled and bare")
    given, found, total = arguments.parse_args(), [], 0
    for seed in range(FIRST_SEED, FIRST_SEED + given.streets):
        scene, bare, hidden = case(seed, not given.plain)
        if hidden.any():
            scene = reconstruct(scene.photo) if given.reconstruct else scene
            errors, filled = hidden_wall_errors(scene, bare, hidden)
            found.append(errors)
            total += hidden.sum()
            if given.pictures:
                row = np.hstack([scene.photo.pixels, filled, bare])
                cv2.imwrite(str(given.pictures / f"{seed}.png"), row[..., ::-1])
    pooled = np.concatenate(found)
    print(f"{len(found)} streets, {len(pooled) / total:.0%} have a wall: error {pooled.mean():.1f}")
    print(f"off by more than 30 levels: {(pooled > 30).mean():.1%}")
