"""Where on Earth a photo was taken, and which way it looks."""

from __future__ import annotations

from dataclasses import dataclass, replace

MODEL_YEARS = (2010.0, 2029.9)  # those that the World Magnetic Model covers
USUAL_YEAR = 2025.0  # of a photo with no date; declination drifts by about 0.1° a year


@dataclass(frozen=True)
class Place:
    """Where a photo was taken, as far as that is known."""

    latitude: float | None = None
    longitude: float | None = None
    heading_deg: float | None = None  # of the optical axis, clockwise from north
    heading_magnetic: bool = False  # from magnetic north, for lack of a position to correct it

    def true_north(self, year: float = USUAL_YEAR) -> Place:
        """The same with a magnetic heading corrected, if the position is known."""
        if not self.heading_magnetic or None in (self.latitude, self.longitude):
            return self
        from pygeomag import GeoMag

        year = min(max(year, MODEL_YEARS[0]), MODEL_YEARS[1])
        declination = GeoMag(base_year=year).calculate(self.latitude, self.longitude, 0, year).d
        heading = (self.heading_deg + declination) % 360
        return replace(self, heading_deg=heading, heading_magnetic=False)


def wrapped_longitude(degrees: float) -> float:
    """The same meridian, from -180 to 180."""
    return degrees if abs(degrees) <= 180 else (degrees + 180) % 360 - 180
