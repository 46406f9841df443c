"""A building's shell, with trimesh as the judge of what is closed."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import trimesh

from sceneshape.core.pose import Similarity
from sceneshape.derived.solid.building import building_solid, installation_solids
from sceneshape.derived.solid.fitting import with_fitted_openings
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.opening import Installation, Opening
from sceneshape.model.roof import ROOF_KINDS, Roof
from sceneshape.model.wall import Wall

FRONT = -np.pi / 2
ANYWHERE = Similarity(0.7, np.array([31.0, -17, 2]))


def block(x0, y0, x1, y1, eaves=6.0, roof=None, first=1, **front):
    corners = np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float)
    walls = [Wall(first + i, corners[i], corners[(i + 1) % 4]) for i in range(4)]
    walls[0] = replace(walls[0], **front)
    return Block(tuple(walls), eaves, replace(roof or Roof(0), id=first + 4))


def windows(*boxes):
    return tuple(Opening(id, "window", box) for id, box in enumerate(boxes))


def house(*blocks):
    return Building(0, 0.0, blocks).moved(ANYWHERE)


def welded(solid):
    mesh = trimesh.Trimesh(solid.vertices, solid.triangles, process=False)
    mesh.merge_vertices(digits_vertex=3)
    mesh.update_faces((mesh.faces != np.roll(mesh.faces, 1, axis=1)).all(axis=1))
    return mesh


def area(solid, face):
    rings = [solid.vertices[ring] for ring in face.rings]
    return sum(np.cross(r, np.roll(r, -1, axis=0)).sum(axis=0) @ face.normal for r in rings) / 2


def test_an_opening_is_a_pane_with_four_reveals_in_a_hole_of_its_wall():
    solid = building_solid(house(block(0, 0, 12, 8, openings=windows((1, 1, 2, 3)))))
    faces = list(solid.faces())
    kinds = Counter(face.label.kind for face in faces)
    assert kinds == {"wall": 4, "roof": 1, "floor": 1, "reveal": 4, "window": 1}
    front = next(face for face in faces if face.label == ("wall", 1, None))
    assert [len(ring) for ring in front.rings] == [4, 4]
    assert area(solid, front) == pytest.approx(72 - 2)
    assert front.normal == pytest.approx(ANYWHERE.rotation @ [0, -1, 0])
    assert len(solid.triangles) == 28
    assert welded(solid).volume == pytest.approx(576 - 2 * 0.15)


@pytest.mark.parametrize(
    ("wing", "volume"),
    [
        ((2, -4, 6, 3), 576 + 64),  # reaches in
        ((2, -4, 6, 0), 576 + 64),  # only touches
        ((0, -4, 4, 0), 576 + 64),  # and is flush with a side
        ((12, 0, 16, 8), 576 + 128),  # with two sides
        ((2, 2, 6, 6), 576),  # inside
    ],
)
def test_blocks_become_one_shell(wing, volume):
    mesh = welded(building_solid(house(block(0, 0, 12, 8), block(*wing, 4.0, first=6))))
    assert mesh.is_volume
    assert mesh.body_count == 1
    assert mesh.volume == pytest.approx(volume, abs=0.01)


def test_openings_are_made_to_fit_their_wall():
    boxes = (
        (1, 1, 3, 3), (2.5, 1, 4, 3), (1.2, 1.2, 2, 2),  # the third lies in the first
        (11, 0, 13, 2), (2, 7, 4, 9), (0, 9, 1, 10),  # at a corner, in the gable, above it
        (6, 1, 7, 2),  # behind the porch
    )  # fmt: skip
    main = block(0, 0, 12, 8, roof=Roof(0, "gable", 45, 0.0), openings=windows(*boxes))
    solid = building_solid(house(main, block(5, -2, 8, 0, 3.0, first=6)))
    panes = {f.label.part: area(solid, f) for f in solid.faces() if f.label.kind == "window"}
    assert panes == pytest.approx({0: 4, 1: 1.96, 3: 1.94, 4: 2}, abs=0.3)
    assert welded(solid).is_volume


def pane_boxes(building):
    """Each opening's box as the solids have it."""
    walls, corners = {wall.id: wall for wall in building.walls}, {}
    for solid in (building_solid(building), *installation_solids(building)):
        for face in solid.faces():
            if face.label.kind in ("window", "door"):
                points = solid.vertices[face.rings[0]]
                flat = np.c_[walls[face.label.surface].locate(points), points[:, 2] - building.foot]
                corners.setdefault(face.label.part, []).extend(flat)
    return {id: (*np.min(own, axis=0), *np.max(own, axis=0)) for id, own in corners.items()}


def test_a_fitted_opening_has_the_same_size_in_the_solid():
    boxes = (
        (1, 0, 2, 2), (2.5, 1, 4, 3), (3.8, 1, 5, 2),  # on the floor, and two that overlap
        (1, 5, 2, 6.5), (4.5, 2.5, 6, 4), (6, 1, 7, 2),  # through the eaves, and behind the porch
        (9.2, 5.2, 10.2, 6.4), (7, 7, 8.1, 8),  # in a dormer at the eaves, and wider than one
    )  # fmt: skip
    dormers = (
        Installation(20, "dormer", (9, 5, 10.5, 7), 0),
        Installation(21, "dormer", (7, 6.8, 8, 8.2), -0.8),
    )
    main = block(
        0, 0, 12, 8, 6, Roof(0, "hip", 45), openings=windows(*boxes), installations=dormers
    )
    building = with_fitted_openings(house(main, block(5, -2, 8, 0, 3.0, first=6)))
    openings, panes = {each.id: each for each in building.openings}, pane_boxes(building)
    assert {id: each.cut for id, each in openings.items()} == {
        0: False, 1: False, 2: True, 3: True, 4: True, 6: False, 7: True,
    }  # fmt: skip
    assert (openings[0].width, openings[0].height) == pytest.approx((1, 2))
    assert openings[4].box == pytest.approx((4.5, 3.02, 6, 4), abs=0.01)
    for id, opening in openings.items():
        assert panes[id] == pytest.approx(opening.box, abs=1e-3)
    assert with_fitted_openings(building) is building


def test_windows_that_meet_at_a_corner_leave_each_other_whole():
    main = block(0, 0, 12, 8, openings=windows((10, 1, 11.98, 3)))
    side = replace(main.walls[1], openings=(Opening(1, "window", (0.02, 1, 2, 3)),))
    building = house(main).with_walls({side.id: side.moved(ANYWHERE)})
    for opening in building.openings:
        assert pane_boxes(building)[opening.id] == pytest.approx(opening.box, abs=1e-3)


def test_a_ribbon_window_follows_a_curved_wall():
    building = house(block(0, 0, 12, 8, turn=2.0, openings=windows((1, 1, 11, 3))))
    solid, wall = building_solid(building), building.walls[0]
    panes = [face for face in solid.faces() if face.label.kind == "window"]
    points = solid.vertices[[corner for face in panes for corner in face.rings[0]]]
    behind = np.hypot(*(points[:, :2] - wall.at(wall.locate(points))).T)
    assert len(panes) > 10
    assert behind == pytest.approx(0.15, abs=0.02)


def test_balconies_and_dormers_are_closed_and_a_dormer_takes_its_window():
    parts = (
        Installation(5, "balcony", (1, 3, 4, 4), 1.2),
        Installation(6, "dormer", (5, 7, 7, 8.5), -1.0),
    )
    front = {"installations": parts, "openings": windows((5.3, 7.3, 6.7, 8.2))}
    building = Building(0, 0.0, (block(0, 0, 12, 8, roof=Roof(0, "gable", 45, FRONT), **front),))
    balcony, dormer = installation_solids(building)
    assert welded(balcony).is_volume
    assert welded(dormer).is_volume
    assert welded(balcony).bounds.ravel() == pytest.approx([1, -1.2, 3, 4, 0, 4], abs=0.03)
    assert welded(dormer).bounds.ravel() == pytest.approx([5, 1, 7, 7, 2.5, 8.5], abs=0.03)
    assert {face.label.kind for face in dormer.faces()} == {"dormer", "window", "reveal"}
    assert "window" not in {face.label.kind for face in building_solid(building).faces()}


def test_a_dormer_through_the_eaves_leaves_the_walls_window_open():
    parts = Installation(5, "dormer", (5, 4.5, 7, 7), 0), Installation(6, "dormer", (1, 4, 3, 6), 0)
    front = {"installations": parts, "openings": windows((5.3, 4.7, 6.7, 5.9))}
    building = Building(0, 0.0, (block(0, 0, 12, 8, roof=Roof(0, "gable", 45, FRONT), **front),))
    [dormer] = installation_solids(building)
    assert welded(dormer).is_volume
    assert welded(dormer).bounds[:, 2] == pytest.approx([6, 7], abs=0.03)


def test_a_dormers_window_is_whole_though_its_sill_is_under_the_eaves():
    dormer = Installation(5, "dormer", (5, 5.6, 7, 7.5), 0)
    front = {"installations": (dormer,), "openings": windows((5.5, 5.8, 6.5, 7))}
    [solid] = installation_solids(house(block(0, 0, 12, 8, roof=Roof(0, "hip", 45), **front)))
    [pane] = (face for face in solid.faces() if face.label.kind == "window")
    assert area(solid, pane) == pytest.approx(1.2)


def random_building(seed):
    """Sizes are whole metres, so that faces, edges and corners often coincide."""
    rng, blocks = np.random.default_rng(seed), []
    for number in range(rng.integers(1, 4)):
        (x, y), (width, depth) = rng.integers(-3, 4, 2), rng.integers(4, 10, 2)
        kind = str(rng.choice(ROOF_KINDS))
        facing = None if kind in ("hip", "cone") else float(rng.choice([0, FRONT]))
        roof = Roof(
            0, kind, 70 if kind == "mansard" else 45, facing, 2.0 * (kind == "mansard") or None
        )
        low = rng.integers(-1, 9, (8, 2))
        boxes = np.hstack([low, low + rng.integers(1, 4, (8, 2))]).tolist()
        front = {
            "turn": float(rng.choice([0, 0, 1.5, -0.6])),
            "openings": windows(*map(tuple, boxes)),
        }
        eaves = float(rng.integers(3, 8))
        blocks.append(block(x, y, x + width, y + depth, eaves, roof, 1 + 5 * number, **front))
    return house(*blocks) if seed % 2 else Building(0, 0.0, tuple(blocks))


@pytest.mark.parametrize("seed", range(40))
def test_any_building_is_closed_and_its_faces_are_flat(seed):
    solid = building_solid(random_building(seed))
    mesh = welded(solid)
    assert Counter(map(tuple, mesh.edges)) == Counter(map(tuple, mesh.edges[:, ::-1]))
    assert mesh.volume > 40
    faces = list(solid.faces())
    assert sum(area(solid, face) for face in faces) == pytest.approx(mesh.area, rel=1e-3)
    for face in faces:
        assert np.ptp(solid.vertices[np.concatenate(face.rings)] @ face.normal) < 0.01
