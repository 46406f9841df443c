"""A photo's own solids in a frame that it shares with others, with the points that it sees."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import utm

from sceneshape.core.arrays import Array, lookup, weighted_median
from sceneshape.core.map_frame import utm_epsg
from sceneshape.core.pose import Similarity
from sceneshape.derived.rays import Hits, cast
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.perception.percept import Region
from sceneshape.together.bundles import Bundle, Station

FEWEST_POINTS = 6  # that place a photo's wall
GPS_SIGMA = 4.0  # metres
SHARED_ERROR = 0.7  # the share of a single view's scale error that the others have too


@dataclass(frozen=True, eq=False)
class Sighting:
    scene: Reconstruction  # bare, as fitted to this photo alone
    points: Array  # (N, 3) in the world
    frame: Similarity  # from the level frame in which it was fitted

    @classmethod
    def at(cls, station: Station, sketch: Reconstruction, scale: float = 1.0) -> Sighting:
        """A sketch in its level frame, moved to its station."""
        x, y, _ = station.pose.rotation @ sketch.pose.rotation[0]
        frame = Similarity(float(np.arctan2(y, x)), station.pose.position, scale)
        return cls(sketch.moved(frame), station.points, frame)

    @property
    def farther(self) -> float:
        """How many times farther the points are than its walls, or NaN if there are too few."""
        ratios = self.scene.pose.to_camera(self.points)[:, 2] / self.hits.depths
        for rows in (self.on(Region.WALL) & np.isfinite(ratios), np.isfinite(ratios)):
            if rows.sum() >= FEWEST_POINTS:
                return float(np.median(ratios[rows]))
        return np.nan

    @property
    def eye(self) -> Array:
        return self.scene.pose.position

    @cached_property
    def pixels(self) -> Array:
        return self.scene.camera.sight(self.scene.pose.to_camera(self.points))

    @cached_property
    def hits(self) -> Hits:
        """What the photo's own solids put at each point's pixel."""
        return cast(self.scene.surfaces, self.scene.camera, self.pixels)

    def on(self, region: Region) -> Array:
        """Which points the network saw in a region."""
        assert self.scene.view.percept
        chances = self.scene.view.percept.regions[..., region]
        return lookup(chances, self.pixels, self.scene.photo.size) > 0.5

    def on_wall(self, id: int) -> Array:
        """The points (M, 3) that the photo shows in one of its walls."""
        return np.asarray(self.points[(self.hits.surfaces == id) & self.on(Region.WALL)])

    def moved(self, move: Similarity) -> Sighting:
        return Sighting(self.scene.moved(move), move.points(self.points), self.frame.then(move))


Group = dict[int, Sighting]  # by the photo's number, in one frame


def in_bundle(bundle: Bundle, sketches: Mapping[int, Reconstruction]) -> Group:
    """Each sketch at its station, scaled to the points there. The frame is in about metres."""
    scales = np.array([Sighting.at(own, sketches[n]).farther for n, own in bundle.items()])
    scales[np.isnan(scales)] = np.nanmedian(scales) if np.isfinite(scales).any() else 1
    stations = zip(bundle.items(), scales.tolist(), strict=True)
    group = {n: Sighting.at(own, sketches[n], scale) for (n, own), scale in stations}
    metres = Similarity(scale=metres_per_unit([*group.values()])[0])
    return {number: own.moved(metres) for number, own in group.items()}


def alone(sketches: Mapping[int, Reconstruction]) -> Group:
    """A photo, or the views of one panorama at one height above the ground."""
    grounds = [own.site.ground for own in sketches.values()]
    heights = np.array([-ground.height([0, 0]) if ground else 1 for ground in grounds]).clip(0.1)
    group = {}
    for (number, own), scale in zip(sketches.items(), np.median(heights) / heights, strict=True):
        frame = Similarity(-np.radians(own.photo.yaw_deg), scale=float(scale))
        group[number] = Sighting(own.moved(frame), np.zeros((0, 3)), frame)
    return group


def metres_per_unit(sightings: Sequence[Sighting]) -> tuple[float, float, bool]:
    """The frame's unit, its relative error, and whether the photos' GPS tells most about it."""
    sigmas = np.array([max(own.scene.camera.scale_sigma, 0.01) for own in sightings])
    logs = -np.log([own.frame.scale for own in sightings])
    value = weighted_median(logs, sigmas**-2)
    sigma = max(float((sigmas**-2).sum() ** -0.5), SHARED_ERROR * float(sigmas.min()))
    if (gps := _gps_scale(sightings)) is None or abs(gps[0] - value) > 4 * np.hypot(gps[1], sigma):
        return float(np.exp(value)), sigma, False
    weights = np.array([sigma, gps[1]]) ** -2.0
    value = float(np.average([value, gps[0]], weights=weights))
    return float(np.exp(value)), float(weights.sum() ** -0.5), gps[1] < sigma


def map_points(sightings: Sequence[Sighting]) -> tuple[Array, Array]:
    """The cameras that have a position: in plan and on a map, as complex numbers."""
    places = [(own.eye.round(6), own.scene.photo.place) for own in sightings]
    rows = [(*e[:2], p.latitude, p.longitude) for e, p in places if p.latitude and p.longitude]
    rows = list(dict.fromkeys(rows))  # a panorama counts once
    if not rows or not all(utm_epsg(*row[2:]) for row in rows):
        return np.zeros(0), np.zeros(0)
    x, y, latitudes, longitudes = np.array(rows).T
    zone = utm.latlon_to_zone_number(latitudes[0], longitudes[0])
    east, north = utm.from_latlon(latitudes, longitudes, zone, force_northern=True)[:2]
    return x + 1j * y, east + 1j * north


def _gps_scale(sightings: Sequence[Sighting]) -> tuple[float, float] | None:
    """The log of the scale that takes the cameras to their positions on a map, and its error."""
    ours, mapped = map_points(sightings)
    if len(ours) < 2:
        return None
    ours, mapped = ours - ours.mean(), mapped - mapped.mean()
    factor = np.vdot(ours, mapped) / max(np.vdot(ours, ours).real, 1e-12)
    spread = abs(factor) * np.linalg.norm(ours)
    misfit = np.linalg.norm(mapped - factor * ours) / np.sqrt(max(2 * len(ours) - 4, 1))
    if spread < 3 * (noise := max(GPS_SIGMA, float(misfit))):
        return None
    return float(np.log(abs(factor))), float(noise / spread)
