"""What a user knows about a photo. Everything refers to the photo's pixels."""

from dataclasses import dataclass

Point = tuple[float, float]
Line = tuple[Point, Point]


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
    vertical: tuple[Line, ...] = ()  # lines that are vertical in the world
    horizontal: tuple[Line, ...] = ()  # lines that are horizontal, on a wall
    lengths: tuple[Length, ...] = ()
    ignore: tuple[tuple[Point, ...], ...] = ()  # polygons that hold no evidence
    add: tuple[AddedObject, ...] = ()
    remove: tuple[Point, ...] = ()  # a point in each object that is not real
    split: tuple[Line, ...] = ()  # lines along which one wall ends and another starts
    join: tuple[Line, ...] = ()  # pairs of points that lie on one flat wall
    origin: Point | None = None  # of the exported world
