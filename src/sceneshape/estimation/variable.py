"""The unknowns of a problem, as typed values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeVar

from sceneshape.core.arrays import Array

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Variable(Generic[T]):
    """One unknown, a row of them, or several that make one value such as a lens."""

    slots: tuple[Array, ...]  # indices of the problem's numbers, each of the shape () or (n,)
    build: Callable[..., T]  # from an array of numbers for each slot

    def __getitem__(self, rows: Array | int | slice) -> Variable[T]:
        """Some of a row of unknowns. One may be taken more than once."""
        return Variable(tuple(slot[rows] for slot in self.slots), self.build)

    def __len__(self) -> int:
        return int(self.slots[0].size)


def joint(build: Callable[..., T], *members: Variable[Any]) -> Variable[T]:
    """The variable whose value is `build` of the members' values."""

    def built(*numbers: Array) -> T:
        left = iter(numbers)
        return build(*(member.build(*islice(left, len(member.slots))) for member in members))

    return Variable(tuple(slot for member in members for slot in member.slots), built)
