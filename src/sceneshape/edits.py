"""What a user has set in the editor. `sceneshape.estimation.edits` applies them in their order.

An edit names its wall, opening or thing by id, and by a pixel `at` that shows it, so that it finds
it again if the ids change. A place is a `pixel` of the photo or a point of the `plan`: to the right
of the camera and ahead of it, in camera heights, so that it follows the scale of the scene.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields
from typing import Any, Literal, get_args

from sceneshape.core.choices import RoofKind
from sceneshape.core.errors import InputError
from sceneshape.core.points import Line, Point, read_line, read_metres, read_point, read_polygon

End = Literal["left", "right"]  # of a wall, as seen from outside
OpeningKind = Literal["window", "door"]
Removable = Literal["opening", "thing", "surface"]

MOST_ID = 9999  # of a building
MOST_STOREYS = 200


@dataclass(frozen=True, kw_only=True)
class Edit:
    @property
    def name(self) -> str:
        return type(self).__name__.lower()


@dataclass(frozen=True, kw_only=True)
class OnWall(Edit):
    """An edit of a wall, or of the block or the building that it belongs to."""

    wall: int
    at: Point | None = None


@dataclass(frozen=True, kw_only=True)
class Corner(OnWall):
    """A corner moves alone. Its pixel is on the ground, or with `top` at the eaves."""

    end: End
    pixel: Point | None = None
    plan: Point | None = None
    top: bool = False


@dataclass(frozen=True, kw_only=True)
class Edge(OnWall):
    """The wall gets longer or shorter, and takes the side wall along."""

    end: End
    pixel: Point


@dataclass(frozen=True, kw_only=True)
class Foot(OnWall):
    """The wall meets the ground here. The building comes along, and looks the same in the photo."""

    pixel: Point


@dataclass(frozen=True, kw_only=True)
class Shift(OnWall):
    """The wall moves alone, and keeps its direction."""

    plan: Point


@dataclass(frozen=True, kw_only=True)
class Eaves(OnWall):
    pixel: Point | None = None
    metres: float | None = None


@dataclass(frozen=True, kw_only=True)
class Scale(OnWall):
    """The whole scene takes the scale at which the eaves are so high."""

    metres: float


@dataclass(frozen=True, kw_only=True)
class Ridge(OnWall):
    pixel: Point | None = None
    metres: float | None = None


@dataclass(frozen=True, kw_only=True)
class Roof(OnWall):
    """A gable or a shed roof slopes toward the wall."""

    roof: RoofKind


@dataclass(frozen=True, kw_only=True)
class Width(OnWall):
    metres: float


@dataclass(frozen=True, kw_only=True)
class Depth(OnWall):
    metres: float


@dataclass(frozen=True, kw_only=True)
class Storeys(OnWall):
    count: int


@dataclass(frozen=True, kw_only=True)
class Split(OnWall):
    """A cut square to the wall. The smaller part becomes the building `id`."""

    id: int
    pixel: Point | None = None
    plan: Point | None = None


@dataclass(frozen=True, kw_only=True)
class Join(OnWall):
    """The building of the wall `other` becomes part of this one."""

    other: int
    other_at: Point | None = None


@dataclass(frozen=True, kw_only=True)
class Delete(OnWall):
    block: bool = False  # only the wall's own block, such as a wing


@dataclass(frozen=True, kw_only=True)
class Building(Edit):
    """A new building, by the two ends of its front's foot and a pixel of its eaves."""

    id: int
    pixels: Line | None = None
    plans: tuple[Point, Point] | None = None
    eaves: Point | None = None


@dataclass(frozen=True, kw_only=True)
class Opening(Edit):
    """A new opening between two opposite corners, or the one at `at` moved there."""

    opening: OpeningKind
    corners: Line
    at: Point | None = None


@dataclass(frozen=True, kw_only=True)
class Thing(Edit):
    """A new thing of a class with its foot at a place, or the thing `id` moved there."""

    thing: str
    id: int | None = None
    at: Point | None = None
    pixel: Point | None = None
    plan: Point | None = None


@dataclass(frozen=True, kw_only=True)
class Remove(Edit):
    """An opening, a thing or a free surface goes. Balconies and dormers count as openings."""

    what: Removable
    id: int
    at: Point | None = None


@dataclass(frozen=True, kw_only=True)
class Erase(Edit):
    """The buildings, openings, things and free surfaces in a region of the photo go."""

    region: tuple[Point, ...]


KINDS: dict[str, type[Edit]] = {
    kind.__name__.lower(): kind
    for kind in (*OnWall.__subclasses__(), *Edit.__subclasses__())
    if kind is not OnWall
}
ONE_OF = (("pixel", "plan", "metres"), ("pixels", "plans"))  # an edit has one of those it can have


def read_edit(value: Any, name: str) -> Edit:
    """A checked edit, from an edit or from its record in a hints file."""
    record = edit_record(value) if isinstance(value, Edit) else value
    if not (isinstance(record, dict) and str(record.get("edit")) in KINDS):
        raise InputError(f'{name} needs an "edit" out of {", ".join(KINDS)}: {value!r:.60}')
    kind = KINDS[record["edit"]]
    given = {key: each for key, each in record.items() if key != "edit" and each is not None}
    needed = {field.name: field.default is MISSING for field in fields(kind)}
    for key in given.keys() - needed.keys():
        raise InputError(f"{name} has the key {key!r:.40}, but takes only {', '.join(needed)}")
    groups = [[key] for key in needed if needed[key]]
    groups += [[key for key in group if key in needed] for group in ONE_OF]
    for group in groups:
        if group and len(given.keys() & group) != 1:
            raise InputError(f"{name} needs {'either ' * (len(group) > 1)}{' or '.join(group)}")
    values = {key: _READERS[key](each, f"the {key} of {name}") for key, each in given.items()}
    if kind in (Split, Building) and values["id"] > MOST_ID:
        raise InputError(f"the id of {name} must be at most {MOST_ID}")
    return kind(**values)


def edit_record(edit: Edit) -> dict[str, Any]:
    """What a hints file holds of an edit."""

    def plain(value: Any) -> Any:
        return [*map(plain, value)] if isinstance(value, tuple) else value

    given = (field.name for field in fields(edit) if getattr(edit, field.name) is not field.default)
    return {"edit": edit.name} | {key: plain(getattr(edit, key)) for key in given}


def _whole(least: int, most: int) -> Callable[[Any, str], int]:
    def read(value: Any, name: str) -> int:
        if type(value) is not int or not least <= value <= most:
            raise InputError(f"{name} must be a whole number from {least} to {most:,}")
        return value

    return read


def _choice(*choices: object) -> Callable[[Any, str], Any]:
    def read(value: Any, name: str) -> Any:
        if not (isinstance(value, str | bool) and value in choices):
            raise InputError(f"{name} must be {' or '.join(map(str, choices))}, not {value!r:.40}")
        return value

    return read


def _word(value: Any, name: str) -> str:
    if not (isinstance(value, str) and value.strip()):
        raise InputError(f'{name} must be a class, such as "car", not {value!r:.40}')
    return value


def _plans(value: Any, name: str) -> tuple[Point, ...]:
    if not (isinstance(value, list | tuple) and len(value) == 2):
        raise InputError(f"{name} must be two points [[x, y], [x, y]], not {value!r:.60}")
    return tuple(read_point(each, name) for each in value)


_READERS: dict[str, Callable[[Any, str], Any]] = {
    **dict.fromkeys(("wall", "other", "id"), _whole(0, 10**9)),
    **dict.fromkeys(("at", "other_at", "pixel", "plan", "eaves"), read_point),
    **dict.fromkeys(("pixels", "corners"), read_line),
    **dict.fromkeys(("top", "block"), _choice(True, False)),
    "plans": _plans,
    "region": read_polygon,
    "metres": read_metres,
    "count": _whole(1, MOST_STOREYS),
    "end": _choice(*get_args(End)),
    "roof": _choice(*get_args(RoofKind)),
    "opening": _choice(*get_args(OpeningKind)),
    "what": _choice(*get_args(Removable)),
    "thing": _word,
}
