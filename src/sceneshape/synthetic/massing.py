"""The massing of a town's house: its roof, and its bays, wings, turrets and garages."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from sceneshape.core.arrays import Array, unit
from sceneshape.synthetic.buildings import PARAPET, Block, Building, Roof, ridge
from sceneshape.synthetic.design import Design, snap
from sceneshape.synthetic.districts import District, curtain_wall, draw_design, next_door
from sceneshape.synthetic.paint import Colour, pick, tint
from sceneshape.synthetic.plan import Plot, arc
from sceneshape.synthetic.roofs import COVERINGS
from sceneshape.synthetic.stage import Terrain

MOST_RISE = 7.0  # metres from the eaves to the ridge


@dataclass(frozen=True)
class Model:
    """What a house shares with a neighbour that is like it."""

    design: Design
    storeys: int
    roof: str
    pitch: float  # the tangent
    covering: str
    colour: Colour
    overhang: float
    dormer_step: float
    plinth: float  # metres from the ground to the ground floor
    parapet: float
    annex: str

    @classmethod
    def draw(cls, rng: Generator, district: District, storeys: int) -> Model:
        design, roof = draw_design(rng, district), pick(rng, district.roofs)
        coverings = ("tiles",) * 4 + ("slates", "slates", "sheets")
        covering = pick(rng, coverings[4:] if roof in ("mansard", "shed") else coverings)
        homely, low = district.style == "homely", district.style == "modern" or rng.random() < 0.3
        dormers = roof == "mansard" or rng.random() < 0.4
        return cls(
            design, storeys, roof, np.tan(np.radians(rng.uniform(*(14, 30) if low else (33, 54)))),
            covering, tint(rng, COVERINGS[covering]), rng.uniform(0.15, 0.8 if homely else 0.5),
            dormers * design.bay * pick(rng, (1, 1, 2)), pick(rng, (0, 0, 0.3, 0.6, 1.0)),
            rng.uniform(PARAPET, 1.1) if roof == "flat" or rng.random() < 0.2 else PARAPET,
            pick(rng, district.annexes),
        )  # fmt: skip

    def next_door(self, rng: Generator) -> Model:
        return replace(
            self,
            design=next_door(rng, self.design),
            storeys=self.storeys + (self.storeys > 2) * pick(rng, (-1, 0, 0, 0, 0, 1)),
            colour=tint(rng, [self.colour], 0.07),
            dormer_step=self.dormer_step * (rng.random() < 0.8 or self.roof == "mansard"),
            parapet=max(self.parapet + pick(rng, (0, 0, -0.25, 0.25)), PARAPET),
        )


def build(rng: Generator, terrain: Terrain, plot: Plot, model: Model) -> Building:
    ground = terrain.lift(plot.outline)[:, 2]
    floor = float((ground if plot.free else ground[: plot.front]).max()) + model.plinth
    if plot.front > 2:
        round_all_over = plot.front == len(plot.outline)
        model = replace(
            model, roof=pick(rng, ("cone", "cone", "flat")) if round_all_over else "flat"
        )
    main = _block(plot, model, floor, pick(rng, (0, 1, 1, 2)) * (plot.front == 2))
    annexes = _annexes(rng, plot, model) if plot.front == 2 else []
    blocks = [_block(part, own, floor, 0) for part, own in annexes]
    return Building((main, *blocks), float(ground.mean()))


def _block(plot: Plot, model: Model, floor: float, chimneys: int) -> Block:
    outline, kind, pitch = plot.outline, model.roof, model.pitch
    width, depth = np.linalg.norm(outline[[1, -1]] - outline[0], axis=1).tolist()
    top, rise = outline, 0.0
    if kind == "cone":
        top = np.tile((outline.min(axis=0) + outline.max(axis=0)) / 2, (len(outline), 1))
        rise = float(np.linalg.norm(outline[0] - top[0])) * (pitch + 0.5 * (plot.front > 2))
    elif kind == "shed":
        top, rise = outline[[3, 2, 2, 3]], min(pitch / 2.5 * depth, 3.5)
    elif kind != "flat":
        short = min(width, depth)
        u, v, rise = {
            "gable": (0, 0.5, pitch * depth / 2),
            "fronted": (0.5, 0, pitch * width / 2),
            "hip": (short / width / 2, short / depth / 2, pitch * short / 2),
            "mansard": (1.2 / width * plot.free, 1.2 / depth, model.design.storey),
        }[kind]
        top, rise = ridge(outline, u, v), min(rise, MOST_RISE)
    overhang = model.overhang * (kind not in ("flat", "mansard"))
    if kind == "fronted" and not plot.free:
        overhang = 0.02
    roof = Roof(
        "gable" if kind == "fronted" else kind, top, rise, model.covering, model.colour, overhang,
        0.7 * model.overhang * (plot.free or kind == "fronted"),
        model.dormer_step * (kind != "cone"), chimneys * (kind not in ("cone", "shed")),
    )  # fmt: skip
    eaves = floor + model.design.floor(model.storeys) + model.parapet
    return Block(plot, model.design, model.storeys, floor, eaves, roof)


def _annexes(rng: Generator, plot: Plot, model: Model) -> list[tuple[Plot, Model]]:
    """The further blocks of a house. Each reaches into the main block."""
    a, b, _, d = plot.outline
    width, depth = float(np.linalg.norm(b - a)), float(np.linalg.norm(d - a))
    along, back = unit(b - a), unit(d - a)
    design, kind, room = model.design, model.annex, max(plot.garden - 1, 0.9)
    small = replace(model, dormer_step=0, design=replace(design, balcony="", blank=0))

    def part(x: float, wide: float, out: float, into: float, splay: float = 0) -> Plot:
        corners = [(x + splay, -out), (x + wide - splay, -out), (x + wide, into), (x, into)]
        return Plot(a + np.array(corners) @ [along, back], free=True)

    if kind == "bay" and width > 4.4:
        wide = min(design.bay + 1, width / 2)
        narrow = replace(small.design, window=(snap(0.6), design.window[1]), bay=1, door=0)
        narrow = replace(narrow, features=design.features & {"bands", "lintels", "grime", "socle"})
        storeys = pick(rng, (model.storeys, max(model.storeys - 1, 1)))
        bay = replace(small, design=narrow, storeys=storeys, roof="flat", parapet=0.1)
        places = (0.12, 0.88) if width > 15 else (pick(rng, (0.1, 0.9)),)
        return [(part(x * (width - wide), wide, 0.9, 0.05, 0.6), bay) for x in places]
    if kind == "loggia":
        glazed = replace(curtain_wall(rng, design), door=0, features=frozenset({"ribbons"}))
        glazed = replace(
            glazed, window=(1.0, snap(design.storey - 1.3)), sill=1.0, bay=1.3, gloss=0.3
        )
        loggia = replace(small, design=glazed, roof="flat", parapet=0.1)
        return [
            (part(x, 3.4, 1.1, 0.05), loggia) for x in np.arange(2, width - 5, rng.uniform(9, 16))
        ]
    if kind in ("wing", "wings"):
        wide = min(width * rng.uniform(0.3, 0.5) / (1 + (kind == "wings") * 0.8), depth)
        out = min(rng.uniform(1, 7), room)
        roof = {"gable": "fronted", "shed": "flat"}.get(model.roof, model.roof)
        storeys = max(model.storeys - pick(rng, (0, 0, 1)), 1)
        wing = replace(small, roof=roof, storeys=storeys, parapet=model.parapet - 0.05)
        places = (0.01, 0.99) if kind == "wings" else (pick(rng, (0.02, 0.5, 0.98)),)
        return [(part(x * (width - wide), wide, out, depth / 2), wing) for x in places]
    if kind == "turret":
        radius = min(design.storey * rng.uniform(0.55, 0.8), width / 4)
        centre: Array = a + along * pick(rng, (radius, width - radius)) + back * (radius - 0.9)
        behind = float(np.degrees(np.arctan2(back[1], back[0])))
        outline = arc(centre, radius, behind, behind + 360, 22.5)
        turret = replace(small, roof="cone", storeys=model.storeys + 1, pitch=model.pitch + 0.6)
        turret = replace(turret, design=replace(small.design, door=0), overhang=0.25)
        return [(Plot(outline, len(outline)), turret)]
    if kind == "garage" and plot.free:
        doors = replace(small.design, features=frozenset({"garage"}), bay=3.6, blank=0.7, door=0)
        garage = replace(small, design=doors, storeys=1, roof=pick(rng, ("flat", "shed", "hip")))
        x = pick(rng, (-3.5, width - 0.1))
        return [(part(x, 3.6, rng.uniform(-2, min(room, 1.5)), 0.8 * depth), garage)]
    return []
