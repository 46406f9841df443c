"""Square views of an example: turned, scaled, flipped and recoloured."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from sceneshape.core.arrays import Array, unit
from sceneshape.core.detections import CAR_POSES, Detections
from sceneshape.core.photo import Photo
from sceneshape.perception import heads
from sceneshape.training.examples import Example

SIDE = 24 * heads.CELL
ZOOMS = (0.66, 1.5)  # of the scale at which `perceive` sees the photo
FAR_SHARE = 0.2  # of the views of boxed windows, which are smaller again by FAR_ZOOM
FAR_ZOOM = 0.62
STRETCHES = (0.65, 1.3)  # of widths
TURNS_DEG = (7.0, 7.0, 3.0)  # pitch, yaw, roll: deviations of a turn of the camera
FACADE_TURNS_DEG = (35.0, 68.0)  # how far a rectified facade is seen from below and from the side
FACADE_SQUARE_ON = 0.3  # the share of its views that stay nearly as they are
FOCALS = (0.7, 1.5)  # of the long side, where it is not known
ALIASING_ZOOM = 0.45
LEAST_VISIBLE = 0.35  # of a box, or it becomes a crowd
LEAST_SIDE = 2.5  # pixels
MARGIN = (110, 110, 110)
MIRRORED_FLAT = [2, 1, 0, 7, 6, 5, 4, 3]
MIRRORED_CAR = [1, 0, 3, 2, 5, 4, 7, 6]


@dataclass(frozen=True, eq=False)
class View:
    pixels: Array  # (SIDE, SIDE, 3) uint8
    objects: Detections
    crowds: Detections
    labelled: tuple[str, ...]
    regions: Array  # one set for each cell of heads.REGION_STRIDE; 0 outside the photo
    normals: Array  # one for each cell of heads.BUILDING_STRIDE; 0 is unknown
    centre: Array  # (2,) the principal point
    faces: Array | None = None  # one for each cell of heads.BORDER_STRIDE
    buildings: Array | None = None  # as in the example
    pixel_size: Array | None = None  # of the view's pixels, in cells of heads.BUILDING_STRIDE


def random_view(example: Example, rng: np.random.Generator) -> View:
    """A view whose pixels depend on the photo and on `rng` alone, so its features can be cached."""
    height, width = example.regions.shape
    size = np.array([width, height], float)
    focal = example.focal or max(size) * rng.uniform(*FOCALS)
    turn, warp = _turn(example.rectified, focal, rng)
    warp = warp @ _affine(1, -size / 2)

    zoom = np.exp(rng.uniform(*np.log(ZOOMS))) * heads.CELL * (heads.PATCHES / size.prod()) ** 0.5
    stretch = 1.0 if example.focal or example.rectified else rng.uniform(*STRETCHES)
    mirror = rng.choice([-1, 1])
    if "window" in example.labelled and rng.spawn(1)[0].random() < FAR_SHARE:
        zoom *= FAR_ZOOM
    axes = np.array([mirror * stretch**0.5, stretch**-0.5, 1])
    warp = _affine(zoom * axes[:2], 0) @ warp
    sides = _mapped(size * [[0, 0.5], [1, 0.5], [0.5, 0], [0.5, 1]], warp)
    low, high = sides.min(axis=0) + SIDE / 2, sides.max(axis=0) - SIDE / 2
    shift = SIDE / 2 - (low + (high - low) * rng.uniform(-0.1, 1.1, 2).clip(0, 1))
    warp = _affine(1, shift) @ warp

    source = (
        example.pixels
        if zoom > ALIASING_ZOOM
        else Photo(example.pixels).resized(width // 2, height // 2)
    )
    pixels = recoloured(_warped(source, size, warp, 1, cv2.INTER_LINEAR, MARGIN), rng)
    regions = _warped(example.regions, size, warp, heads.REGION_STRIDE)
    normals = np.zeros((*[SIDE // heads.BUILDING_STRIDE] * 2, 3), np.float32)
    if example.normals is not None:
        normals[:] = _warped(example.normals, size, warp, heads.BUILDING_STRIDE) @ turn.T / axes
        normals = unit(normals)
    objects, whole = _moved(example.objects, warp, mirror < 0)
    crowds = _moved(example.crowds, warp, mirror < 0)[0] + objects[~whole]
    view = View(pixels, objects[whole], crowds, example.labelled, regions, normals, shift)
    if example.faces is not None:
        faces = _warped(example.faces, size, warp, heads.BORDER_STRIDE)
        view = replace(view, faces=faces, buildings=example.buildings)
    if example.pixel_size is not None:
        sizes = _warped(example.pixel_size, size, warp, heads.BUILDING_STRIDE, margin=(np.nan,))
        # The warp's third coordinate is the ratio of a point's new depth to its old one.
        back = np.linalg.inv(warp)[2]
        nearer = heads.grid_centres(SIDE, SIDE, heads.BUILDING_STRIDE) @ back[:2] + back[2]
        taller = zoom * axes[1] * nearer.clip(0.05)  # heights are the rulers, not widths
        view = replace(view, pixel_size=sizes - np.log(taller).astype("f4"))
    return view


def _turn(rectified: bool, focal: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """A rotation, and the homography that it causes between centred pixels."""
    intrinsics = np.diag([focal, focal, 1])
    angles = rng.normal(0, TURNS_DEG).clip(-15, 15)
    if not rectified:
        turn = Rotation.from_euler("XYZ", angles, degrees=True).as_matrix()
        warp = intrinsics @ turn @ np.linalg.inv(intrinsics)
        return turn, warp
    if rng.random() > FACADE_SQUARE_ON:
        below, aside = FACADE_TURNS_DEG
        angles[:2] = -below * rng.uniform(-0.15, 1), aside * rng.uniform(-1, 1)
    turn = Rotation.from_euler("XYZ", angles, degrees=True).as_matrix()
    # The plane turns about its centre, which stays on the optical axis.
    return turn, intrinsics @ np.column_stack([turn[:, :2] / focal, [0, 0, 1]])


def _affine(scale: Array | float, shift: Array | float) -> Array:
    matrix = np.eye(3)
    matrix[[0, 1], [0, 1]], matrix[:2, 2] = scale, shift
    return matrix


def _mapped(points: Array, warp: Array) -> Array:
    mapped = points @ warp[:, :2].T + warp[:, 2]
    return np.asarray(mapped[..., :2] / np.maximum(mapped[..., 2:], 0.05))


def _warped(
    image: Array,
    size: Array,
    warp: Array,
    stride: int,
    how: int = cv2.INTER_NEAREST,
    margin: tuple[float, ...] = (0, 0, 0),
) -> Array:
    """An image that covers a photo of `size`, on the view's grid of this stride."""
    cell = size / image.shape[1::-1]
    matrix = _affine(1 / stride, -0.5) @ warp @ _affine(cell, cell / 2)
    return cv2.warpPerspective(image, matrix, (SIDE // stride,) * 2, flags=how, borderValue=margin)


def _moved(found: Detections, warp: Array, mirrored: bool) -> tuple[Detections, Array]:
    """The objects that the view shows, and whether it shows enough of each."""
    parts, car = _mapped(found.parts, warp), found.classes == "car"
    touching = _mapped(Detections.from_boxes(found.classes, found.boxes).parts[:, 1::2], warp)
    cornered = (found.poses >= 0) & np.isin(found.classes, ("window", "door"))
    extent = np.where(cornered[:, None, None], parts[:, ::2], touching)
    whole = np.hstack([extent.min(axis=1), extent.max(axis=1)])
    poses = found.poses
    if mirrored:
        parts = np.where(car[:, None, None], parts[:, MIRRORED_CAR], parts[:, MIRRORED_FLAT])
        poses = np.where(poses > 0, CAR_POSES - poses, poses)
    found = replace(found, boxes=whole.clip(0, SIDE), parts=parts, poses=poses)
    least = found.sizes.min(axis=1)
    visible = found.sizes.prod(axis=1) > LEAST_VISIBLE * (whole[:, 2:] - whole[:, :2]).prod(axis=1)
    return found[least > 0], (visible & (least >= LEAST_SIDE))[least > 0]


def recoloured(pixels: Array, rng: np.random.Generator) -> Array:
    """Another exposure, white balance and saturation, and now and then a poor camera's faults."""
    grey = np.full((3, 3), 1 / 3)
    saturation = rng.uniform(0.5, 1.4) * (rng.random() > 0.06)
    pixels = cv2.transform(pixels, grey + saturation * (np.eye(3) - grey))
    gains = np.exp(rng.normal(0, 0.17) + rng.normal(0, 0.06, 3))
    gamma, lift = np.exp(rng.normal(0, 0.25)), rng.normal(0, 0.04)
    if rng.random() < 0.1:
        gains, gamma = gains * rng.uniform(0.35, 0.8, 3), gamma * 1.4
    if rng.random() < 0.15:  # haze or glare
        gains, lift = gains * 0.65, rng.uniform(0.05, 0.25)
    curves = lift + np.linspace(0, 1, 256)[:, None, None] ** gamma * gains
    pixels = cv2.LUT(pixels, (255 * curves.clip(0, 1)).astype(np.uint8))
    if rng.random() < 0.15:
        pixels = cv2.GaussianBlur(pixels, (5, 5), rng.uniform(0.4, 1.0))
    if rng.random() < 0.2:
        noise = rng.standard_normal(pixels.shape, np.float32) * rng.uniform(2, 10)
        pixels = (pixels + noise).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.4:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))]
        pixels = np.asarray(
            cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_COLOR)
        )
    return pixels
