import numpy as np
import pytest

from sceneshape.core.arrays import unit
from sceneshape.core.camera import Camera
from sceneshape.shape.measured import grid_rays
from sceneshape.synthetic.clay import level_surface
from sceneshape.synthetic.solids import plane
from sceneshape.synthetic.still_life import GENERATORS, photograph, render_still_life
from sceneshape.synthetic.zbuffer import interpolate, rasterize


def test_the_nearer_triangle_is_seen_and_weights_give_the_pixel():
    pixels = np.array([[0, 0], [8, 0], [0, 8], [-20, -20], [-20, 60], [60, -20.0]])
    faces = np.array([[0, 1, 2], [3, 4, 5], [0, 0, 1]])
    shown, weights = rasterize(pixels, np.array([2, 2, 2, 1, 1, 1.0]), faces, 8)
    assert (shown == (np.indices((8, 8)).sum(axis=0) > 7)).all()
    centres = np.dstack(np.indices((8, 8))[::-1]) + 0.5
    assert interpolate(pixels, faces[shown], weights) == pytest.approx(centres, abs=1e-4)


def test_a_rendered_ball_has_a_ball_s_normals_and_an_unknown_rim():
    field = np.linalg.norm(np.indices((30, 30, 30)) - 14.5, axis=0) - 12
    centre, camera = np.array([0.4, 0, 4]), Camera.from_angles(96, 96, 120)
    ball = level_surface(field).moved(np.eye(3) / 12, centre - 14.5 / 12)
    wall = plane().moved(np.eye(3) * 5, np.array([0, 0, 7]))
    normals = photograph([ball, wall], camera, np.random.default_rng(0)).normals

    rays = unit(grid_rays(camera, (96, 96)))
    room = (rays @ centre) ** 2 - centre @ centre + 1
    exact = rays * (rays @ centre - np.sqrt(abs(room)))[..., None] - centre
    assert (normals * exact).sum(axis=2)[room > 0.3].min() > np.cos(np.radians(1.5))
    assert normals[room < -0.2, 2] == pytest.approx(-1)
    assert not normals[abs(room) < 0.02].any()


@pytest.mark.parametrize("generator", GENERATORS)
def test_generated_normals_agree_with_the_faces(generator):
    for seed in range(3):
        solid = generator(np.random.default_rng(seed))
        a, b, c = solid.vertices[solid.faces.T]
        crossed, normals = np.cross(b - a, c - a), unit(solid.normals[solid.faces].sum(axis=1))
        assert (
            abs((crossed * normals).sum(axis=1)).sum()
            > 0.97 * np.linalg.norm(crossed, axis=1).sum()
        )


def test_still_lifes_are_repeatable_and_face_the_camera():
    first, again = (
        [render_still_life(np.random.default_rng(s), 64) for s in range(6)] for _ in "12"
    )
    for one, other in zip(first, again, strict=True):
        assert (one.pixels == other.pixels).all()
        assert one.normals.any()
        assert (one.normals * grid_rays(one.camera, (64, 64))).sum(axis=2).max() <= 0
