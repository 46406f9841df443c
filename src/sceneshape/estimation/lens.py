"""The camera as unknowns of a fit: what is believed of it beforehand, and rays as its function."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from sceneshape.core.arrays import Array, stacked
from sceneshape.core.camera import Camera, level_rows, undistortion, up_from_angles
from sceneshape.core.errors import InputError
from sceneshape.core.exif import TAG_SIGMA
from sceneshape.core.photo import Photo
from sceneshape.estimation.solver import GAUSSIAN, Problem
from sceneshape.estimation.variable import Variable, joint
from sceneshape.options import Options
from sceneshape.perception.percept import CORNERS, Percept

FOCAL, PITCH, ROLL, CENTRE_X, CENTRE_Y, K1 = range(6)

COMMON_FOCAL = 29 / 43.27  # of the diagonal: between a phone's lens and a compact camera's
FOCAL_SIGMA, GUESSED_FOCAL_SIGMA = 0.32, 0.22
PITCH_SIGMA, ROLL_SIGMA = np.radians(9.0), np.radians(1.5)
CENTRE_SIGMA, CROPPED_CENTRE_SIGMA = 0.012, 0.03  # of the photo's side
STRAIGHTENED_PITCH_SIGMA, SHIFT_SIGMA = np.radians(0.5), 0.2
# A photo that was cut from a corner of another: how far its principal point is off centre and the
# sigma of that, as shares of its side, and how much longer its lens is than it seems.
CROP_OFFSET, CROP_SIGMA, CROP_ZOOM = 0.3, 0.2, 1.2
K1_SIGMA, MOST_BARREL = 0.03, -0.12
TAILS = (4.0, 2.0, 2.5, 2.0, 2.0, 2.0)  # photos far from every one of these priors exist
SENSOR_SHAPES = np.array([1, 5 / 4, 4 / 3, 3 / 2, 16 / 9])


@dataclass(frozen=True, eq=False)
class CameraPrior:
    """A camera, and how far its six unknowns may be from it. A sigma of zero means given."""

    camera: Camera
    sigmas: Array  # (6,)
    exif_focal: float | None = None  # still to be checked against the photo
    cropped: bool = False  # whether the photo has a shape that no sensor has
    exif_sigma: float = TAG_SIGMA
    corner_odds: Array = field(default_factory=lambda: np.ones(len(CORNERS)))  # see `Percept`

    def add_to(self, problem: Problem, start: Camera) -> LensUnknowns:
        tails = np.where(self.sigmas > 0, TAILS, GAUSSIAN)
        values = problem.add(
            "camera", parameters(start), self.sigmas, parameters(self.camera), tails
        )
        return LensUnknowns(self, values)

    def cropped_anywhere(self) -> CameraPrior:
        """The prior for a photo that was cut from a larger one, away from its middle."""
        sigmas = self.sigmas.copy()
        sigmas[[FOCAL, CENTRE_X, CENTRE_Y]] = FOCAL_SIGMA, CROP_SIGMA, CROP_SIGMA
        values = parameters(self.camera)
        values[FOCAL] += np.log(CROP_ZOOM)
        values[[CENTRE_X, CENTRE_Y]] -= CROP_OFFSET * np.average(CORNERS, 0, self.corner_odds)
        return replace(self, camera=self.camera_at(values), sigmas=sigmas, cropped=True)

    def straightened(self) -> CameraPrior:
        """The prior for a photo whose verticals were made parallel: level, and shifted."""
        sigmas = self.sigmas.copy()
        sigmas[[PITCH, CENTRE_Y]] = STRAIGHTENED_PITCH_SIGMA, SHIFT_SIGMA
        return replace(self, sigmas=sigmas)

    def camera_at(self, values: Array) -> Camera:
        """The camera with these six values."""
        camera = self.camera
        centre = (values[[CENTRE_X, CENTRE_Y]] + 0.5) * (camera.width, camera.height)
        return replace(
            camera,
            focal=float(np.exp(values[FOCAL])) if self.sigmas[FOCAL] else camera.focal,
            centre=(float(centre[0]), float(centre[1])),
            up=up_from_angles(values[PITCH], values[ROLL]),
            k1=float(values[K1]),
        )


@dataclass(frozen=True, eq=False)
class LensUnknowns:
    """A camera's six unknowns in a problem."""

    prior: CameraPrior
    values: Variable[Array]  # in the order of FOCAL to K1

    @cached_property
    def lens(self) -> Variable[Lens]:
        return joint(partial(Lens, self.prior.camera), *(self.values[i] for i in range(K1 + 1)))

    @property
    def log_focal(self) -> Variable[Array]:
        return self.values[FOCAL]

    @property
    def tilt(self) -> Variable[Array]:
        """The pitch and the roll."""
        return self.values[PITCH : ROLL + 1]

    @property
    def centre(self) -> Variable[Array]:
        """The principal point's offsets, as shares of the photo's sides."""
        return self.values[CENTRE_X : CENTRE_Y + 1]

    @property
    def k1(self) -> Variable[Array]:
        return self.values[K1]

    def observe_whole_frame(self, problem: Problem) -> None:
        """``min(k1 r**2 - MOST_BARREL, 0) = 0`` at the corners, or they would have no rays."""
        width, height = self.prior.camera.width, self.prior.camera.height

        def excess(log_focal: Array, k1: Array, x: Array, y: Array) -> Array:
            reach = np.hypot((0.5 + abs(x)) * width, (0.5 + abs(y)) * height) / np.exp(log_focal)
            return np.asarray(np.minimum(k1 * reach**2 - MOST_BARREL, 0) / 1e-3)

        x, y = self.centre[0], self.centre[1]
        problem.observe("no fold", excess, log_focal=self.log_focal, k1=self.k1, x=x, y=y)

    def camera(self, problem: Problem) -> Camera:
        """The camera as now estimated."""
        return self.prior.camera_at(problem.value(self.values))


def camera_prior(
    photo: Photo,
    options: Options,
    focal: tuple[float, float] | None = None,
    percept: Percept | None = None,
) -> CameraPrior:
    """What the options and the photo's metadata say about the camera.

    `focal` is a focal length from other evidence, and its sigma as a share. `percept` has the
    network's guesses.
    """
    width, height = photo.size
    (x0, y0, x1, y1), inner = photo.content, photo.content_size
    cropped = bool(abs(SENSOR_SHAPES * min(inner) / max(inner) - 1).min() > 0.015)
    centre_sigmas = (CROPPED_CENTRE_SIGMA if cropped else CENTRE_SIGMA) * np.divide(
        inner, photo.size
    )
    sigmas = np.array([FOCAL_SIGMA, PITCH_SIGMA, ROLL_SIGMA, *centre_sigmas, K1_SIGMA])
    common = COMMON_FOCAL * float(np.hypot(*inner))
    if percept and percept.lens:
        common, sigmas[FOCAL] = percept.lens * float(np.sqrt(width * height)), GUESSED_FOCAL_SIGMA
    if photo.exif_focal_px and not photo.tagged_focal_px:  # a doubtful tag is weighed with that
        share = sigmas[FOCAL] ** 2 / (sigmas[FOCAL] ** 2 + photo.exif_focal_sigma**2)
        common *= (photo.exif_focal_px / common) ** share
        sigmas[FOCAL] *= np.sqrt(1 - share)
    camera = Camera(width, height, common, ((x0 + x1) / 2, (y0 + y1) / 2))
    if photo.up:
        camera = replace(camera, up=np.array(photo.up))
        sigmas[[PITCH, ROLL]] = np.radians(photo.up_sigma_deg)
    if photo.exact_focal_px:
        sigmas[[CENTRE_X, CENTRE_Y]] = 0
    if options.like:  # away from streets, too few lines are level to say anything of these
        sigmas[[CENTRE_X, CENTRE_Y, K1]] = 0
    if focal:
        camera, sigmas[FOCAL] = replace(camera, focal=focal[0]), focal[1]
    if known := options.camera:
        if abs(known.camera.width * height / (known.camera.height * width) - 1) > 0.01:
            raise InputError(
                f"the camera is for {known.camera.width}x{known.camera.height} pixels, "
                f"which is not the shape of this {width}x{height} photo"
            )
        up = known.camera.up if known.knows_up else camera.up
        camera = replace(known.camera.resized(width, height), up=up)
        sigmas[[FOCAL, CENTRE_X, CENTRE_Y, K1]] = 0
        sigmas[[PITCH, ROLL]] *= not known.knows_up
    if options.focal_px or options.fov:
        given = options.focal_px or inner[0] / 2 / np.tan(np.radians(options.fov or 0) / 2)
        camera, sigmas[FOCAL] = replace(camera, focal=float(given)), 0
    if options.k1 is not None:
        camera, sigmas[K1] = replace(camera, k1=options.k1), 0
    tagged = photo.tagged_focal_px if sigmas[FOCAL] else None
    prior = CameraPrior(camera, sigmas, tagged, cropped, photo.exif_focal_sigma)
    return replace(prior, corner_odds=percept.corner_odds) if percept else prior


def parameters(camera: Camera) -> Array:
    """A camera's six unknowns."""
    centre = np.divide(camera.centre, (camera.width, camera.height)) - 0.5
    angles = np.radians([camera.pitch_deg, camera.roll_deg])
    return np.array([np.log(camera.focal), *angles, *centre, camera.k1])


class Lens:
    """A batch of cameras for one photo. Each value is a number or an array (batch, 1)."""

    def __init__(self, camera: Camera, *values: Array) -> None:
        log_focal, pitch, roll, centre_x, centre_y, k1 = values or parameters(camera)
        self._k1: Array = k1
        self.focal = np.exp(log_focal)
        self._centre = (centre_x + 0.5) * camera.width, (centre_y + 0.5) * camera.height
        self._level = level_rows(pitch, roll)

    def flat(self, pixels: Array) -> tuple[Array, Array]:
        """The x and y of the rays through pixels (n, 2)."""
        x, y = ((pixels[..., i] - self._centre[i]) / self.focal for i in (0, 1))
        if not np.count_nonzero(self._k1):
            return x, y
        factor = undistortion(self._k1 * (x * x + y * y))
        return x * factor, y * factor

    def polar(self, pixels: Array) -> tuple[Array, Array]:
        """The bearing (radians, to the right) and the rise (height per range) of pixels (n, 2)."""
        return self.polar_of(*self.flat(pixels))

    def polar_of(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The same for rays."""
        east, north, up = (row[0] * x + row[1] * y + row[2] for row in self._level)
        return np.arctan2(east, north), up / np.sqrt(east * east + north * north + 1e-12)

    def direction(
        self, east: Array | float, north: Array | float, up: Array | float
    ) -> list[Array]:
        """The camera-frame x, y and z of a level-frame direction."""
        rows = self._level
        return [rows[0][i] * east + rows[1][i] * north + rows[2][i] * up for i in range(3)]


def level_points(bearing: Array, rise: Array | float, distance: Array | float = 1.0) -> Array:
    """The level-frame points (..., 3) at these horizontal ranges."""
    return stacked(np.sin(bearing) * distance, np.cos(bearing) * distance, rise * distance)
