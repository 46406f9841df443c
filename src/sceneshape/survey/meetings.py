"""A photo's join with the map as it is stored, and when the other photos call for a new one."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sceneshape.exports.scene_json import from_record, plain
from sceneshape.survey.habits import USUAL, Habits, learned
from sceneshape.survey.readings import Joined
from sceneshape.survey.search import alike

MEETING_FILE = ".sceneshape-join.json"  # beside a scene: the join that it was made with
WORTH_A_JOIN = 0.05  # a change in the chance of a photo's pose


@dataclass(frozen=True)
class Meeting:
    joined: Joined
    placed: bool = False  # whether the photo's scene took that pose, or kept the stated one
    key: str = ""

    @classmethod
    def read(cls, path: Path) -> Meeting | None:
        with suppress(OSError, AttributeError, LookupError, TypeError, ValueError):
            return from_record(cls, json.loads(path.read_bytes()))
        return None

    def encoded(self) -> bytes:
        return json.dumps(plain(self)).encode()

    def agrees(self, final: Joined | None) -> bool:
        """Whether the scene stands as the survey has the photo, which may be left out."""
        if final is None:
            return not self.placed
        own = self.joined if self.placed else Joined()
        apart = np.array([own.east - final.east, own.north - final.north])
        return bool(alike(apart, np.radians(own.turn_deg - final.turn_deg)))


def meeting_key(surroundings: str, habits: Habits, sightings: Sequence[Path]) -> str:
    parts = f"{surroundings}{habits}".encode(), *map(Path.read_bytes, sightings)
    return hashlib.sha256(b"".join(parts)).hexdigest()[:32]


def second_thoughts(joins: Sequence[Joined]) -> list[tuple[Habits, bool]]:
    """For each photo, the habits of the others, and whether they would change its answer.

    All were joined with the usual habits.
    """
    odds = [np.reshape(own.odds, USUAL.chances.shape) for own in joins if own.odds]
    each, thoughts = iter(learned(odds)), []
    for own in joins:
        habits = next(each) if own.odds else USUAL
        change = abs(own.chance(habits) - own.chance(USUAL)) if own.odds else 0
        thoughts.append((habits, change > WORTH_A_JOIN))
    return thoughts
