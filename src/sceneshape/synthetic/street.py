"""Render a street, with its exact truth."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, TypeVar, get_args

import numpy as np

from sceneshape.core.camera import Camera
from sceneshape.core.sizes import CAMERA_HEIGHT
from sceneshape.synthetic.buildings import Building
from sceneshape.synthetic.houses import draw_building, draw_garden_wall, plain_house
from sceneshape.synthetic.paint import pick
from sceneshape.synthetic.plan import Layout, TownLayout, draw_plan
from sceneshape.synthetic.raster import Canvas
from sceneshape.synthetic.roads import Street
from sceneshape.synthetic.stage import Stage, Terrain
from sceneshape.synthetic.town import draw_town
from sceneshape.synthetic.truth import RenderedStreet
from sceneshape.synthetic.views import render_town
from sceneshape.synthetic.weather import WEATHERS, Shadows, Weather, develop

T = TypeVar("T")
LAYOUTS: tuple[Layout, ...] = get_args(Layout)
# Of each kind of view: the ranges of the camera's height in metres and of its pitch in degrees.
VIEWS = {
    "walker": ((CAMERA_HEIGHT.metres - 0.2, CAMERA_HEIGHT.metres + 0.2), (1, 15)),
    "dash": ((1.2, 2.2), (-3, 3)),
    "upward": ((1.4, 1.8), (16, 32)),
    "balcony": ((4, 18), (-18, 0)),
    "car roof": ((1.9, 2.7), (-4, 6)),
    "hill": ((1.5, 4), (-12, 2)),
}
AERIAL = 30.0  # metres of height from which the town is seen all round the camera


def _given(value: T | None, drawn: T) -> T:
    return drawn if value is None else value


def render_street(
    seed: int,
    size: tuple[int, int] | None = (640, 480),
    *,
    varied: bool = False,
    bare: bool = False,
    district: str | None = None,
    layout: TownLayout | None = None,
    focal: float | None = None,
    pitch_deg: float | None = None,
    roll_deg: float | None = None,
    yaw_deg: float | None = None,
    camera_height: float | None = None,
    centre_offset: tuple[float, float] | None = None,
    k1: float | None = None,
    gradient_percent: float | None = None,
    crest_percent: float | None = None,
    storeys: int | None = None,
    cars: float | None = None,
    trees: float | None = None,
    people: float | None = None,
    weather: Literal["sunny", "overcast", "hazy", "dusk"] | None = None,
    sun_deg: float | None = None,
) -> RenderedStreet:
    """A street that depends on the arguments alone. Whatever is None is drawn from the seed.

    `size` is the width and height; None draws a frame of about 640x480 pixels' area, from portrait
    to 3:1. `focal` and `centre_offset`, the principal point's from the middle, are in pixels.
    `yaw_deg` turns the plan anticlockwise about the camera. The ground rises by `gradient_percent`
    straight ahead, and loses `crest_percent` of that between 8 and 40 m. `storeys` is that of the
    typical house. `cars`, `trees` and `people` are the shares of their places that are taken.
    `sun_deg` is the sun's bearing, clockwise from straight ahead.

    `varied` gives a view of a town (see `draw_town`) in place of a row of plain houses: with all
    its districts, roofs and clutter, from nearer and farther, from hills and from a car. `bare`
    leaves out all that stands before the walls and changes nothing else.
    """
    rng, planning, building, paving, filling, sky, varying = np.random.default_rng(seed).spawn(7)
    frames = ((640, 480), (640, 480), (672, 448), (736, 416), (480, 640), (960, 320))
    width, height = _given(size, pick(rng, frames))
    usual = pick(rng, (*LAYOUTS, "corridor", "corridor", "corner", "oblique"))
    view = pick(rng, ("walker",) * 5 + ("dash", "dash", "upward", "balcony"))
    if varied:
        view = pick(varying, (*[view] * 9, "car roof", "car roof", "hill"))
    heights, pitches = VIEWS[view]
    side = max(width, height)
    lens = float(np.clip(rng.lognormal(-0.12, 0.3), 0.5, 2.2))
    lens *= 0.65 if view == "car roof" else 1
    focal = _given(focal, lens * side / max(side / min(width, height) / 1.5, 1) ** 0.5)
    camera_height = _given(camera_height, rng.uniform(*heights))
    gradient = _given(gradient_percent, rng.uniform(-12, 12) * (rng.random() < 0.3))
    crest = rng.uniform(-8, 10) * (rng.random() < 0.12) * (gradient_percent is None)
    terrain = Terrain(camera_height, gradient, _given(crest_percent, crest))
    if view == "hill" and gradient_percent is None:  # a slope down to a plain
        gradient, foot = -varying.uniform(8, 26), varying.uniform(50, 200)
        terrain = Terrain(
            camera_height, gradient, _given(crest_percent, gradient), (foot, foot + 60)
        )
    narrowing = min(height / focal / 0.8, 1)
    pitch = _given(pitch_deg, rng.uniform(*pitches) * narrowing + 0.3 * gradient)
    camera = Camera.from_angles(width, height, focal, pitch, _given(roll_deg, rng.normal(0, 1.5)))
    dx, dy = rng.normal(0, 0.06, 2) * (width, height) * (rng.random() < 0.15)
    dx, dy = _given(centre_offset, (float(dx), float(dy)))
    barrel = -rng.uniform(0.01, 0.07) * min(focal / side, 1) * (rng.random() < 0.2)
    camera = replace(camera, centre=(width / 2 + dx, height / 2 + dy), k1=_given(k1, barrel))

    reach = max(focal / side / 0.85, 0.8) ** 0.8
    if varied:
        from_above, downhill = camera_height > AERIAL, view == "hill"
        if from_above or downhill:
            layout = layout or ("crossing" if from_above else "corridor")
        if downhill:
            district = district or pick(varying, ("old town", "terrace", "village", "suburb"))
        town = draw_town(
            seed, district=district, layout=layout, terrain=terrain, storeys=storeys,
            reach=reach * np.clip(varying.lognormal(-0.2, 0.42), 0.3, 2), yaw_deg=yaw_deg,
            outskirts=30 if from_above or downhill else None,
            outskirts_deg=120 if from_above else 50,
        )  # fmt: skip
        town = replace(
            town, weather=weather or town.weather, sun_deg=_given(sun_deg, town.sun_deg),
            cars=_given(cars, town.cars), trees=_given(trees, town.trees),
            people=_given(people, town.people),
        )  # fmt: skip
        bonnet = view in ("dash", "car roof") and camera_height < 3 and varying.random() < 0.5
        return render_town(town, camera, camera_height=camera_height, bare=bare, bonnet=bonnet)

    layout = layout or usual
    kind = _given(weather, pick(rng, WEATHERS))
    light = Weather.draw(sky, kind, _given(sun_deg, rng.normal(180, 65)))
    stage = Stage(Canvas(camera), terrain, light, Shadows(light.sun))
    stage.canvas.colours = light.sky(sky, stage.canvas)
    plots = draw_plan(planning, layout, reach, yaw_deg)
    street = Street(stage, paving, plots)
    street.draw_ground(paving)
    typical = _given(storeys, pick(rng, (2, 2, 3, 3, 3, 4, 4, 5, 6)) + 2 * (pitch > 18))
    nearest_first = sorted(plots, key=lambda plot: float(np.hypot(*plot.outline.T).min()))
    houses: list[Building] = []
    for plot, own in zip(nearest_first, building.spawn(len(plots)), strict=True):
        height = max(typical + pick(own, (-1, 0, 0, 0, 1)), min(typical, 2))
        house = plain_house(own, terrain, plot, height)
        draw_building(stage, own, house, len(houses))
        houses.append(house.moved(np.asarray, terrain.eye))
        if plot.garden and not bare:
            draw_garden_wall(stage, own, house.blocks[0])
    behind = stage.canvas.reduce(stage.canvas.faces).copy()
    shares = rng.uniform((0.15, 0.2, 0.03), (0.9, 0.9, 0.25)) * (rng.random(3) < (0.85, 0.55, 0.8))
    if not bare:
        cars, trees, people = map(_given, (cars, trees, people), shares.tolist())
        street.populate(filling, cars, trees, people)
    pixels = develop(sky, stage.canvas, light, stage.shadows)
    return RenderedStreet(pixels, layout, stage, behind, tuple(houses))


def demo_street(size: tuple[int, int] = (1024, 768)) -> RenderedStreet:
    """A sunny street corner with cars, trees and people."""
    return render_street(
        9, size, layout="corner", focal=0.9 * size[0], pitch_deg=10, roll_deg=0, camera_height=2.2,
        centre_offset=(0, 0), k1=0, gradient_percent=0, storeys=3, cars=0.55, trees=0.45,
        people=0.4, weather="sunny", sun_deg=125,
    )  # fmt: skip
