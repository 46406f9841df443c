"""A building: what has its own footprint on a map."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array
from sceneshape.core.evidence import Evidence
from sceneshape.core.pose import Similarity
from sceneshape.model.block import Block
from sceneshape.model.face import Face
from sceneshape.model.opening import Opening
from sceneshape.model.roof import RoofKind
from sceneshape.model.wall import Wall

CUT = "its top or its foot is not seen"
UNSURE = "its storeys cannot be counted for sure"


@dataclass(frozen=True, eq=False, repr=False)
class Building:
    """One or more blocks, which may overlap. The first is the main one: the others are its wings,
    bays, towers and porches. Heights in it are metres above its foot."""

    id: int
    foot: float  # the world's Z of the ground at the middle of its main wall
    blocks: tuple[Block, ...]
    height_sigma_m: float = 0.0  # one standard deviation, with the error of the scale
    levels: tuple[float, ...] = ()  # the height of each storey's floor, from the ground floor up
    storeys_evidence: Evidence = Evidence.ASSUMED  # ASSUMED if its top or its foot is not seen
    reason: str = "ok"  # why its height and storeys cannot be relied on
    footprint_id: str | None = None  # on the map that it was joined to

    def __repr__(self) -> str:
        size = f"{self.height_m:.1f} ± {self.height_sigma_m:.1f} m high"
        storeys = f"{self.storeys or 'unknown'} storeys"
        return f"<Building {self.id}: {size}, {storeys}, {self.roof} roof, {self.reason}>"

    @property
    def usable(self) -> bool:
        return self.reason == "ok"

    @property
    def doubtful(self) -> bool:
        """Whether it may be wrong. One that is only seen in part is neither this nor usable."""
        return not self.usable and set(self.reasons) not in ({CUT}, {CUT, UNSURE})

    @property
    def reasons(self) -> list[str]:
        return [] if self.usable else self.reason.split("; ")

    @property
    def storeys(self) -> int | None:
        """From the ground to the eaves, without cellars and attics."""
        return len(self.levels) or None

    @property
    def roof(self) -> RoofKind:
        return self.blocks[0].roof.kind

    @property
    def height_m(self) -> float:
        """From the foot to the eaves, or to the top of a parapet."""
        return self.blocks[0].eaves

    @property
    def ridge_m(self) -> float:
        return self.blocks[0].ridge

    @property
    def walls(self) -> tuple[Wall, ...]:
        return tuple(wall for block in self.blocks for wall in block.walls)

    @property
    def surface_ids(self) -> list[int]:
        return [*(wall.id for wall in self.walls), *(block.roof.id for block in self.blocks)]

    @property
    def openings(self) -> tuple[Opening, ...]:
        return tuple(opening for wall in self.walls for opening in wall.openings)

    @cached_property
    def footprint(self) -> shapely.Geometry:
        """That of all its blocks, in the world's X and Y."""
        return shapely.union_all([block.footprint for block in self.blocks])

    def doubting(self, reason: str) -> Building:
        """The building with one more reason against it."""
        reasons = dict.fromkeys([*self.reasons, reason])
        return replace(self, reason="; ".join(reasons))

    def block_of(self, wall: Wall) -> Block:
        return next(block for block in self.blocks if wall in block.walls)

    def faces(self, eye: Array | None = None) -> Iterator[Face]:
        """Those of each block, in the world, without openings. See `Block.faces` for `eye`."""
        for block in self.blocks:
            yield from block.faces(self.foot, eye)

    def points(self, wall: Wall, uv: ArrayLike) -> Array:
        """The world points (..., 3) at a wall's own coordinates (..., 2): along it, and up."""
        uv = np.asarray(uv, float)
        return np.concatenate([wall.at(uv[..., 0]), self.foot + uv[..., 1:]], axis=-1)

    def with_walls(self, walls: dict[int, Wall]) -> Building:
        """The building with the walls of these ids replaced."""
        blocks = (replace(b, walls=tuple(walls.get(w.id, w) for w in b.walls)) for b in self.blocks)
        return replace(self, blocks=tuple(blocks))

    def moved(self, move: Similarity) -> Building:
        return replace(
            self,
            foot=move.height(self.foot),
            blocks=tuple(block.moved(move) for block in self.blocks),
            height_sigma_m=self.height_sigma_m * move.scale,
            levels=tuple(level * move.scale for level in self.levels),
        )
