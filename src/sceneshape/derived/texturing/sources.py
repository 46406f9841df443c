"""A photo as a source of texture: which part each pixel shows, and what covers it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.detections import ON_WALLS
from sceneshape.core.outlines import fill, polygons
from sceneshape.core.points import enclosed
from sceneshape.derived.reconstruction import Reconstruction, once
from sceneshape.derived.warping import look_up, pixels_of, resample, sample_grid, step_for
from sceneshape.edits import Building, Erase
from sceneshape.model.surface import Surface

MASK_SIDE = 512
FRINGE = 0.006  # share of the photo's long side by which an object may spill over its outline
COLOUR_STEP = 3  # pixels of the mask between those from which colours are taken
LEAST_SAMPLES = 12  # fewer are mostly the fringe of something else
PROBES = 16  # along each side of a picture, to judge how well a photo shows it
SHARPNESS = 0.8  # a picture keeps this share of the photo's resolution where that is highest
MOST_TEXELS = 8.0  # for each pixel that shows a part
PALE, BLUE, DEEP = 190, 125, 70  # least blue of sky: if any hue; if over red; over green too
DARKEST = 80.0  # the least mean level of a plain material: what is darker was in shadow
LIKELY = 0.5  # the score of a detection
NOTHING = -1

Mapping = Callable[[Array], Array]  # from a picture's coordinates (..., 2), which run from 0 to 1


class Source:
    """Parts are named by their index in ``scene.parts``."""

    def __init__(self, scene: Reconstruction) -> None:
        self.scene = scene
        parts = list(enumerate(scene.parts))
        self.surfaces = {part.id: index for index, part in parts if isinstance(part, Surface)}
        width, height = scene.fitted_size(MASK_SIDE)
        self.scale = (width / scene.photo.size[0], height / scene.photo.size[1])
        owner, cover = np.full((2, height, width), NOTHING, np.int16)
        for index, part in parts:
            fill(owner, part.outline, index, self.scale)
            if not isinstance(part, Surface) or part.kind == "other":
                fill(cover, part.outline, index, self.scale)
        self.erased, sky = _erased(scene), scene.view.sky  # a solid may be too large
        for unusable in (scene.view.ignored, self.erased, sky):
            fill(cover, unusable, len(parts), self.scale)
        reach = 2 * round(FRINGE * max(width, height)) + 1
        cv2.dilate(cover, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach)), cover)
        self.owner = np.where(cover > owner, np.int16(NOTHING), owner)
        # Outlines are drawn to the nearest pixel, so a part also owns the pixels just beside it.
        square = np.ones((3, 3), np.uint8)
        self._labels = cv2.merge(
            [owner, cv2.erode(owner, square), cv2.dilate(owner, square), cover]
        )
        self._levels = {0: scene.photo.pixels}

    def pixels(self, points: Array) -> Array:
        """The photo's pixels (..., 2) of world points (..., 3)."""
        return pixels_of(self.scene.camera, self.scene.pose.to_camera(points))

    def shows(self, part: int, pixels: Array) -> Array:
        """Whether a part is seen, with nothing before it, at pixels (h, w, 2)."""
        places = (pixels * self.scale - 0.5).astype(np.float32)
        labels = look_up(self._labels, places, cv2.INTER_NEAREST, NOTHING)
        own = (labels[..., 0] == part) | (labels[..., 1] == part) | (labels[..., 2] == part)
        return np.asarray(own & (labels[..., 3] <= part))

    def covers(self, part: int, pixels: Array) -> Array:
        """The uint8 mask of pixels (h, w, 2) at which an object, sky or a mask hides a part."""
        places = (pixels * self.scale - 0.5).astype(np.float32)
        covers = look_up(self._labels, places, cv2.INTER_NEAREST, NOTHING)[..., 3]
        return np.asarray((covers > part) * np.uint8(255))

    def halved(self, times: int) -> Array:
        if times not in self._levels:
            width, height = (max(side >> times, 1) for side in self.scene.photo.size)
            self._levels[times] = self.scene.photo.resized(width, height)
        return self._levels[times]

    def colours(self, parts: Iterable[int]) -> Array:
        """(N, 3) samples of what is seen of some parts, without their windows."""
        owners, colours = self._samples
        ends = [np.searchsorted(owners, [part, part + 1]) for part in parts]
        return np.concatenate([colours[:0], *(colours[start:end] for start, end in ends)])

    @cached_property
    def _samples(self) -> tuple[Array, Array]:
        owner = self.owner.copy()
        lying = [o.box for o in self.scene.objects if o.accepted and o.geometry is None]
        for x0, y0, x1, y1 in np.rint(np.reshape(lying, (-1, 4)).clip(0) * (self.scale * 2)):
            owner[int(y0) : int(y1), int(x0) : int(x1)] = NOTHING
        owners = owner[::COLOUR_STEP, ::COLOUR_STEP].ravel()
        colours = self.scene.photo.resized(*owner.shape[::-1])[::COLOUR_STEP, ::COLOUR_STEP]
        order = np.argsort(owners, kind="stable")
        return owners[order], colours.reshape(-1, 3)[order]


def _erased(scene: Reconstruction) -> shapely.Geometry:
    """The regions that the user has erased, with the whole of each window or door in them."""
    region = shapely.MultiPolygon()
    for edit in scene.hints.edits:
        if isinstance(edit, Erase):
            region |= enclosed(edit.region)
        elif isinstance(edit, Building):  # drawn where something was erased
            region -= shapely.union_all(
                [s.outline for s in scene.surfaces if s.building == edit.id]
            )
    if region.is_empty:
        return region
    found = (o for o in scene.objects if o.class_name in ON_WALLS and o.score > LIKELY)
    boxes = (shapely.box(*each.box) for each in found)
    return polygons(shapely.union_all([region, *(b for b in boxes if region.covers(b.centroid))]))


@once
def source_of(scene: Reconstruction) -> Source:
    return Source(scene)


def plain_colour(sources: Sequence[Source], surfaces: Sequence[int]) -> Array | None:
    """The (3,) typical colour of the surfaces with these ids, if enough of them is seen."""
    seen = [s.colours(s.surfaces[id] for id in surfaces if id in s.surfaces) for s in sources]
    return typical(np.concatenate(seen)) if sum(map(len, seen)) >= LEAST_SAMPLES else None


def daylit(colour: Array) -> Array:
    """A colour for what is not seen, which the model's own light will shade."""
    lack = max(DARKEST - colour.mean(), 0)
    return np.asarray(colour * (1 + lack / 2 / max(colour.mean(), DARKEST / 4)) + lack / 2)


def skylike(colours: Array) -> Array:
    """Which colours (..., 3) in a tree's outline are those of the sky behind it."""
    red, green, blue = np.moveaxis(colours, -1, 0)
    deep = (blue > DEEP) & (blue > green)
    return np.asarray((blue > PALE) | (blue > red) & ((blue > BLUE) | deep))


def typical(colours: Array) -> Array | None:
    """The (3,) median of colours (N, 3), if there are any."""
    few = np.sort(colours[:: len(colours) // 300 + 1], axis=0)
    return np.asarray(few[len(few) // 2], float) if len(few) else None


@dataclass(frozen=True, eq=False)
class Sight:
    """How one photo shows a picture of one of its parts."""

    source: Source
    part: int
    pixels: Mapping
    size: Array  # (2,) the picture's width and height at this photo's resolution
    area: float  # the pixels that show it

    @classmethod
    def of(cls, source: Source, part: int, pixels: Mapping) -> Sight:
        grid = sample_grid(pixels, PROBES, PROBES, 1)
        seen, across, down, areas = seen_cells(source, part, grid)
        if not seen.any():
            return cls(source, part, pixels, np.ones(2), 0.0)
        steps = np.linalg.norm([across[seen], down[seen]], axis=-1)
        size = PROBES * np.maximum(SHARPNESS * steps.max(axis=1), steps.min(axis=1))
        area = float(areas[seen].sum())
        return cls(
            source, part, pixels, size * min((MOST_TEXELS * area / size.prod()) ** 0.5, 1), area
        )

    def covered(self, width: int, height: int) -> Array:
        """A uint8 mask (H, W) that is 255 where the photo shows something before the part."""
        return self.source.covers(self.part, sample_grid(self.pixels, width, height, 1)[1:-1, 1:-1])

    def erased(self, width: int, height: int) -> Array:
        """The same where the user has erased the photo."""
        if self.source.erased.is_empty:
            return np.zeros((height, width), np.uint8)
        grid = sample_grid(self.pixels, width, height, 1)[1:-1, 1:-1]
        region = self.source.erased.buffer(2 * FRINGE * max(self.source.scene.photo.size))
        return np.asarray(shapely.contains_xy(region, grid[..., 0], grid[..., 1]) * np.uint8(255))

    def cut(self, width: int, height: int) -> tuple[Array, Array]:
        """The picture (H, W, 3), and a uint8 mask that is 255 where it shows the part."""
        step = step_for(width, height)
        grid = sample_grid(self.pixels, width, height, step)
        halvings = int(max(np.log2((self.size / (width, height)).min()) + 0.2, 0))
        image = resample(self.source.halved(halvings), grid, step, self.source.scene.photo.size)
        cells = seen_cells(self.source, self.part, grid)[0].view(np.uint8) * np.uint8(255)
        seen = cv2.threshold(cv2.resize(cells, None, fx=step, fy=step), 160, 255, cv2.THRESH_BINARY)
        return np.ascontiguousarray(image[:height, :width]), seen[1][:height, :width].copy()


def sights_of(sources: Sequence[Source], surface: int, points: Mapping) -> list[Sight]:
    """The photos that show a surface, the best first. `points` are its picture's, in the world."""

    def sight(source: Source) -> Sight:
        return Sight.of(source, source.surfaces[surface], lambda at: source.pixels(points(at)))

    sights = [sight(source) for source in sources if surface in source.surfaces]
    return sorted((each for each in sights if each.area), key=lambda each: -each.area)


def mosaic(sights: Sequence[Sight], width: int, height: int) -> tuple[Array, Array]:
    """As `Sight.cut`, from the first sight. Each of the others fills what those before it lack."""
    image, seen = sights[0].cut(width, height)
    for sight in sights[1:]:
        if cv2.countNonZero(seen) == seen.size:
            break
        other, shown = sight.cut(width, height)
        first, second = (
            np.add(cv2.mean(each, cv2.bitwise_and(seen, shown))[:3], 1) for each in (image, other)
        )
        exposed = cv2.transform(other, np.diag(first / second))
        cv2.copyTo(exposed, np.asarray(shown & ~seen, np.uint8), image)
        seen |= shown
    return image, seen


def seen_cells(source: Source, part: int, grid: Array) -> tuple[Array, Array, Array, Array]:
    """For each cell of a `sample_grid`: whether it is seen, its two sides and its area in pixels.

    The area is negative where the camera looks at the back of the surface.
    """
    across, down = (grid[1:-1, 2:] - grid[1:-1, :-2]) / 2, (grid[2:, 1:-1] - grid[:-2, 1:-1]) / 2
    areas = across[..., 0] * down[..., 1] - across[..., 1] * down[..., 0]
    return source.shows(part, grid[1:-1, 1:-1]) & (areas > 0), across, down, areas
