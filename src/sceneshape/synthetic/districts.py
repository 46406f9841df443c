"""Kinds of district, and the designs of their houses."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from sceneshape.synthetic.design import FRAMES, MATERIALS, PAINTS, PLASTERS, Design, snap
from sceneshape.synthetic.paint import dim, pick, tint

Range = tuple[float, float]
PALE = ((232, 234, 236), (214, 220, 226), (226, 224, 216), (200, 206, 212))
WALLS = MATERIALS | {
    "plaster": (*PLASTERS, *PALE, (206, 120, 96), (220, 180, 90), (150, 146, 138)),
    "boards": (*PALE, (140, 52, 42), (104, 78, 56), (150, 170, 186), (70, 62, 56), (214, 196, 140)),
    "panels": (*PALE, (176, 174, 168), (150, 150, 148), (196, 186, 168), (92, 96, 102)),
    "glass": (*PALE, *MATERIALS["glass"], (110, 140, 160)),
}
TINTS = ((1, 1, 1), (1, 1, 1), (0.7, 0.9, 1.1), (0.7, 0.95, 0.9), (0.9, 0.8, 0.65))
# The chances of features, in each style.
STYLES = {
    "ornate": {
        "arches": 0.2, "shutters": 0.2, "bands": 0.7, "lintels": 0.5, "rustication": 0.45,
        "pipe": 0.6, "pilasters": 0.3, "pediments": 0.35, "dentils": 0.5, "quoins": 0.15,
        "attic": 0.35, "stripes": 0.12, "socle": 0.2, "pairs": 0.12,
        "grime": 0.4, "graffiti": 0.2, "blinds": 0.15, "coolers": 0.1,
    },
    "homely": {
        "arches": 0.04, "shutters": 0.4, "lintels": 0.15, "pipe": 0.5, "quoins": 0.12,
        "socle": 0.12, "uneven": 0.5, "garage": 0.35, "blinds": 0.35, "grime": 0.35, "bands": 0.1,
    },
    "modern": {
        "strips": 0.3, "stripes": 0.2, "socle": 0.35, "uneven": 0.3, "pairs": 0.15, "blinds": 0.3,
        "coolers": 0.2, "graffiti": 0.15, "grime": 0.3, "garage": 0.2,
    },
}  # fmt: skip


@dataclass(frozen=True)
class District:
    """Ranges are in metres; single numbers are chances. Repeat a choice to make it likelier."""

    style: str
    storeys: tuple[int, int]
    storey: Range
    width: Range
    depth: Range
    materials: tuple[str, ...]
    roofs: tuple[str, ...]  # "fronted" is a gable that faces the street
    gap: Range = (0, 0)  # between neighbours
    garden: Range = (0, 0)
    alike: float = 0.3  # that a house differs only subtly from its neighbour
    shops: float = 0.0
    balconies: float = 0.1
    ribbons: float = 0.0
    annexes: tuple[str, ...] = ("",)  # a bay, a wing, a turret, a garage, or none


_MASONRY = ("plaster", "plaster", "plaster", "brick", "brick", "stone")
_COTTAGE = ("plaster", "plaster", "plaster", "brick", "boards", "stone")
DISTRICTS = {
    "old town": District(
        "ornate", (2, 5), (2.7, 3.6), (5, 12), (8, 12), _MASONRY,
        ("gable", "gable", "gable", "fronted", "fronted", "mansard", "flat", "hip"),
        alike=0.4, shops=0.45, annexes=("",) * 7 + ("bay",),
    ),
    "boulevard": District(
        "ornate", (4, 7), (3.1, 4.3), (11, 26), (11, 14), (*_MASONRY, "stone", "plaster"),
        ("mansard", "mansard", "gable", "gable", "flat", "flat", "hip"),
        alike=0.55, shops=0.6, balconies=0.45, annexes=("",) * 5 + ("bay", "bay", "turret"),
    ),
    "terrace": District(
        "homely", (2, 3), (2.55, 3.1), (4.5, 8), (7, 10), ("brick", "brick", "plaster", "stone"),
        ("gable", "gable", "gable", "gable", "fronted", "flat", "mansard"),
        garden=(-2, 4), alike=0.85, shops=0.1, annexes=("", "", "bay"),
    ),
    "village": District(
        "homely", (1, 2), (2.4, 3.0), (6, 16), (6, 9), _COTTAGE,
        ("gable", "gable", "gable", "fronted", "fronted", "hip", "shed"),
        gap=(-6, 9), garden=(-4, 5), shops=0.08, annexes=("", "", "wing", "garage"),
    ),
    "suburb": District(
        "homely", (1, 3), (2.55, 3.2), (8, 15), (7, 11), _COTTAGE,
        ("gable", "gable", "fronted", "fronted", "hip", "hip", "hip", "flat", "shed", "mansard"),
        gap=(4, 16), garden=(3, 11), balconies=0.25,
        annexes=("", "", "wing", "wing", "bay", "garage", "garage", "turret"),
    ),
    "estate": District(
        "modern", (3, 11), (2.7, 3.05), (16, 55), (11, 14),
        ("panels", "plaster", "plaster", "brick"),
        ("flat", "flat", "flat", "flat", "hip", "gable"), gap=(-8, 25), garden=(-4, 12), alike=0.6,
        shops=0.2, balconies=0.7, ribbons=0.1, annexes=("", "", "loggia"),
    ),
    "downtown": District(
        "modern", (3, 22), (3.2, 4.2), (14, 40), (14, 28),
        ("glass", "glass", "panels", "panels", "stone", "brick", "plaster"), ("flat",),
        gap=(-14, 14), alike=0.1, shops=0.7, ribbons=0.45, annexes=("", "", "wing"),
    ),
    "palace": District(
        "ornate", (2, 4), (4.4, 6.4), (28, 70), (14, 20), ("stone", "stone", "plaster", "brick"),
        ("hip", "hip", "mansard", "flat", "gable"), gap=(-10, 20), garden=(-10, 10),
        annexes=("", "wing", "wing", "wings", "wings", "turret"),
    ),
    "works": District(
        "modern", (1, 2), (3.4, 6), (12, 40), (12, 24), ("panels", "boards", "brick", "plaster"),
        ("flat", "flat", "shed", "shed", "fronted", "gable"), gap=(-5, 20), garden=(-4, 14),
        alike=0.15, shops=0.25, balconies=0, ribbons=0.4, annexes=("", "", "garage"),
    ),
}  # fmt: skip


def draw_design(rng: Generator, district: District) -> Design:
    material, storey = pick(rng, district.materials), snap(rng.uniform(*district.storey))
    chances = STYLES[district.style] | {"shops": district.shops, "ribbons": district.ribbons}
    features = {name for name, chance in chances.items() if rng.random() < chance}
    ornate = district.style == "ornate"
    high = (
        storey * rng.uniform(0.48, 0.66) if ornate else min(storey, 3.6) * rng.uniform(0.38, 0.56)
    )
    wide = high * (rng.uniform(0.45, 0.72) if ornate else rng.uniform(0.65, 1.5))
    bay = wide + rng.uniform(0.25, 0.6 if ornate else 0.8) * storey
    sill = min(rng.uniform(0.22, 0.33) * storey, storey - high - 0.35)
    balcony = pick(rng, ("bars",) if ornate else ("bars", "solid", "solid", "pickets"))
    balcony *= bool(rng.random() < district.balconies)
    if balcony and rng.random() < 0.5:  # French windows
        high, sill = high + sill - 0.15, 0.15
    if wide > 1.4 or bay < 2.1 * wide or "pairs" in features:
        features -= {"shutters"}
    plain = Design.draw(rng)
    design = replace(
        plain, material=material, wall=tint(rng, WALLS[material], 0.06), storey=storey,
        ground_storey=snap(storey + rng.uniform(0, 0.5) * ornate + 0.6 * ("shops" in features)),
        bay=bay, window=(snap(wide), snap(high)), sill=snap(sill),
        door=snap(max(2.05, storey * rng.uniform(0.62, 0.78) if ornate else rng.normal(2.15, 0.1))),
        surround=plain.surround * (district.style != "modern"), features=frozenset(features),
        panes=plain.panes if ornate else pick(rng, ((1, 1), (2, 1), (2, 1), (3, 1), (2, 3))),
        varied=True, gloss=rng.uniform(0.03, 0.42), balcony=balcony,
        blank=0 if ornate else pick(rng, (0, 0, 0.2, 0.35)) + 0.3 * (storey > 4.3),
    )  # fmt: skip
    return curtain_wall(rng, design) if material == "glass" else design


def curtain_wall(rng: Generator, design: Design) -> Design:
    """The design glazed all over."""
    bay, spandrel = rng.uniform(1.4, 3), pick(rng, (0.2, 0.2, 0.9, 1.2))
    return replace(
        design, material="glass", bay=bay,
        window=(snap(bay - 0.25), snap(design.storey - spandrel)),
        sill=snap(spandrel * 0.7), panes=(1, 1), recess=0.03, surround=0, frame=design.wall,
        features=design.features & {"shops", "ribbons"}, gloss=rng.uniform(0.25, 0.95),
        glass=pick(rng, TINTS), blank=0, balcony="",
    )  # fmt: skip


def next_door(rng: Generator, design: Design) -> Design:
    """A neighbour's design: the same, but for its paint and a few details."""
    change = pick(rng, (0.02, 0.05, 0.1))
    wall = tint(rng, [design.wall], change)
    if design.material == "plaster" and rng.random() < 0.35:
        wall = tint(rng, WALLS["plaster"], 0.05)
    toggled = {name for name in ("bands", "lintels", "blinds", "grime") if rng.random() < 0.2}
    storey = snap(design.storey * np.clip(rng.normal(1, change / 2), 0.96, 1.1))
    return replace(
        design, wall=wall, trim=dim(design.trim, rng.normal(1, change / 2)), storey=storey,
        frame=tint(rng, (design.frame, *FRAMES), 0.02), paint=tint(rng, PAINTS),
        bay=design.bay * rng.normal(1, change), features=design.features ^ toggled | {"pipe"},
    )  # fmt: skip
