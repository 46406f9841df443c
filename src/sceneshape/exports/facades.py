"""One photo's facades: a rectified image of each, and ``facades.json`` with the measurements."""

from __future__ import annotations

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.place import Place, wrapped_longitude
from sceneshape.derived.facades.measure import Facade, measure_facades
from sceneshape.derived.facades.picture import facade_picture
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports import FACADES_FILE, Files
from sceneshape.exports.images import jpeg, png
from sceneshape.exports.scene_json import FORMAT, Record, json_lines, plain

SCALES = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)  # pixels per metre of rectified images
UNSTORED = ("counted", "elevation")
LARGEST_SIDE = 4096
WGS84_RADIUS, WGS84_ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999


def facades_files(scene: Reconstruction) -> Files:
    rows = [facade_row(scene, facade) for facade in measure_facades(scene)]
    images: Files = {}
    for facade, row in zip(measure_facades(scene), rows, strict=True):
        pixels, mask = facade_picture(facade.elevation, row["image_pixels_per_metre"])
        images |= {row["image"]: jpeg(pixels), row["mask"]: png(mask)}
    return images | {FACADES_FILE: json_lines({"format": FORMAT, "facades": rows})}


def facade_row(scene: Reconstruction, facade: Facade) -> Record:
    """A facade as plain values. The lists among them stay out of the table."""
    own = {name: value for name, value in vars(facade).items() if name not in UNSTORED}
    line = scene.pose.to_world(facade.ground_line)
    row = {"facade": own.pop("id"), **own, "ground_line": line, "window_count": len(facade.windows)}
    row |= {"door_count": len(facade.doors), "image_top_m": facade.elevation.region.bounds[3]}
    whole = [window for window in facade.windows if not window.cut] or facade.windows
    for name in ("width_m", "width_sigma_m", "height_m", "height_sigma_m"):
        values = [getattr(window, name) for window in whole]
        row[f"window_{name}"] = np.median(values) if values else None
    plan = (facade.ground_line @ scene.camera.level.T)[:, :2]
    row |= dict(zip(("start_right_m", "start_ahead_m"), plan[0], strict=True))
    row |= dict(zip(("end_right_m", "end_ahead_m"), plan[-1], strict=True))
    row |= {
        "scale_source": scene.camera.scale_source,
        "image": f"facade-{facade.id:02}.jpg",
        "mask": f"facade-{facade.id:02}-mask.png",
        "image_pixels_per_metre": _image_scale(facade),
        **_on_the_map(scene.photo.place, plan, facade.azimuth_deg),
    }
    return {name: plain(value) for name, value in row.items()}


def _image_scale(facade: Facade) -> int:
    """The least round scale that keeps the photo's detail, unless the image would be huge."""
    u0, v0, u1, v1 = facade.elevation.region.bounds
    fitting = [scale for scale in SCALES if scale * max(u1 - u0, v1 - v0) <= LARGEST_SIDE] or [1]
    detail = facade.elevation.density(np.array(facade.elevation.region.centroid.coords)).max()
    return next((scale for scale in fitting if scale >= detail), fitting[-1])


def _on_the_map(place: Place, plan: Array, azimuth_deg: float) -> Record:
    """Position and bearing, from the ground line (N, 2) in metres right and ahead of the camera."""
    row: Record = {
        "camera_latitude": place.latitude,
        "camera_longitude": place.longitude,
        "camera_heading_deg": place.heading_deg,
        "heading_magnetic": place.heading_magnetic,
        **dict.fromkeys(("bearing_deg", "facade_latitude", "facade_longitude")),
        "map_line": [],
    }
    if place.heading_deg is None:
        return row
    row["bearing_deg"] = (place.heading_deg + 180 - azimuth_deg) % 360
    if place.latitude is None or place.longitude is None:
        return row
    heading, latitude = np.radians([place.heading_deg, place.latitude])
    east_north = plan @ [[np.cos(heading), -np.sin(heading)], [np.sin(heading), np.cos(heading)]]
    # WGS 84's radii of the parallel and of the meridian, times sqrt(w2) / WGS84_RADIUS.
    w2 = 1 - WGS84_ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    radii = [np.cos(latitude), (1 - WGS84_ECCENTRICITY_SQUARED) / w2]
    steps = np.degrees(east_north * np.sqrt(w2) / WGS84_RADIUS / radii)
    line = np.add(steps, (place.longitude, place.latitude))
    middle, row["facade_latitude"] = (line[0] + line[-1]) / 2
    row["facade_longitude"] = wrapped_longitude(middle)
    line[:, 0] += row["facade_longitude"] - middle  # a line that crosses 180° stays in one piece
    return row | {"map_line": line}
