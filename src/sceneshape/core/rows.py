"""Tables that are stored as one array for each column."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from sceneshape.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Rows:
    """A dataclass whose fields are arrays of one length. Its rows can be picked and joined."""

    def __getitem__(self, rows: Array | np.bool | slice | list[int]) -> Self:
        return type(self)(*(getattr(self, name)[rows] for name in self.__dataclass_fields__))

    def __add__(self, other: Self) -> Self:
        pairs = ((getattr(self, c.name), getattr(other, c.name)) for c in fields(self))
        return type(self)(*map(np.concatenate, pairs))
