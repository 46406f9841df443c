from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from sceneshape.core.detections import Detections, Labelling
from sceneshape.core.pose import Similarity
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.furnishing import furnished
from sceneshape.options import Options
from sceneshape.perception.percept import Region
from sceneshape.scene import Scene
from sceneshape.synthetic.ripple import rippled
from sceneshape.synthetic.street import render_street

SIZE = (420, 300)


class Stage:
    """A rendered street's true buildings and ground, in the level frame, to be furnished."""

    def __init__(self, seed, **arguments):
        self.street = street = render_street(seed, SIZE, **arguments)
        scene = street.scene
        (x, y, _), *_ = (scene.pose.rotation @ scene.camera.level.T).T
        turn = Similarity(-np.arctan2(y, x))
        self.truth = scene.moved(replace(turn, shift=-turn.points(scene.pose.position)))
        self.bare = self.truth.updated(objects=(), textures=(), things=(), free_surfaces=())
        self.found = street.objects.detections[street.objects.visible > 0.5]
        # A network's guess: coarse, rippled, and a third too far.
        depth = rippled(np.fmin(street.depth, 200), np.random.default_rng(seed), 0.15)
        logs = cv2.resize(np.log(1.3 * depth / scene.camera.focal), (70, 50), None, 0, 0, 3)
        self.pixel_size = np.dstack([logs, np.full_like(logs, 0.2)]).astype(np.float32)

    def furnished(self, found=None, regions=None, bare=None, guess=True, **options):
        regions = self.street.regions if regions is None else regions
        regions = cv2.resize(regions, (280, 200), interpolation=cv2.INTER_NEAREST_EXACT)
        cells = Cells(np.eye(len(Region) + 1, len(Region), dtype=np.float32)[regions], SIZE)
        found = self.found if found is None else found
        labelling = Labelling(found, np.ones(len(found), bool), np.full(len(found), -1))
        if isinstance(guess, bool):
            guess = self.pixel_size if guess else np.full((1, 1, 2), (-3, 10), np.float32)
        arguments = cells, guess, labelling, Detections.empty(), Options(**options)
        return Scene.of(furnished(bare or self.bare, *arguments))

    def error(self, scene, where):
        """The median share by which the depth is off in a mask."""
        assert where.sum() > 200
        return np.median(abs(np.nan_to_num(scene.depth[where]) / self.street.depth[where] - 1))


@pytest.fixture(scope="session")
def staged():
    return cache(Stage)
