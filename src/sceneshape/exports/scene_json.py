"""``scene.json`` and the photo that goes with it: everything in a scene, written and read.

The records mirror the dataclasses of `sceneshape.model` field by field. A field that a file lacks
takes its default, and a key that is no field is derived data, which reading ignores.
"""

from __future__ import annotations

import json
import math
import os
from dataclasses import fields, is_dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
import shapely
from shapely import MultiPolygon

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.detections import Detections
from sceneshape.core.errors import InputError
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Form
from sceneshape.core.outlines import rings_of
from sceneshape.core.photo import Photo, read_photo
from sceneshape.core.pose import Pose
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.things import things_of
from sceneshape.derived.world import to_world_frame
from sceneshape.exports import COMPACT_PHOTO, EXACT_PHOTO, SCENE_FILE, Files
from sceneshape.exports.images import jpeg, png
from sceneshape.hints import Hints
from sceneshape.inputs.hints import hints_from_json, hints_to_json
from sceneshape.model.site import Site
from sceneshape.model.view import SceneObject, View

FORMAT = 2
DECIMALS = 4  # of what is rounded
FORMS = {form.__name__.lower(): form for form in get_args(Form)}
KEYS = {"class_name": "class"}  # where a key is not the field's name
BUILDING_KEYS = ("usable", "storeys", "roof", "height_m", "ridge_m", "footprint")  # derived
CANDIDATE_KEYS = ("class", "box", "score", "pose", "parts")  # the columns of `Detections`

Record = dict[str, Any]
R = TypeVar("R")
T = TypeVar("T", Detections, SceneObject)


def scene_files(scene: Reconstruction) -> Files:
    """The scene as the command stores it."""
    return photo_file(scene) | record_file(scene)


def photo_file(scene: Reconstruction, exact: bool = False) -> Files:
    pixels = scene.photo.pixels
    return {EXACT_PHOTO: png(pixels)} if exact else {COMPACT_PHOTO: jpeg(pixels)}


def record_file(scene: Reconstruction, exact: bool = False, position: bool = False) -> Files:
    record = scene_record(scene if exact else _compact(scene))
    record["image"]["file"] = EXACT_PHOTO if exact else COMPACT_PHOTO
    if not position:
        record["image"]["place"] |= {"latitude": None, "longitude": None}
    return {SCENE_FILE: json_lines(record)}


def _compact(scene: Reconstruction) -> Reconstruction:
    """The scene with its many detections rounded, which halves the file."""

    def rounded(value: T, *names: str) -> T:
        return replace(value, **{name: getattr(value, name).round(DECIMALS) for name in names})

    objects = (rounded(o, "box", "parts", "position", "normal", "size") for o in scene.objects)
    return scene.updated(
        candidates=rounded(scene.candidates, "boxes", "parts"), objects=tuple(objects)
    )


def scene_record(scene: Reconstruction) -> Record:
    """The content of ``scene.json`` as plain values, with None for what is not finite."""
    width, height = scene.photo.size
    record = {
        "format": FORMAT,
        "image": {"width": width, "height": height, **_record(scene.photo, without=("pixels",))},
        **_record(scene.view, without=("photo", "pose", "percept", "lines", "turns")),
        **_record(scene.site, without=("free_surfaces",)),
        "surfaces": plain(scene.surfaces),
        **_record(scene, without=("view", "site")),
        "origin": plain(scene.origin),
    }
    record["camera"] |= {"K": plain(scene.camera.K), "world_from_camera": plain(scene.pose.matrix)}
    for entry, surface in zip(record["surfaces"], scene.surfaces, strict=True):
        entry["free"] = surface in scene.site.free_surfaces
    for entry, building in zip(record["buildings"], scene.buildings, strict=True):
        entry |= {key: plain(getattr(building, key)) for key in BUILDING_KEYS}
    part_normals = plain(scene.part_normals.round(DECIMALS))
    for entry, normals in zip(record["objects"], part_normals, strict=True):
        entry["part_normals"] = normals
    return record


def json_lines(record: Record) -> bytes:
    """Strict JSON with a line for each key, and for each item of a list of records."""
    dump = json.JSONEncoder(allow_nan=False).encode

    def lines(value: Any) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n  " + ",\n  ".join(map(dump, value)) + "]"
        return dump(value)

    entries = (f"{dump(key)}: {lines(value)}" for key, value in record.items())
    return ("{" + ",\n ".join(entries) + "}\n").encode()


def plain(value: Any) -> Any:
    """Any part of a scene as lists, dictionaries, strings, finite numbers and None."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind == "f" and not math.isfinite(sum(value.ravel().tolist())):
            return np.where(np.isfinite(value), value, np.array(None)).tolist()
        return value.tolist()
    if isinstance(value, Evidence):
        return value.name.lower()
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, shapely.Geometry):
        if not (rings := rings_of(value)):
            return []
        counts, each = shapely.get_num_interior_rings(shapely.get_parts(value)) + 1, iter(rings)
        return [[ring.tolist() for ring in islice(each, count)] for count in counts.tolist()]
    if isinstance(value, Detections):
        columns = _record(value).values()
        return [dict(zip(CANDIDATE_KEYS, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(value, Hints):
        return hints_to_json(value)
    if isinstance(value, Form):
        return {"type": type(value).__name__.lower(), **_record(value)}
    return _record(value) if is_dataclass(value) else value


def _record(value: Any, without: tuple[str, ...] = ()) -> Record:
    names = _field_types(value.__class__)
    return {KEYS.get(n, n): plain(getattr(value, n)) for n in names if n not in without}


@cache
def _field_types(kind: Any) -> dict[str, Any]:
    types = get_type_hints(kind)
    return {field.name: types[field.name] for field in fields(kind)}


def read_scene(folder: str | os.PathLike[str]) -> Reconstruction:
    """The scene in a folder that `write_outputs` wrote. Its ``scene.json`` works too."""
    path = Path(folder, SCENE_FILE) if Path(folder).is_dir() else Path(folder)
    record = read_record(path)
    try:
        image = record["image"]
        photo_path = path.with_name(image["file"])
        pixels = read_photo(photo_path, "perspective").pixels if photo_path.is_file() else None
        photo = _build(Photo, image, pixels=pixels)
        view = _build(View, record, photo=photo, pose=_pose(record))
        free = [surface for surface in record["surfaces"] if surface.get("free", True)]
        site = _build(Site, record | {"free_surfaces": free})
        scene: Reconstruction = _build(Reconstruction, record, view=view, site=site)
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {type(error).__name__}: {error}") from error
    if pixels is None:
        raise InputError(f"{photo_path} is missing: a scene loads only together with its photo")
    if photo.size != (scene.camera.width, scene.camera.height):
        raise InputError(f"{photo_path} no longer has the size that {path.name} gives")
    return _from_format_1(scene) if record["format"] == 1 else scene


def _pose(record: Record) -> Pose:
    if record["format"] == 1:
        return Pose(from_record(Camera, record["camera"]).level)
    matrix = np.array(record["camera"]["world_from_camera"], float)
    return Pose(matrix[:3, :3], matrix[:3, 3])


def _from_format_1(scene: Reconstruction) -> Reconstruction:
    """Format 1 has no solids and no stored world frame. All of its surfaces are free ones."""
    scene = scene.updated(things=things_of(scene.view))
    return scene.moved(to_world_frame(scene))


def read_record(path: Path) -> Record:
    """The content of one of our JSON files, if this release can read its format."""
    try:
        record = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise InputError(f"{path} was not written by sceneshape: it has no format number")
    if record["format"] > FORMAT:
        raise InputError(
            f"{path} has format {record['format']}, and this release reads up to {FORMAT}: "
            "upgrade sceneshape"
        )
    return record


def from_record(kind: type[R], record: Record) -> R:
    """The inverse of `plain`, for a dataclass."""
    value: R = _build(kind, record)
    return value


def _build(kind: Any, record: Record, **given: Any) -> Any:
    found = {
        name: _typed(hint, record[KEYS.get(name, name)])
        for name, hint in _field_types(kind).items()
        if KEYS.get(name, name) in record
    }
    return kind(**found | given)


def _typed(hint: Any, value: Any) -> Any:
    """The inverse of `plain`, for a field of the type `hint`."""
    if hint == Array:
        return np.array(value, float)
    if hint is float:
        return math.nan if value is None else float(value)
    if isinstance(value, dict) and isinstance(value.get("type"), str):
        return _build(FORMS[value["type"]], value)
    if isinstance(hint, UnionType):
        return None if value is None else _typed(get_args(hint)[0], value)
    if get_origin(hint) is tuple:
        return tuple(_typed(get_args(hint)[0], item) for item in value)
    if hint is Hints:
        return hints_from_json(value)
    if hint is Evidence:
        return Evidence[value.upper()]
    if hint is MultiPolygon:
        return MultiPolygon([(rings[0], rings[1:]) for rings in value])
    if hint is Detections:
        columns = [np.array([row[key] for row in value]) for key in CANDIDATE_KEYS]
        return Detections(*columns) if value else Detections.empty()
    return _build(hint, value) if is_dataclass(hint) else value
