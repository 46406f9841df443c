"""A street corner with exact geometry: grids of dark windows on pale walls, over level ground."""

from dataclasses import dataclass

import cv2
import numpy as np
import pytest
import shapely

from sceneshape.core.camera import Camera
from sceneshape.core.detections import FLAT_PARTS, Detections
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Plane
from sceneshape.core.outlines import fill
from sceneshape.core.photo import Photo
from sceneshape.model.surface import Surface
from sceneshape.perception.percept import Percept, Region
from sceneshape.scene import Scene
from sceneshape.synthetic.free_surfaces import from_surfaces

EYE = 1.6
UP = np.array([0, -1.0, 0])
CORNER = np.array([0, EYE, 24.0])


@dataclass
class Corner:
    photo: Photo
    percept: Percept
    scene: Scene
    windows: Detections
    walls: np.ndarray  # of each window

    def standing(self, name, x, z, height, score=0.9):
        """An object on the ground, `x` metres to the right and `z` ahead."""
        half = height * (0.2 if name == "person" else 0.8)
        box = self.scene.camera.project([[x - half, EYE - height, z], [x + half, EYE, z]])
        return Detections.from_boxes([name], box, score)


def build_corner(azimuths=(-40, 50), storeys=4, bays=4, blank=(), zoom=1):
    """Two walls that run left and right from a corner. Windows in `blank` are not drawn."""
    camera = Camera(640 * zoom, 480 * zoom, 520.0 * zoom, (320.0 * zoom, 400.0 * zoom))
    ground = shapely.MultiPolygon([shapely.box(0, 402 * zoom, camera.width, camera.height)])
    surfaces, parts, walls = [], [], []
    regions = np.full((camera.height, camera.width), Region.SKY, np.uint8)
    fill(regions, ground, Region.GROUND)
    for wall, (azimuth, way) in enumerate(zip(np.radians(azimuths), (-1, 1), strict=True), 1):
        right = np.array([np.cos(azimuth), 0, np.sin(azimuth)])

        def quad(middle, top, width, height, right=right):
            spots = np.array([middle - width / 2, top]) + FLAT_PARTS * [width, -height]
            return camera.project(CORNER + spots @ [right, UP])

        length, height = 3.0 * bays, 3.2 * storeys + 1
        outline = shapely.Polygon(quad(way * length / 2, height, length, height))
        outline = shapely.MultiPolygon([outline])
        plane = Plane.through(CORNER, np.cross(right, UP))
        surfaces.append(Surface(wall, "wall", plane, outline, plane.normal, 0.5, Evidence.MEASURED))
        fill(regions, outline, Region.WALL)
        ground -= outline
        for storey, bay in np.ndindex(storeys, bays):
            parts.append(quad(way * (1.5 + 3 * bay), 3.2 * storey + 3, 1.3, 1.7))
            walls.append(wall)
    surfaces.append(Surface(0, "ground", Plane(UP, EYE), ground, UP, 0.5, Evidence.MEASURED))

    pixels = np.array([[150, 190, 240], [90, 90, 90], [210, 200, 180]], np.uint8)[regions]
    parts = np.array(parts)
    for window in np.delete(parts, list(blank), axis=0):
        ring = np.rint((window - 0.5) * 16).astype(np.int32)
        cv2.fillPoly(pixels, [ring], (40, 50, 60), cv2.LINE_AA, 4)
    count = len(parts)
    boxes = np.column_stack([parts.min(axis=1), parts.max(axis=1)])
    scores = np.random.default_rng(0).uniform(0.7, 0.85, count)
    windows = Detections(np.full(count, "window"), boxes, scores, np.zeros(count, int), parts)
    probabilities = np.eye(len(Region), dtype=np.float32)[regions[:: 2 * zoom, :: 2 * zoom]]
    descriptors = cv2.resize(pixels, (80, 60), interpolation=cv2.INTER_AREA).astype(np.float32)
    photo = Photo(pixels)
    scene = from_surfaces(photo, camera, surfaces, candidates=windows)
    facing = np.nan_to_num(scene.maps_at(40, 30).normals)
    percept = Percept(windows, probabilities, descriptors, facing)
    return Corner(photo, percept, scene, windows, np.array(walls))


@pytest.fixture(scope="session")
def make_corner():
    return build_corner


@pytest.fixture(scope="session")
def corner():
    return build_corner()
