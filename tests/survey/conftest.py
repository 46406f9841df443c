"""A street of known houses, and exact scenes of it with wrong positions, headings and scales."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from sceneshape.core.camera import Camera
from sceneshape.core.evidence import Evidence
from sceneshape.core.photo import Photo
from sceneshape.core.place import Place
from sceneshape.core.pose import Pose, Similarity
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.ground import Ground
from sceneshape.model.opening import Opening
from sceneshape.model.roof import Roof
from sceneshape.model.site import Site
from sceneshape.model.view import View
from sceneshape.model.wall import Wall
from sceneshape.scene import Scene

SEEN = Evidence.MEASURED


class Town:
    """Three houses north of a street and one south of it, on UTM's central meridian of zone 33."""

    crs, origin = "EPSG:32633", np.array([500_000.0, 5_800_000.0])
    plots = ((-18, 18, -6, 28), (-2, 21, 8, 31), (13, 17, 27, 29), (-8, -26, 9, -15))
    storeys = (3, 4, 2, 3)  # of 3 m each

    def __init__(self):
        self.shapes = shapely.box(*np.transpose(self.plots))
        self.buildings = tuple(map(self._house, range(4), self.plots, self.storeys))

    def _house(self, id, plot, storeys):
        x0, y0, x1, y1 = plot
        corners, walls = np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float), []
        for side in range(4):
            wall = Wall(
                10 * id + side + 1, corners[side], corners[(side + 1) % 4], 0, SEEN, SEEN, 1, 0.05
            )
            cells = np.ndindex(int(wall.length / 2), storeys) if side % 2 == 0 else ()
            boxes = [(2 * i + 0.5, 3 * j + 1, 2 * i + 1.5, 3 * j + 2.5) for i, j in cells]
            own = (Opening(100 * wall.id + n, "window", box) for n, box in enumerate(boxes))
            walls.append(replace(wall, openings=tuple(own)))
        roof = Roof(
            10 * id + 5, *(("gable", 45, -np.pi / 2) if id == 0 else ("flat",)), evidence=SEEN
        )
        block = Block(tuple(walls), 3.0 * storeys, roof, 0, SEEN)
        return Building(id, 0.0, (block,), 1, tuple(range(0, 3 * storeys, 3)), SEEN)

    def degrees(self, x, y):
        pyproj = pytest.importorskip("pyproj")
        return pyproj.Transformer.from_crs(self.crs, 4326, always_xy=True).transform(
            *self.origin + np.array([x, y])
        )

    def scene(self, x=0, y=0, heading=0, off=(0, 0), turned=0, scale=1.0, buildings=None, z=1.7):
        """From a place, with a GPS that is `off` by metres and a compass that is `turned`."""
        camera = replace(Camera.from_angles(320, 240, 160, 11.7 - z), scale_sigma=0.2)
        longitude, latitude = self.degrees(x + off[0], y + off[1])
        place = Place(latitude, longitude, None if turned is None else heading + turned)
        pose = Pose(camera.level).moved(Similarity(-np.radians(heading), np.array([x, y, z])))
        photo = Photo(np.zeros((240, 320, 3), np.uint8), place=place)
        ground = Ground(np.zeros(3), seen=shapely.MultiPolygon([shapely.box(-30, -30, 30, 30)]))
        scene = Scene(View(photo, camera, pose), Site(buildings or self.buildings, ground))
        return scene.moved(Similarity(1.0, np.array([3.0, 4, 5]), scale))

    def write(self, path, shapes=None, crs=None, **columns):
        """Its footprints, or others, in any format and map frame."""
        geopandas = pytest.importorskip("geopandas")
        shapes = shapely.transform(
            self.shapes if shapes is None else shapes, lambda xy: xy + self.origin
        )
        table = geopandas.GeoDataFrame(columns, geometry=shapes, crs=self.crs)
        table.to_crs(crs or self.crs).to_file(path)
        return path


@pytest.fixture(scope="session")
def town():
    return Town()
