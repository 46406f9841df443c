"""A site as drawings and building models take it, whether it is from one photo or from many."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from sceneshape.core.map_frame import Placement, placement, turn_to_north
from sceneshape.derived.facades.measure import measure_facades
from sceneshape.derived.reconstruction import Reconstruction, once
from sceneshape.model.building import Building
from sceneshape.model.site import Site
from sceneshape.model.wall import Wall

NO_BUILDING = "No building was found."
SCALE_SOURCES = {
    "given": "set by the user",
    "footprints": "taken from the map of footprints",
    "gps": "estimated from the photos' positions",
    "objects": "estimated from things of known size",
    "assumed": "assumed",
}


@dataclass(frozen=True, eq=False)
class Project:
    site: Site
    name: str = ""
    scale_sigma: float = 0.0  # one standard deviation, as a share of any length
    scale_source: str = "given"
    facades: Mapping[int, int] = field(default_factory=dict)  # the wall's id for each number
    turn_to_north: float | None = None  # radians anticlockwise, after which Y points north
    placement: Placement | None = None

    @property
    def title(self) -> str:
        """The name on one line, without what no file format can hold."""
        return "".join(c if c.isprintable() else " " for c in self.name)

    @property
    def scale_note(self) -> str:
        source = SCALE_SOURCES.get(self.scale_source, self.scale_source)
        return f"Lengths ±{self.scale_sigma:.1%} (one standard deviation). The scale is {source}."

    def numbered_walls(self) -> Iterator[tuple[int, Building, Wall]]:
        walls = {wall.id: (each, wall) for each in self.site.buildings for wall in each.walls}
        return ((number, *walls[id]) for number, id in self.facades.items() if id in walls)


@once
def project_of(scene: Reconstruction) -> Project:
    camera, place = scene.camera, scene.photo.place
    return Project(
        scene.site,
        scene.photo.name,
        camera.scale_sigma,
        camera.scale_source,
        {facade.id: facade.surface for facade in measure_facades(scene)},
        turn_to_north(place, scene.pose),
        placement(place, scene.pose),
    )
