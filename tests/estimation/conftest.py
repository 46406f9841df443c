"""Exact photos of a few solids, in which each cue can be offered alone."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely

from sceneshape.core.camera import Camera
from sceneshape.core.detections import FLAT_PARTS, Detections
from sceneshape.core.photo import Photo
from sceneshape.core.pose import Pose
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.ground import Ground
from sceneshape.model.opening import Opening
from sceneshape.model.roof import Roof
from sceneshape.model.site import Site
from sceneshape.model.view import View
from sceneshape.model.wall import Wall
from sceneshape.options import KnownCamera, Options
from sceneshape.perception.percept import Region
from sceneshape.pipeline import draft
from sceneshape.synthetic.percepts import exact_percept

EYE = 1.65
REGIONS = {"ground": Region.GROUND, "wall": Region.WALL, "roof": Region.ROOF}


class Stage:
    """The world is the camera's level frame, so results can be compared with it as they are."""

    camera = Camera.from_angles(576, 432, 480, pitch_deg=10)

    def __init__(self):
        self.ids = iter(range(1, 1000))

    def block(self, corners, eaves, roof=None, storeys=(), window=(1.1, 1.65), turns=()):
        """Anticlockwise corners. `storeys` are the heights of the windows' middles."""
        corners, walls = np.array(corners, float), []
        for i, (start, end) in enumerate(zip(corners, np.roll(corners, -1, 0), strict=True)):
            wall = Wall(next(self.ids), start, end, turns[i] if turns else 0.0)
            half = np.divide(window, 2)
            middles = [(u, v) for u in np.arange(1.5, wall.length - 1, 2.5) for v in storeys]
            boxes = [(*(middle - half), *(middle + half)) for middle in np.array(middles)]
            walls.append(replace(wall, openings=tuple(Opening(0, "window", box) for box in boxes)))
        return Block(tuple(walls), eaves, replace(roof or Roof(0), id=next(self.ids)), -3.0)

    def box(self, left, right, near, eaves, depth=10, **more):
        corners = [(left, near), (right, near), (right, near + depth), (left, near + depth)]
        return self.block(corners, eaves, **more)

    def view(
        self,
        *buildings,
        camera=None,
        lines="hv",
        feet=True,
        depth=False,
        slope=0,
        things=None,
        eye=EYE,
    ):
        """Each building is a block or a list of them. Lines are level (h) or upright (v)."""
        camera = camera or self.camera
        own = (b if isinstance(b, list) else [b] for b in buildings)
        ground = Ground(np.array([0, 0, -eye]), along=slope, seen=shapely.box(-9, 0, 9, 9))
        site = Site(tuple(Building(i, -eye, tuple(b)) for i, b in enumerate(own)), ground)
        size = camera.width, camera.height
        pixels = np.random.default_rng(0).integers(112, 128, (size[1], size[0], 3), np.uint8)
        self.truth = truth = Reconstruction(View(Photo(pixels), camera, Pose(camera.level)), site)
        kinds = np.array([REGIONS[part.kind] for part in truth.parts] + [Region.SKY])
        fine = truth.maps_at(2 * size[0], 2 * size[1])
        regions, ends, windows = kinds[fine.owner], [], []

        def seen(building, wall, uv):
            """The pixels of groups of points (n, k, 2) of a wall that are wholly in sight."""
            at = camera.sight(truth.pose.to_camera(building.points(wall, uv)))
            outline = next((s.outline for s in truth.surfaces if s.id == wall.id), None)
            return at[shapely.contains_xy(outline, at[..., 0], at[..., 1]).all(axis=1)]

        for building in site.buildings:
            for block in building.blocks:
                for wall in block.walls:
                    us, vs = (
                        np.arange(0.2, wall.length - 1.5, 1.5),
                        np.arange(2.5, block.eaves - 0.2),
                    )
                    starts = np.reshape([(u, v) for u in us for v in vs], (-1, 1, 2))
                    for way, step in (("h", (1.4, 0)), ("v", (0, -2))):
                        ends += list(seen(building, wall, starts + np.array([(0, 0), step]))) * (
                            way in lines
                        )
                    boxes = np.reshape([opening.box for opening in wall.openings], (-1, 4))
                    parts = boxes[:, None, [0, 3]] + FLAT_PARTS * (
                        boxes[:, None, [2, 1]] - boxes[:, None, [0, 3]]
                    )
                    windows += list(seen(building, wall, parts))
        pixels += (60 * np.nan_to_num(truth.maps.normals[..., :1]) + 60).astype(np.uint8)
        windows = np.reshape(windows, (-1, 8, 2))
        for parts in np.rint((windows - 0.5) * 16).astype(np.int32):
            cv2.fillPoly(pixels, [parts[::2].copy()], (40, 50, 60), cv2.LINE_AA, 4)
            cv2.polylines(
                pixels, [parts[[1, 5]], parts[[3, 7]]], False, (250,) * 3, 1, cv2.LINE_AA, 4
            )
        boxes = np.hstack([windows.min(axis=1), windows.max(axis=1)])
        found = Detections.from_boxes(["window"] * len(boxes), boxes)
        found = replace(found, poses=0 * found.poses, parts=windows) + (
            things or Detections.empty()
        )
        if not feet:
            regions[2 * int(camera.project([0, 1, 0] @ camera.level)[1]) - 12 :] = -1
        sizes = np.log(truth.maps.depth / camera.focal) if depth else None
        percept = exact_percept(
            pixels, regions, truth.building_numbers(fine), fine.owner, found, sizes
        )
        return replace(
            truth.view, photo=Photo(pixels), percept=percept, lines=np.reshape(ends, (-1, 2, 2))
        )

    def fit(self, view, known=True, **options):
        """The sketch of a view, by default with its camera given."""
        options |= {"camera": KnownCamera(view.camera)} if known else {}
        return draft(view, Options(detections=view.percept.candidates, **options)).sketch

    def errors(self, scene):
        """For each true wall in good sight, from the left: found depth over true depth."""
        ratios, parts = scene.maps.depth / self.truth.maps.depth, self.truth.parts
        walls = [i for i, part in enumerate(parts) if part.kind == "wall" and part.normal[2] < -0.4]
        walls.sort(key=lambda i: parts[i].outline.centroid.x)
        return np.array([np.nanmedian(ratios[self.truth.maps.owner == i]) for i in walls])

    def pixel(self, x, y, height):
        return tuple(self.camera.project([x, y, height - EYE] @ self.camera.level))


@pytest.fixture
def stage():
    return Stage()
