"""Everything that was reconstructed, in one world frame. One photo is a site with one view."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sceneshape.core.pose import Similarity
from sceneshape.model.building import Building
from sceneshape.model.ground import GROUND_ID, Ground
from sceneshape.model.surface import Surface
from sceneshape.model.thing import Thing


@dataclass(frozen=True, eq=False)
class Site:
    """The ground, walls, roofs and free surfaces share one range of ids."""

    buildings: tuple[Building, ...] = ()
    ground: Ground | None = None
    things: tuple[Thing, ...] = ()
    free_surfaces: tuple[Surface, ...] = ()  # what no solid explains: a hedge, a spire, far hills

    @property
    def next_surface_id(self) -> int:
        ids = [id for building in self.buildings for id in building.surface_ids]
        return 1 + max([GROUND_ID, *ids, *(each.id for each in self.free_surfaces)])

    @property
    def known_ground(self) -> Ground | None:
        """The ground, unless none of it was seen and no building stands on it."""
        return self.ground if self.ground and (self.ground.seen or self.buildings) else None

    def moved(self, move: Similarity) -> Site:
        """The site in another frame. Move its views alike."""
        return Site(
            tuple(building.moved(move) for building in self.buildings),
            self.ground and self.ground.moved(move),
            tuple(thing.moved(move) for thing in self.things),
            tuple(replace(s, geometry=s.geometry.scaled(move.scale)) for s in self.free_surfaces),
        )
