"""CityJSON, read by cityjson-lib and held to the rules of ISO 19107 for solids."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy.spatial.distance import pdist

from sceneshape.core.camera import Camera
from sceneshape.core.map_frame import placement
from sceneshape.core.place import Place
from sceneshape.core.pose import Pose, Similarity
from sceneshape.derived.project import NO_BUILDING, Project
from sceneshape.exports.cityjson import cityjson_files
from sceneshape.model.site import Site


def read(project):
    data = cityjson_files(project)["scene.city.json"]
    model = pytest.importorskip("cityjson_lib").CityModel.parse_document_bytes(data)
    city = json.loads(data)
    assert sorted(model.cityobject_ids()) == sorted(city["CityObjects"])
    assert len(set(map(tuple, city["vertices"]))) == len(city["vertices"])
    points = np.reshape(city["vertices"], (-1, 3)) * city["transform"]["scale"]
    return city, points + city["transform"]["translate"]


def volume(solid, points):
    """Of a shell that is closed and turned outward, and whose faces are flat, simple polygons."""
    (shell,), total, edges = solid["boundaries"], 0.0, Counter()
    for face in shell:
        rings = [points[ring] - points[0] for ring in face]
        area = sum(np.cross(ring, np.roll(ring, -1, axis=0)).sum(axis=0) for ring in rings) / 2
        axes = np.linalg.svd(area[None])[2]
        assert np.ptp(np.vstack(rings) @ axes[0]) < 0.01
        outer, *holes = (ring @ axes[1:].T for ring in rings)
        assert shapely.Polygon(outer, holes).is_valid
        total += area @ rings[0][0] / 3
        edges.update(edge for ring in face for edge in zip(ring, np.roll(ring, -1), strict=True))
    assert all(count == edges[b, a] == 1 for (a, b), count in edges.items())
    return total


def test_a_house_is_a_solid_with_a_surface_for_each_opening(house):
    city, points = read(house)
    building = city["CityObjects"]["building-0"]
    (solid,) = building["geometry"]
    recesses = 0.15 * (6.5 * 1.92 + 3)
    assert volume(solid, points) == pytest.approx(8 * (72 + 36 / 3**0.5) - recesses, abs=0.05)
    surfaces = solid["semantics"]["surfaces"]
    kinds = Counter(surface["type"] for surface in surfaces)
    assert kinds == {"WallSurface": 4, "RoofSurface": 1, "GroundSurface": 1, "Window": 7, "Door": 1}
    (front,) = (surface for surface in surfaces if "children" in surface)
    assert len(front["children"]) == 8
    assert all(surfaces[surfaces[child]["parent"]] is front for child in front["children"])
    assert building["attributes"]["storeys"] == 2
    assert "referenceSystem" not in city["metadata"]


def test_parts_and_installations_are_solids_of_their_own(street):
    city, points = read(street)
    objects = city["CityObjects"]
    children = Counter(objects[child]["type"] for child in objects["building-0"]["children"])
    assert children == {"BuildingPart": 2, "BuildingInstallation": 2}
    solids = [solid for each in objects.values() for solid in each.get("geometry", [])]
    assert len(solids) == 5
    assert all(volume(solid, points) > 0.1 for solid in solids)


@pytest.mark.parametrize(
    ("shift", "base"),
    [((3, -3), 0.0006), ((0.0004, -3), 0), ((12, 8), 0), ((12.0004, 8), 0), ((4, -0.0006), 0)],
)
@pytest.mark.parametrize("turn", [0.1, 0.7, 2.0])
def test_blocks_that_all_but_coincide_give_valid_solids(house, shift, base, turn):
    """Floors and walls that are nearly level or flush, and corners that just touch."""
    (building,) = house.site.buildings
    wing = building.blocks[0].moved(Similarity(0, np.array([*shift, 0.0]), 0.5))
    walls = tuple(replace(wall, id=wall.id + 10, openings=()) for wall in wing.walls)
    wing = replace(wing, walls=walls, roof=replace(wing.roof, id=20), base=base)
    site = Site((replace(building, blocks=(*building.blocks, wing)),)).moved(Similarity(turn))
    city, points = read(replace(house, site=site))
    solids = [solid for each in city["CityObjects"].values() for solid in each.get("geometry", [])]
    assert sum(volume(solid, points) for solid in solids) > 700
    assert pdist(points).min() > 0.0011  # validators take nearer corners for one


@pytest.mark.parametrize(
    ("latitude", "longitude", "epsg"),
    [(52.5, 17.9, 32633), (-33.9, -70.7, 32719), (0, 180, 32601), (60.4, 5.3, 32632)],
)
def test_a_placed_photo_is_in_a_map_frame(house, latitude, longitude, epsg):
    pyproj = pytest.importorskip("pyproj")
    pose = Pose(Camera.from_angles(4, 3, 4, 10).level, np.array([0, -100, 1.6]))
    anywhere = Similarity(0.4, np.array([5.0, 3, 0]))
    placed = placement(Place(latitude, longitude, 70.0), pose.moved(anywhere))
    city, points = read(replace(house, site=house.site.moved(anywhere), placement=placed))
    assert city["metadata"]["referenceSystem"].endswith(f"/EPSG/0/{epsg}")
    corner = pyproj.Geod(ellps="WGS84").fwd(longitude, latitude, 70, 100)[:2]
    expected = pyproj.Transformer.from_crs(4326, epsg, always_xy=True).transform(*corner)
    assert np.linalg.norm(points - [*expected, 0], axis=1).min() < 0.15  # UTM's own scale


@pytest.mark.parametrize("place", [Place(), Place(52, 13), Place(None, None, 9), Place(89, 0, 9)])
def test_other_photos_are_not_placed(place):
    assert placement(place, Pose(np.eye(3))) is None


def test_no_building_gives_an_empty_model_that_says_so():
    city, points = read(Project(Site(), "Łódź <1>"))
    assert city["metadata"]["title"] == f"Łódź <1>: {NO_BUILDING}"
    assert not city["CityObjects"]
    assert not len(points)
