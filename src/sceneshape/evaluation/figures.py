"""Named figures, and how those of many cases are pooled."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sceneshape.core.errors import InputError

Figures = dict[str, float]

Z_90 = 1.645  # half of a 90% interval, in standard deviations
ERROR_WORDS = {"deg", "distance", "absrel", "error", "sigma", "mistakes"}


@dataclass(frozen=True)
class Evaluation:
    figures: Figures  # of the whole set; counts are integers
    cases: dict[str, Figures]  # of each photo by its stem, or of each building by its id

    def worst(self, count: int, by: str | None = None) -> dict[str, float]:
        """The cases that do worst in a figure, by default `main_figure`, with their values."""
        by = by or self.main_figure
        values = {name: own[by] for name, own in self.cases.items() if by in own}
        if not values:
            raise InputError(f"no case has the figure {by!r}: choose from {', '.join(self.names)}")
        is_error = bool(ERROR_WORDS & set(by.split("_"))) and not by.startswith("within")
        ranked = sorted(values, key=values.__getitem__, reverse=is_error)
        return {name: values[name] for name in ranked[:count]}

    @property
    def names(self) -> list[str]:
        """Of the figures that single cases have."""
        return list(dict.fromkeys(name for own in self.cases.values() for name in own))

    @property
    def main_figure(self) -> str:
        names = self.names
        return "height_error_m" if "height_error_m" in names else next(iter(names), "")


def pooled(cases: Iterable[Figures]) -> Figures:
    """The median of each figure whose name starts with ``median_``, and the mean of the others."""
    values: dict[str, list[float]] = {}
    for figures in cases:
        for name, value in figures.items():
            values.setdefault(name, []).append(value)
    return {
        name: float(np.median(own) if name.startswith("median_") else np.mean(own))
        for name, own in values.items()
    }


def pooled_by_place(cases: Iterable[tuple[str, Figures]]) -> Figures:
    """As `pooled`, but each place weighs the same, however many photos show it."""
    places: dict[str, list[Figures]] = {}
    for place, figures in cases:
        places.setdefault(place, []).append(figures)
    return pooled(map(pooled, places.values()))
