"""What a user knows about a photo. Everything refers to the photo's pixels.

Messages name a hint by its kind and its place in that list, counted from 1: "vertical hint 2".
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import shapely
from shapely import LineString

from sceneshape.core.arrays import Array, unit
from sceneshape.core.detections import class_name
from sceneshape.core.errors import InputError
from sceneshape.core.points import (
    SHORTEST_PX,
    Line,
    Point,
    enclosed,
    read_line,
    read_metres,
    read_point,
    read_points,
    read_polygon,
)
from sceneshape.edits import Edit, read_edit

NEAR = 0.005  # share of the photo's long side within which two points are the same
SAME_LENGTH = 0.05  # share by which two statements of one length may differ
VERTICALS_AGREE_DEG = 8.0  # generous: it allows for lens distortion and a shaky hand
ENDS = 0.15  # share of a line, at each end, where meeting another is a corner and no crossing
MOST_HINTS = 1000  # of each kind
PAIRED = 24  # vertical hints whose crossings are tried as the point where all meet


@dataclass(frozen=True)
class Length:
    """The metres between two points."""

    line: Line
    metres: float


@dataclass(frozen=True)
class AddedObject:
    class_name: str
    box: tuple[float, float, float, float]


@dataclass(frozen=True)
class Hints:
    """Lists, arrays and lines written as ``(x0, y0, x1, y1)`` are accepted, and stored as tuples.

    A malformed hint raises `InputError` here; `check` finds those that contradict.
    """

    vertical: tuple[Line, ...] = ()  # lines that are vertical in the world
    horizontal: tuple[Line, ...] = ()  # lines that are horizontal, on a wall
    lengths: tuple[Length, ...] = ()
    ignore: tuple[tuple[Point, ...], ...] = ()  # polygons that hold no evidence
    add: tuple[AddedObject, ...] = ()
    remove: tuple[Point, ...] = ()  # a point in each detected object that is not real
    split: tuple[Line, ...] = ()  # lines along which one wall ends and another starts
    join: tuple[Line, ...] = ()  # pairs of points that lie on one flat wall
    origin: Point | None = None  # of the exported world
    photo_size: tuple[int, int] | None = None  # of the photo that they were drawn on
    edits: tuple[Edit, ...] = ()  # from the editor, in their order

    def __post_init__(self) -> None:
        for kind, convert in _LISTS.items():
            hints = getattr(self, kind)
            if not isinstance(hints, list | tuple | np.ndarray):
                raise InputError(f"{kind} must be a list of hints, not {hints!r:.60}")
            if len(hints) > MOST_HINTS:
                raise InputError(
                    f"{len(hints):,} {kind} hints are too many: the limit is {MOST_HINTS:,}"
                )
            converted = tuple(convert(hint, _name(kind, i)) for i, hint in enumerate(hints))
            object.__setattr__(self, kind, converted)
        if self.origin is not None:
            object.__setattr__(self, "origin", read_point(self.origin, "the origin hint"))
        if self.photo_size is not None:
            [size] = read_points(self.photo_size, "photo_size", "[width, height]", 1)
            object.__setattr__(self, "photo_size", (round(size[0]), round(size[1])))

    def __len__(self) -> int:
        return sum(len(getattr(self, kind)) for kind in _LISTS) + (self.origin is not None)

    def check(self, width: int, height: int) -> None:
        """Raise `InputError` if a hint does not fit a photo of this size, or another hint."""
        if self.photo_size not in (None, (width, height)):
            drawn = "{} x {}".format(*self.photo_size or ())
            raise InputError(f"the hints are for a photo of {drawn} pixels, not {width} x {height}")
        near = max(NEAR * max(width, height), SHORTEST_PX)
        faults = (_misplaced(self, width, height, near), _contradictions(self, near))
        for found in faults:
            if fault := next(found, None):
                raise InputError(fault)


def _name(kind: str, index: int) -> str:
    return f"{kind.removesuffix('s')}{' hint' * (kind != 'edits')} {index + 1}"


def _parts(value: Any, kind: type, name: str) -> list[Any]:
    """The fields of a `Length` or an `AddedObject`, for which a plain pair may stand."""
    if isinstance(value, Length | AddedObject) and isinstance(value, kind):
        return [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, tuple) and len(value) == 2:
        return list(value)
    raise InputError(f"{name} must be of the type {kind.__name__}, not {value!r:.60}")


def _length(value: Any, name: str) -> Length:
    line, metres = _parts(value, Length, name)
    return Length(read_line(line, name), read_metres(metres, name))


def _added(value: Any, name: str) -> AddedObject:
    word, box = _parts(value, AddedObject, name)
    if not (isinstance(word, str) and word.strip()):
        raise InputError(f'{name} needs a class, such as "window", not {word!r:.60}')
    (x0, y0), (x1, y1) = read_points(box, name, "a box [x0, y0, x1, y1]", 2)
    if min(x1 - x0, y1 - y0) < SHORTEST_PX:
        raise InputError(f"{name} must run from the top left corner to the bottom right, in pixels")
    return AddedObject(class_name(word.casefold().strip(" .")), (x0, y0, x1, y1))


_LISTS: dict[str, Callable[[Any, str], Any]] = {
    "vertical": read_line,
    "horizontal": read_line,
    "lengths": _length,
    "ignore": read_polygon,
    "add": _added,
    "remove": read_point,
    "split": read_line,
    "join": read_line,
    "edits": read_edit,
}


def _misplaced(hints: Hints, width: int, height: int, near: float) -> Iterator[str]:
    """A message for each hint that lies outside the photo."""
    photo, outside = shapely.box(0, 0, width, height), f"outside the {width} x {height} photo"
    places: dict[str, Any] = {"the origin hint": hints.origin or ()}
    lists = {kind: getattr(hints, kind) for kind in _LISTS if kind not in ("ignore", "edits")}
    lists |= {"lengths": [h.line for h in hints.lengths], "add": [h.box for h in hints.add]}
    for kind, each in lists.items():
        places |= {_name(kind, i): place for i, place in enumerate(each)}
    for name, place in places.items():
        for x, y in np.reshape(place, (-1, 2)):
            if not (-near <= x <= width + near and -near <= y <= height + near):
                yield f"{name} has the point ({x:g}, {y:g}), {outside}"
    regions = [enclosed(corners) for corners in hints.ignore]
    for i, region in enumerate(regions):
        if not region.intersects(photo):
            yield f"{_name('ignore', i)} lies {outside}"
    if shapely.union_all(regions).covers(photo):
        yield "the ignore hints cover the whole photo"


def _contradictions(hints: Hints, near: float) -> Iterator[str]:
    """A message for each set of hints that cannot all be true."""
    vertical, horizontal, split, join = (
        [*map(LineString, getattr(hints, kind))]
        for kind in ("vertical", "horizontal", "split", "join")
    )
    uprights, levels = shapely.buffer(vertical, near), shapely.buffer(horizontal, near)
    for i, j in _pairs(uprights, horizontal, "covers") + _pairs(vertical, levels, "covered_by"):
        shorter, longer = sorted((vertical[i], horizontal[j]), key=lambda line: line.length)
        if longer.buffer(min(near, shorter.length / 4)).covers(shorter):
            yield f"{_name('vertical', i)} and {_name('horizontal', j)} are the same line"
    for kind in ("vertical", "horizontal"):
        lines = getattr(hints, kind)
        middles = [*map(_middle, lines)]
        for i, j in _pairs(middles, middles, "crosses"):
            if i < j and _angle_deg(lines[i], lines[j]) > VERTICALS_AGREE_DEG:
                yield f"{kind} hints {i + 1} and {j + 1} cross, so they cannot both be {kind}"
    if (
        len(vertical) > 2
        and (misses := _misses_deg(hints.vertical)).max(axis=1).min() > VERTICALS_AGREE_DEG
    ):
        odd = int(misses[np.sort(misses)[:, -2].argmin()].argmax())  # where all but one meet best
        which = _name("vertical", odd) if vertical[3:] else "one of vertical hints 1 to 3"
        yield f"{which} does not aim at the point where the other vertical hints meet"
    lengths = [LineString(length.line) for length in hints.lengths]
    for i, j in _pairs(shapely.buffer(lengths, SHORTEST_PX), lengths, "covers"):
        p, q = hints.lengths[i].metres, hints.lengths[j].metres
        if (
            i < j
            and abs(np.log(p / q)) > SAME_LENGTH
            and lengths[i].hausdorff_distance(lengths[j]) < SHORTEST_PX
        ):
            yield f"length hints {i + 1} and {j + 1} give one line {p:g} and {q:g} m"
    crossed = _pairs(join, split, "crosses")
    counts = Counter(i for i, _ in crossed)
    for i, j in crossed:
        if counts[i] == 1:  # two splits may enclose a porch, with one wall on both sides of it
            yield f"{_name('join', i)} joins the walls that {_name('split', j)} separates"
    boxes = [shapely.box(*added.box) for added in hints.add]
    for i, j in _pairs(boxes, [*map(enclosed, hints.ignore)], "covered_by"):
        yield f"{_name('add', i)} lies inside the region of {_name('ignore', j)}"


def _pairs(these: Any, those: Any, predicate: str) -> list[list[int]]:
    """The indices of the pairs of shapes for which a predicate holds, in order."""
    if not (len(these) and len(those)):
        return []
    return sorted(shapely.STRtree(those).query(these, predicate).T.tolist())


def _middle(line: Line) -> LineString:
    a, b = np.array(line)
    return LineString([a + ENDS * (b - a), b + ENDS * (a - b)])


def _angle_deg(a: Line, b: Line) -> float:
    cosine = unit(np.subtract(*a)) @ unit(np.subtract(*b))
    return float(np.degrees(np.arccos(np.minimum(abs(cosine), 1))))


def _misses_deg(lines: tuple[Line, ...]) -> Array:
    """(M, N) how far each of the lines misses each of some points in which two of them meet."""
    ends: Array = np.concatenate([lines, np.ones((len(lines), 2, 1))], axis=-1)
    spread = np.argsort(ends[..., 0].sum(axis=1))[:: -(-len(lines) // PAIRED)]
    equations = np.cross(ends[spread, 0], ends[spread, 1])
    first, second = np.triu_indices(len(spread), 1)
    meetings = np.cross(equations[first], equations[second])[:, None]
    toward = unit(meetings[..., :2] - meetings[..., 2:] * ends[..., :2].mean(axis=1))
    along = unit(ends[:, 1, :2] - ends[:, 0, :2])
    sines = abs(toward[..., 0] * along[:, 1] - toward[..., 1] * along[:, 0])
    return np.asarray(np.degrees(np.arcsin(np.minimum(sines, 1.0))))
