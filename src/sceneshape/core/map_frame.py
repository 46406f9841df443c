"""Map frames in metres: the zones of UTM."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import utm

from sceneshape.core.place import Place
from sceneshape.core.pose import Pose, Similarity

LATITUDES = (-80.0, 84.0)  # that UTM covers


@dataclass(frozen=True)
class Placement:
    """How a site lies on a map. Its heights stay those above the site's own origin."""

    epsg: int
    to_map: Similarity


def utm_epsg(latitude: float, longitude: float) -> int | None:
    """The code of a point's zone, or None near a pole."""
    if not LATITUDES[0] <= latitude <= LATITUDES[1]:
        return None
    return int((32600 if latitude >= 0 else 32700) + utm.latlon_to_zone_number(latitude, longitude))


def turn_to_north(place: Place, pose: Pose) -> float | None:
    """The turn of the world after which its Y points north, if the camera's heading is known."""
    if place.heading_deg is None:
        return None
    x, y, _ = pose.rotation[:, 2]
    return float(np.arctan2(x, y) - np.radians(place.heading_deg))


def placement(place: Place, pose: Pose) -> Placement | None:
    """The map frame of a photo that has a position and a heading."""
    turn, latitude, longitude = turn_to_north(place, pose), place.latitude, place.longitude
    if turn is None or latitude is None or longitude is None:
        return None
    if (epsg := utm_epsg(latitude, longitude)) is None:
        return None
    meridian = np.clip([latitude - 1e-5, latitude, latitude + 1e-5], *LATITUDES)
    zone = {"force_zone_number": epsg % 100, "force_northern": latitude >= 0}
    south, here, north = (np.array(utm.from_latlon(at, longitude, **zone)[:2]) for at in meridian)
    turn -= np.arctan2(*(north - south))  # the grid's north is up to 3° off the true one
    shift = here - Similarity(turn).points(pose.position[:2])
    return Placement(epsg, Similarity(turn, np.append(shift, 0)))
