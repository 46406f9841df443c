"""Pictures that are no ordinary street photos: fisheyes, sweeps and documents."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial.transform import Rotation

from sceneshape.core.arrays import Array
from sceneshape.synthetic.patterns import backdrop

HEIGHT = 400  # pixels
LETTERS = list("eeeeettttaaaooiinnsshrrdlcumwfgypb")


def pinhole_rays(rng: Generator) -> Array:
    """Camera-frame rays (h, w, 3) of an ordinary wide lens."""
    x, y = _plane(rng.choice([0.75, 1, 4 / 3, 1.5, 16 / 9])) * rng.uniform(0.5, 0.9)
    return np.dstack([x, y, np.ones_like(x)])


def fisheye_rays(rng: Generator, half_angle_deg: float) -> Array:
    """The same for a fisheye. They are NaN outside its circle, if it shows one."""
    x, y = _plane(rng.choice([1, 4 / 3, 1.5, 16 / 9]))
    radii = np.hypot(x, y) + 1e-6
    radii, x, y = radii / rng.choice([rng.uniform(0.95, 1.4), radii.max()]), x / radii, y / radii
    angles = np.where(radii <= 1, radii * np.radians(half_angle_deg), np.nan)
    return np.dstack([x * np.sin(angles), y * np.sin(angles), np.cos(angles)])


def sweep_rays(rng: Generator, half_angle_deg: float) -> Array:
    """The same for a camera that was swept to both sides."""
    half_height = rng.uniform(0.38, 0.65)
    x, y = _plane(np.radians(half_angle_deg) / half_height) * half_height
    return np.dstack([np.sin(x), y, np.cos(x)])


def _plane(aspect: float) -> Array:
    xs = np.linspace(-aspect, aspect, round(HEIGHT * aspect), dtype=np.float32)
    return np.stack(np.meshgrid(xs, np.linspace(-1, 1, HEIGHT, dtype=np.float32)))


def from_panorama(panorama: Array, rays: Array, rng: Generator) -> Array:
    """What these rays see of an equirectangular picture, in some direction."""
    angles = [rng.normal(3, 6), rng.uniform(0, 360)]
    x, y, z = np.moveaxis(rays @ Rotation.from_euler("xy", angles, True).as_matrix().T, -1, 0)
    places = np.dstack([np.arctan2(x, z) / 2, np.arctan2(y, np.hypot(x, z))]) / np.pi + 0.5
    return _sampled(panorama, places)


def from_photo(photo: Array, rays: Array) -> Array:
    """What these rays see of a photo that is taken to be just wide enough for them."""
    places = rays[..., :2] / rays[..., 2:]
    return _sampled(photo, places / np.nanpercentile(abs(places), 96, axis=(0, 1)) / 2 + 0.5)


def _sampled(image: Array, places: Array) -> Array:
    """The image at shares (h, w, 2) of its sides, and black where those are NaN."""
    at = (np.nan_to_num(places) * image.shape[1::-1] - 0.5).astype(np.float32)
    seen = cv2.remap(image, at[..., 0], at[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    return np.asarray(seen * np.isfinite(places[..., :1]))


def document(rng: Generator) -> Array:
    """A page of text, tables, charts and plans: scanned, or photographed on a desk."""
    width, height = rng.permutation([600, int(rng.integers(620, 880))]).tolist()
    paper, ink = rng.uniform(215, 255) - rng.uniform(0, 18, 3), rng.uniform(0, 70, 3)
    paper, ink = (ink, paper) if rng.random() < 0.1 else (paper, ink)
    page = Image.new("RGB", (width, height), tuple(paper.astype(int).tolist()))
    pen, colour = ImageDraw.Draw(page), tuple(ink.astype(int).tolist())
    top, left, size = int(rng.integers(10, 70)), int(rng.integers(15, 80)), rng.uniform(9, 24)
    mix = rng.dirichlet([1.5, 0.4, 0.4, 0.3])
    while top < height - 60:
        bottom, kind = min(top + int(rng.integers(60, 400)), height - 30), rng.choice(4, p=mix)
        font = ImageFont.load_default(size * rng.choice([1, 1, 1, 1.8]))
        xs = np.sort(np.r_[left, rng.integers(left, width - left, 5), width - left]).tolist()
        for y in range(top, bottom - 12, round(1.45 * font.getbbox("Ag")[3])):
            if kind == 0:
                pen.text((left, y), _words(rng, (width - 2 * left) / size / 3), colour, font)
            elif kind == 1:
                for x0, x1 in zip(xs[::2], xs[2::2], strict=False):
                    pen.rectangle((x0, y, x1, y + 1.45 * font.getbbox("Ag")[3]), outline=colour)
                    pen.text((x0 + 4, y + 2), str(rng.integers(9999)), colour, font)
            elif kind == 2:
                x0, x1 = np.sort(rng.choice(xs, 2)).tolist()
                pen.rectangle((x0, y, x1, bottom), outline=colour, width=int(rng.integers(1, 5)))
                pen.text((x0 + 8, y + 5), _words(rng, 1), colour, font)
            else:
                pen.rectangle((left, y, rng.choice(xs), y + size), tuple(rng.integers(0, 255, 3)))
        top = bottom + 15
    if rng.random() < 0.5:
        return np.asarray(page)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    lying = (corners - 0.5) * rng.uniform(0.7, 1.2) + 0.5 + rng.normal(0, 0.04, (4, 2))
    warp = cv2.getPerspectiveTransform(*((c * page.size).astype("f4") for c in (corners, lying)))
    desk = cv2.resize((255 * backdrop(rng, 256)).clip(0, 255).astype(np.uint8), page.size)
    cv2.warpPerspective(np.asarray(page), warp, page.size, desk, borderMode=cv2.BORDER_TRANSPARENT)
    light = np.linspace(rng.uniform(0.6, 1), rng.uniform(0.6, 1), width)
    return np.asarray(desk * light[:, None], np.uint8)


def _words(rng: Generator, count: float) -> str:
    lengths = rng.integers(2, 9, max(round(count), 1))
    return " ".join("".join(rng.choice(LETTERS, length)) for length in lengths).capitalize()
