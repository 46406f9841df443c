"""Blocks against exact geometry, with trimesh as the judge of what is closed."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
import trimesh

from sceneshape.core.pose import Pose, Similarity
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.ground import Ground
from sceneshape.model.opening import Opening
from sceneshape.model.roof import Roof
from sceneshape.model.wall import Wall

BOX = [(0, 0), (12, 0), (12, 8), (0, 8)]
FRONT = -np.pi / 2
ROOFS = [
    Roof(9),
    Roof(9, "shed", 15, FRONT),
    Roof(9, "gable", 45, FRONT),
    Roof(9, "gable", 45, FRONT, rise=2),
    Roof(9, "hip", 45),
    Roof(9, "mansard", 70, rise=2.5),
    Roof(9, "mansard", 70, FRONT, rise=2.5),
    Roof(9, "cone", 50),
]


def walls_of(corners, first=1):
    corners = np.array(corners, float)
    ends = np.roll(corners, -1, axis=0)
    return tuple(Wall(first + i, *pair) for i, pair in enumerate(zip(corners, ends, strict=True)))


def solid(block):
    triangles = []
    for face in block.faces():
        basis = np.linalg.svd(face.normal[None])[2][1:]
        offset = face.ring[0] @ face.normal
        assert face.ring @ face.normal == pytest.approx(offset, abs=1e-6)
        flat = shapely.Polygon(face.ring @ basis.T, [hole @ basis.T for hole in face.holes])
        area = np.cross(face.ring, np.roll(face.ring, -1, axis=0)).sum(axis=0)
        assert area @ face.normal > 0
        for piece in shapely.get_parts(shapely.constrained_delaunay_triangles(flat)):
            points = shapely.get_coordinates(piece)[:3] @ basis + offset * face.normal
            outward = np.cross(points[1] - points[0], points[2] - points[0]) @ face.normal > 0
            triangles.append(points if outward else points[::-1])
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles), process=False)
    mesh.merge_vertices(digits_vertex=4)
    mesh.update_faces(mesh.nondegenerate_faces())
    return mesh


@pytest.mark.parametrize(
    ("roof", "ridge", "volume"),
    [
        (ROOFS[0], 6, 576),
        (ROOFS[2], 10, 576 + 12 * 16),
        (ROOFS[3], 8, 576 + 12 * 12),
        (ROOFS[4], 10, 576 + 4 * 16 + 64 * 4 / 3),
    ],
)
def test_a_box_has_its_exact_ridge_and_volume(roof, ridge, volume):
    block = Block(walls_of(BOX), 6.0, roof)
    assert block.ridge == pytest.approx(ridge)
    assert solid(block).volume == pytest.approx(volume)


@pytest.mark.parametrize("roof", ROOFS)
@pytest.mark.parametrize("seed", range(3))
def test_any_footprint_is_closed_under_any_roof(roof, seed):
    rng = np.random.default_rng(seed)
    angles = (np.arange(7) + rng.random(7) * 0.8) * 2 * np.pi / 7
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(5, 12, (7, 1))
    first, *others = walls_of(corners)
    courtyard = walls_of([(-1, -1), (-1, 1), (1, 1), (1, -1)], 20) * (seed == 2)
    block = Block((replace(first, turn=0.5 * seed - 0.3), *others, *courtyard), 5.0, roof, -0.5)
    assert solid(block).is_volume


def test_a_round_tower_has_a_cone():
    west, east = np.array([[-4.0, 0], [4, 0]])
    walls = Wall(1, west, east, np.pi), Wall(2, east, west, np.pi)
    block = Block(walls, 10.0, Roof(3, "cone", 45))
    assert block.ridge == pytest.approx(14, abs=0.01)
    assert solid(block).is_volume
    assert solid(block).volume == pytest.approx(np.pi * 16 * (10 + 4 / 3), rel=0.005)


@pytest.mark.parametrize("turn", [0.0, 1.2, -0.8, 4.0])
def test_a_walls_coordinates_go_there_and_back(turn):
    wall = Wall(1, np.array([1.0, 2]), np.array([9.0, 5]), turn)
    u = np.linspace(0, wall.length, 7)
    assert wall.at(u)[-1] == pytest.approx(wall.end)
    assert wall.locate(wall.at(u) + 0.3 * wall.normals(u)) == pytest.approx(u)


def test_a_move_takes_everything_along():
    front, *others = walls_of(BOX)
    front = replace(front, openings=(Opening(0, "door", (1, 0, 2, 2.1)),))
    building = Building(0, 1.5, (Block((front, *others), 6.0, ROOFS[2]),), levels=(0, 3))
    ground = Ground(np.array([1.0, 2, -1]), 0.3, 0.05, 0.01, -0.04)
    move, point = Similarity(0.7, np.array([3.0, -4, 2]), 1.5), np.array([5.0, 17, 0])
    moved = building.moved(move)
    for before, after in zip(building.faces(), moved.faces(), strict=True):
        assert np.sort(after.ring, 0) == pytest.approx(np.sort(move.points(before.ring), 0))
    corner = moved.points(moved.walls[0], moved.openings[0].box[2:])
    assert corner == pytest.approx(move.points([2, 0, 3.6]))
    assert ground.moved(move).under(move.points(point)) == pytest.approx(
        move.points(ground.under(point))
    )
    pose = Pose(np.eye(3)[[1, 2, 0]], point)
    assert pose.moved(move).to_camera(move.points([1, 2, 3])) == pytest.approx(
        1.5 * pose.to_camera([1, 2, 3])
    )
