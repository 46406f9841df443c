import numpy as np
import pytest
import shapely

from sceneshape.core.camera import Camera
from sceneshape.perception.percept import Region
from sceneshape.synthetic.districts import DISTRICTS
from sceneshape.synthetic.stage import Terrain
from sceneshape.synthetic.street import render_street
from sceneshape.synthetic.town import draw_town
from sceneshape.synthetic.views import render_town

SIZE = (240, 180)
BUILT = (Region.WALL, Region.ROOF)


@pytest.fixture(scope="module")
def streets():
    return [render_street(seed, SIZE, varied=True) for seed in range(20, 32)]


def world_points(street, mask):
    y, x = np.nonzero(mask)
    points = street.camera.rays(np.c_[x, y] + 0.5) * street.depth[y, x, None]
    pose = street.world_from_camera
    return points @ pose[:3, :3].T + pose[:3, 3]


def assert_buildings_fill_their_solids(street):
    for number in np.unique(street.building_map[street.building_map > 0]):
        building = street.buildings[number - 1]
        points = world_points(street, street.building_map == number)
        outside = shapely.distance(building.footprint, shapely.points(points[:, :2]))
        top = max(block.eaves + block.roof.rise for block in building.blocks)
        assert np.quantile(outside, 0.9) < 1.6  # a balcony's reach
        assert np.quantile(points[:, 2], 0.9) < top + 1.6  # a chimney's height


def test_varied_streets_show_every_region_and_class(streets):
    assert {region for street in streets for region in np.unique(street.regions)} == set(Region)
    classes = {name for street in streets for name in street.objects.detections.classes}
    assert classes == {"window", "door", "car", "tree", "person", "dormer", "balcony"}


def test_towns_have_every_roof_and_storeys_from_cottages_to_palaces():
    buildings = [b for name in DISTRICTS for b in draw_town(3, district=name).buildings]
    buildings += draw_town(1, layout="tower").buildings + draw_town(2, layout="tower").buildings
    assert {b.roof for b in buildings} == {"flat", "shed", "gable", "hip", "mansard", "cone"}
    storeys = [b.blocks[0].design.storey for b in buildings]
    assert min(storeys) < 2.6 < 5.5 < max(storeys)
    assert all((b.ridge_m > b.height_m) == (b.roof != "flat") for b in buildings)
    assert any(len(b.blocks) > 1 for b in buildings)


def test_the_maps_of_buildings_and_planes_agree_with_the_solids(streets):
    for street in [*streets, render_street(3, SIZE, layout="corner")]:
        assert np.array_equal(street.building_map > 0, np.isin(street.regions, BUILT))
        assert np.array_equal(street.plane_map > 0, street.regions == Region.WALL)
        assert_buildings_fill_their_solids(street)


def test_flush_neighbours_share_a_plane_and_their_eaves_are_where_the_truth_says():
    street = render_street(
        1, (480, 240), layout="frontal", focal=200, pitch_deg=10, k1=0, bare=True, storeys=2
    )
    front = street.plane_map == np.bincount(street.plane_map.ravel())[1:].argmax() + 1
    assert np.ptp(street.normals[front], axis=0).max() < 1e-5
    numbers = np.unique(street.building_map[front])
    level = [n for n in numbers if street.buildings[n - 1].roof in ("flat", "hip", "mansard")]
    assert len(level) > 1
    for number in level:
        building = street.buildings[number - 1]
        top = world_points(street, front & (street.building_map == number))[:, 2].max()
        assert top - building.base == pytest.approx(building.height_m, abs=0.2)


@pytest.mark.parametrize("varied", [False, True])
def test_the_bare_picture_differs_only_by_what_stood_there(varied):
    given = {"varied": varied, "weather": "overcast", "layout": "oblique", "cars": 1, "trees": 1}
    street, bare = (render_street(22, SIZE, bare=each, **given) for each in (False, True))
    assert not np.isin(bare.regions, (Region.CAR, Region.PERSON, Region.FENCE, Region.THING)).any()
    walls = street.regions == Region.WALL
    assert (bare.regions == Region.WALL).sum() > 1.05 * walls.sum() > 0
    assert np.median(abs(street.pixels.astype(int) - bare.pixels)[walls]) == 0


@pytest.mark.parametrize("terrain", [Terrain(0, 0, 0), Terrain(0, 8, 10)])
def test_two_views_of_a_town_show_the_same_buildings(terrain):
    town = draw_town(5, district="old town", layout="corridor", terrain=terrain, yaw_deg=0)
    camera = Camera.from_angles(320, 240, 240, 8, 2)
    first = render_town(town, camera, (0, 8), 35, bare=True)
    second = render_town(town, camera, (-1, 30), 130, 2.4, bare=True)
    assert second.world_from_camera[:2, 3] == pytest.approx((-1, 30))
    assert_buildings_fill_their_solids(second)
    ground = world_points(second, (second.regions == Region.GROUND) & (second.depth < 40))
    assert ground == pytest.approx(terrain.lift(ground[:, :2]), abs=0.01)

    walls, pose = first.regions == Region.WALL, second.world_from_camera
    points = (world_points(first, walls) - pose[:3, 3]) @ pose[:3, :3]
    x, y = camera.project(points).clip(0, (319, 239)).astype(int).T
    shared = (abs(second.depth[y, x] - points[:, 2]) < 0.05) & (x % 319 > 0) & (y % 239 > 0)
    assert shared.sum() > 2000
    assert (first.building_map[walls] == second.building_map[y, x])[shared].mean() > 0.98
    assert np.median(abs(first.pixels[walls].astype(int) - second.pixels[y, x])[shared]) < 6


def test_a_view_from_the_air_shows_roofs_and_no_sky():
    street = render_street(42, SIZE, varied=True, pitch_deg=-89, camera_height=90)
    assert (street.regions == Region.ROOF).mean() > 0.05
    assert np.isfinite(street.depth).all()


def test_a_sliver_between_two_gardens_does_not_stop_the_render():
    assert (render_street(100266, None, varied=True).regions == Region.GROUND).any()
