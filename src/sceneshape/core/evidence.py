"""How a number came to be known."""

from enum import IntEnum


class Evidence(IntEnum):
    NONE = 0  # sky
    MEASURED = 1
    INFERRED = 2  # from neighbours or from regularity
    ASSUMED = 3
    GIVEN = 4  # by the user; the maps show it as measured

    @property
    def known(self) -> bool:
        return self in (Evidence.MEASURED, Evidence.GIVEN)
