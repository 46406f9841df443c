from dataclasses import replace

import cv2
import numpy as np
import pytest

from sceneshape.core.detections import Detections
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Plane
from sceneshape.core.photo import Photo
from sceneshape.derived.maps import Layout
from sceneshape.estimation.cells import IGNORED
from sceneshape.estimation.free.diffusion import diffuse, pairs
from sceneshape.perception.percept import Region

NOTHING = Detections.empty()
EMPTY = {"cars": 0, "people": 0, "trees": 0, "gradient_percent": 0, "crest_percent": 0, "k1": 0}
EMPTY |= {"pitch_deg": 3, "roll_deg": 2, "camera_height": 1.7, "focal": 330, "yaw_deg": 0}


@pytest.fixture
def corridor(staged):
    return staged(1, layout="corridor", **EMPTY)


def with_panel(stage, region, start, end, height, foot=-1.7):
    """The regions with an upright panel between two points in plan, its pixels, and its plane."""
    corners = np.array(
        [[*start, foot], [*end, foot], [*end, foot + height], [*start, foot + height]]
    )
    corners = corners @ stage.bare.camera.level
    mask = np.zeros_like(stage.street.regions)
    cv2.fillConvexPoly(mask, np.rint(stage.bare.camera.project(corners) - 0.5).astype(int), 1)
    plane = Plane.through(corners[0], np.cross(*np.diff(corners[:3], axis=0)))
    return np.where(mask, np.uint8(region), stage.street.regions), cv2.erode(mask, None) > 0, plane


@pytest.mark.parametrize("shape", [(7, 4), (3, 9), (1, 5), (1, 1)])
def test_diffusion_is_the_least_squares_solution(shape):
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=shape), rng.random(shape)
    links, steps = (tuple(rng.random(g.shape) for g in pairs(values)[0]) for _ in range(2))
    cells = np.eye(values.size).reshape(*shape, -1)
    rows = [cells, *(b - a for a, b in zip(*pairs(cells), strict=True))]
    roots = np.sqrt(np.concatenate([weights, *links], axis=None))
    design = np.vstack([each.reshape(-1, values.size) for each in rows]) * roots[:, None]
    expected = np.linalg.lstsq(design, np.concatenate([values, *steps], axis=None) * roots)[0]
    assert diffuse(values, weights, links, steps).ravel() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("region", "start", "end"),
    [
        (Region.FENCE, (2.5, 6), (2.5, 14)),
        (Region.THING, (-1.5, 8), (1, 8)),
        (Region.FENCE, (-2, 7), (1.5, 11)),
    ],
    ids=["along", "across", "askew"],
)
def test_what_stands_takes_its_place_and_direction_from_its_foot(corridor, region, start, end):
    regions, mask, plane = with_panel(corridor, region, start, end, 1.3)
    scene = corridor.furnished(NOTHING, regions, guess=False)
    y, x = np.nonzero(mask)
    depths = plane.intersect(scene.camera.rays(np.c_[x, y] + 0.5))[0]
    assert np.median(abs(scene.depth[mask] / depths - 1)) < 0.05
    assert np.median(scene.normals[mask] @ plane.normal) > np.cos(np.radians(10))
    assert (scene.layout[mask] == Layout.SOLID).mean() > 0.95


def test_the_prior_places_what_touches_nothing(staged):
    stage = staged(5, layout="frontal", trees=1, cars=0, people=0, pitch_deg=8)
    crowns = stage.street.regions == Region.VEGETATION
    crowns = cv2.morphologyEx(crowns.view(np.uint8), cv2.MORPH_OPEN, np.ones((15, 15))) > 0
    regions = np.where(
        (stage.street.regions == Region.VEGETATION) & ~crowns,
        np.uint8(IGNORED),
        stage.street.regions,
    )
    scene = stage.furnished(NOTHING, regions)
    assert stage.error(scene, crowns) < 0.1
    assert stage.error(stage.furnished(NOTHING, regions, guess=False), crowns) > 0.1
    assert (scene.layout[crowns] == Layout.POROUS).mean() > 0.8
    assert (scene.depth[crowns] <= np.fmin(stage.bare.depth[crowns], 1000) * 1.01).mean() > 0.98
    assert {each.evidence for each in scene.site.free_surfaces} == {Evidence.INFERRED}


def test_a_spire_stands_on_its_building(staged):
    stage = staged(2, layout="frontal", storeys=2, **EMPTY)
    regions, x = stage.street.regions.copy(), 210
    top = np.flatnonzero(np.isfinite(stage.bare.depth[:, x]))[0]
    assert top > 50
    spire = np.s_[top - 40 : top + 2, x - 10 : x + 10]
    regions[spire] = Region.WALL
    scene = stage.furnished(NOTHING, regions, guess=False)
    assert scene.depth[top - 20, x] == pytest.approx(stage.bare.depth[top + 2, x], rel=0.08)


def test_a_fringe_beside_the_buildings_is_in_the_maps_but_not_in_the_mesh(corridor):
    regions, sky = corridor.street.regions.copy(), np.isnan(corridor.bare.depth)
    regions[sky] = Region.SKY
    regions[sky & (cv2.dilate((~sky).view(np.uint8), None, iterations=3) > 0)] = Region.WALL
    scene = corridor.furnished(NOTHING, regions)
    assert all(node.kind != "other" for node in scene.mesh.nodes)
    fringe, walls = sky & (regions == Region.WALL), np.nan_to_num(corridor.bare.depth, nan=1e3)
    beside = cv2.erode(walls, None, iterations=4)
    assert (abs(scene.depth[fringe] / beside[fringe] - 1) < 0.15).mean() > 0.7


def solids(scene, kind):
    """The mesh's nodes of a kind, each with its points' heights above the ground."""
    for name, solid in scene.to_trimesh().geometry.items():
        if name.startswith(kind):
            solid.merge_vertices(merge_tex=True, digits_vertex=4)
            yield solid, solid.vertices[:, 2] - scene.site.ground.height(solid.vertices)


@pytest.mark.parametrize("region", [Region.FENCE, Region.THING])
def test_a_panel_is_a_closed_solid_on_the_ground(corridor, region):
    regions = with_panel(corridor, region, (-1.5, 8), (1, 8), 1.3)[0]
    [(solid, heights)] = solids(corridor.furnished(NOTHING, regions, guess=False), "other")
    assert solid.is_volume
    assert [heights.min(), heights.max()] == pytest.approx([0, 1.3], abs=0.12)
    assert (solid.volume < 0.6) == (region == Region.FENCE)


def test_a_lamp_in_the_air_is_in_the_maps_but_not_in_the_mesh(corridor):
    regions, mask, _ = with_panel(corridor, Region.THING, (-0.5, 12), (0.5, 12), 0.8, foot=4)
    guess = corridor.pixel_size.copy()
    guess[: np.flatnonzero(mask.any(axis=1))[-1] // 6 + 3, 28:42, 0] = np.log(1.3 * 12 / 330)
    scene = corridor.furnished(NOTHING, regions, guess=guess)
    assert (scene.layout[mask] == Layout.SOLID).mean() > 0.9
    assert not list(solids(scene, "other"))


def test_a_hedge_over_a_fence_is_close_behind_it_and_grows_from_the_ground(corridor):
    regions, hedge, _ = with_panel(corridor, Region.VEGETATION, (-1.5, 8), (1, 8), 2.2)
    lower, fence, _ = with_panel(corridor, Region.FENCE, (-1.5, 8), (1, 8), 1.0)
    regions[lower == Region.FENCE] = Region.FENCE
    guess = corridor.pixel_size.copy()
    guess[22:34, 22:45] = np.log(1.3 * 14 / 330), 0.4
    scene = corridor.furnished(NOTHING, regions, guess=guess)
    assert (scene.normals[hedge & ~fence, 2] < -0.95).mean() > 0.9
    assert 8 < np.median(scene.depth[hedge & ~fence]) < 10.2
    [(solid, heights)] = solids(scene, "vegetation")
    assert solid.is_volume
    assert heights.min() < 0 < 2 < heights.max() < 3.3


def test_a_tree_stands_behind_a_car_that_its_box_takes_in(corridor):
    regions, crown, _ = with_panel(corridor, Region.VEGETATION, (-1.5, 12), (1.5, 12), 6)
    lower, car, _ = with_panel(corridor, Region.CAR, (-2, 12), (2, 12), 1.4)
    regions[lower == Region.CAR] = Region.CAR
    y, x = np.nonzero(crown)
    tree = Detections.from_boxes(["tree"], [(x.min(), y.min(), x.max(), y.max() + 3)])
    scene = corridor.furnished(tree, regions, guess=False)
    assert scene.site.things[0].position[1] > np.median(scene.depth[car]) + 0.8


def test_a_crown_that_shows_above_a_roof_is_behind_it(staged):
    stage = staged(2, layout="frontal", storeys=2, **EMPTY)
    regions, x = stage.street.regions.copy(), 210
    top = np.flatnonzero(np.isfinite(stage.bare.depth[:, x]))[0]
    crown = np.zeros(regions.shape, bool)
    crown[top - 40 : top + 9, x - 20 : x + 20] = True
    regions[crown & np.isnan(stage.bare.depth)] = Region.VEGETATION
    edge = stage.bare.depth[top + 2, x]
    guess = np.full_like(stage.pixel_size, (np.log(edge / 330), 0.3))
    assert stage.furnished(NOTHING, regions, guess=guess).depth[top - 20, x] > edge + 3


@pytest.mark.parametrize("seed", range(4))
def test_any_regions_give_a_mesh_in_which_nothing_hovers(corridor, seed):
    rng, regions = np.random.default_rng(seed), corridor.street.regions.copy()
    for _ in range(14):
        corners = rng.uniform(0, (420, 300)) + rng.normal(0, rng.uniform(8, 60), (5, 2))
        cv2.fillPoly(regions, [corners.astype(int)], int(rng.integers(Region.OWN_VEHICLE)))
    scene = corridor.furnished(NOTHING, regions)
    found = [*solids(scene, "other"), *solids(scene, "vegetation")]
    assert len(found) > 2
    assert all(heights.min() < 0.1 for _, heights in found)
    assert all(np.isfinite(node.uv).all() for node in scene.mesh.nodes)


def test_no_crack_opens_between_a_tree_and_the_leaves_round_it(corridor):
    regions, sky = corridor.street.regions.copy(), np.isnan(corridor.bare.depth)
    regions[sky] = Region.VEGETATION
    tree = Detections.from_boxes(["tree"], [(190, 20, 231, 200)])
    scene = corridor.furnished(tree, regions, guess=False)
    assert scene.site.things
    assert not np.isnan(scene.depth[5:60, 180:240]).any()


def test_a_small_sign_stays_on_its_wall(staged):
    stage = staged(2, layout="frontal", storeys=2, **EMPTY)
    regions, x = stage.street.regions.copy(), 210
    y = np.flatnonzero(regions[:, x] == Region.WALL)[5]
    regions[y : y + 14, x : x + 14] = Region.THING
    assert stage.furnished(NOTHING, regions).depth[y + 7, x + 7] == stage.bare.depth[y + 7, x + 7]


def test_what_is_behind_a_fence_goes_on_down_behind_it(staged):
    stage = staged(5, layout="frontal", trees=1, cars=0, people=0, pitch_deg=8)
    regions, guess = stage.street.regions.copy(), stage.pixel_size.copy()
    rows = np.flatnonzero((regions == Region.VEGETATION).sum(axis=1) > 30)
    regions[regions == Region.VEGETATION] = Region.THING
    top = rows[-1] // 6 * 6 - 12
    regions[top:], guess[top // 6 :, :, 0] = Region.FENCE, np.log(3 / stage.bare.camera.focal)
    scene = stage.furnished(NOTHING, regions, guess=guess)
    tall = [s for s in scene.site.free_surfaces if s.body == "block"]
    assert max(s.outline.bounds[3] for s in tall) > top + 20
    assert (scene.layout[top + 4 :] == Layout.SOLID).mean() > 0.99


@pytest.mark.parametrize("region", [IGNORED, Region.OWN_VEHICLE])
def test_nothing_stands_where_there_is_no_evidence(corridor, region):
    regions, mask, _ = with_panel(corridor, region, (-1.5, 8), (1, 8), 1.3)
    depth = np.where(mask, 8, corridor.bare.depth)
    for scene in (corridor.furnished(NOTHING, regions, depth=d) for d in (None, depth)):
        assert np.array_equal(scene.depth[mask], corridor.bare.depth[mask], equal_nan=True)


def test_nothing_stands_in_plain_bars(corridor):
    pixels, regions = corridor.street.pixels.copy(), corridor.street.regions.copy()
    pixels[:40] = pixels[-40:] = 0
    regions[:40] = regions[-40:] = Region.THING
    bare = replace(corridor.bare, view=replace(corridor.bare.view, photo=Photo(pixels)))
    depth = corridor.furnished(NOTHING, regions, bare).depth
    assert np.isnan(depth[:38]).all()
    assert np.isnan(depth[-38:]).all()
