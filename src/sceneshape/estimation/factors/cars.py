"""What the proportions of cars say about the lens: a wrong one stretches them in depth."""

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections
from sceneshape.estimation.elements import CAR_SIZE, car_offsets, car_poses
from sceneshape.estimation.lattice import within_frame
from sceneshape.estimation.lens import FOCAL, Lens
from sceneshape.estimation.unknowns import Unknowns

MOST_CARS = 5
SMALLEST = 0.04  # of the photo's width: a narrower car shows no perspective
PART_NOISE = 0.08  # of the size of a car's box
# The detector shortens all cars alike: the mean and sigma of that length's logarithm, measured on
# its training photos and on rendered streets.
FORESHORTENED = (-0.17, 0.08)
PROPORTION_SIGMA = 0.12  # of a car's length and width, against its height


def observe_cars(unknowns: Unknowns, standing: Detections) -> None:
    """Add the largest whole cars, each a box with its own place, heading and proportions."""
    camera, problem = unknowns.camera, unknowns.problem
    cars = standing[(standing.classes == "car") & (standing.poses >= 0)]
    cars = cars[within_frame(cars, (camera.width, camera.height))]
    cars = cars[np.argsort(-cars.sizes[:, 0])[:MOST_CARS]]
    cars = cars[cars.sizes[:, 0] > SMALLEST * camera.width]
    if not len(cars) or not unknowns.optics.prior.sigmas[FOCAL]:
        return
    centres, headings = car_poses(cars, camera)
    centres = centres @ camera.level
    noise = PART_NOISE * np.sqrt(cars.sizes.prod(axis=1))
    # A car's place is its pixel and its apparent size, which hardly change with the lens.
    pixels, apparent = camera.project(centres), np.log(camera.focal / np.maximum(centres[:, 2], 1))

    def residuals(
        lens: Lens,
        dx: Array,
        dy: Array,
        size: Array,
        heading: Array,
        length: Array,
        width: Array,
        seen_short: Array,
    ) -> Array:
        """The corners of each car's box, projected, less its detected parts."""
        x, y = lens.flat(pixels + np.stack([dx, dy], axis=-1) * 10 * noise[:, None])
        proportions = np.exp(np.stack([length + seen_short, width, 0 * width], axis=-1))
        offsets = car_offsets(heading, CAR_SIZE * proportions).transpose(3, 2, 0, 1)
        across, down, ahead = (
            axis * np.exp(size) / lens.focal for axis in lens.direction(*offsets)
        )
        seen_x, seen_y = lens.flat(cars.parts.transpose(1, 0, 2)[:, None])
        depth = np.maximum(1 + ahead, 0.1)
        misses = np.concatenate([(x + across) / depth - seen_x, (y + down) / depth - seen_y])
        return np.asarray((misses * lens.focal / noise).transpose(1, 0, 2))

    zeros = np.zeros(len(cars))
    starts = {"dx": zeros, "dy": zeros, "size": apparent, "heading": headings}
    own = {name: problem.add(f"cars' {name}", start, 2.0) for name, start in starts.items()}
    own |= {
        name: problem.add(f"cars' {name}", zeros, PROPORTION_SIGMA) for name in ("length", "width")
    }
    seen_short = problem.add("cars' foreshortening", *FORESHORTENED)
    problem.observe(
        "cars' boxes", residuals, 2.0, 1.0, lens=unknowns.lens, seen_short=seen_short, **own
    )
