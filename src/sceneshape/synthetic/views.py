"""Render a town from any place in it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely
from numpy.random import Generator

from sceneshape.core.camera import Camera
from sceneshape.core.sizes import CAMERA_HEIGHT, HEIGHTS
from sceneshape.perception.percept import Region
from sceneshape.synthetic.bonnet import draw_bonnet
from sceneshape.synthetic.clutter import draw_clutter
from sceneshape.synthetic.fences import draw_fence
from sceneshape.synthetic.figures import LEAVES, SPREADS, draw_tree, draw_woods
from sceneshape.synthetic.houses import draw_building
from sceneshape.synthetic.paint import Sheet, noise, pick, shaded, tint
from sceneshape.synthetic.plan import heading
from sceneshape.synthetic.raster import Canvas
from sceneshape.synthetic.roads import CLEARANCE, LAWNS, PAVINGS, Street
from sceneshape.synthetic.stage import UP, Stage, at_height
from sceneshape.synthetic.town import Town
from sceneshape.synthetic.truth import RenderedStreet
from sceneshape.synthetic.weather import Shadows, Weather, develop

SHADOW_REACH = 35.0  # metres within which a building out of view is drawn for its shadow
HILLS_DISTANCE = 800.0


def render_town(
    town: Town,
    camera: Camera,
    position: tuple[float, float] = (0, 0),
    heading_deg: float = 0,
    camera_height: float = CAMERA_HEIGHT.metres,
    *,
    bare: bool = False,
    bonnet: bool = False,
) -> RenderedStreet:
    """The view from a place in the world, `heading_deg` clockwise from its Y axis.

    `bare` leaves out all that stands before the walls and changes nothing else. `bonnet` shows the
    car that carries the camera.
    """
    streams = np.random.default_rng([town.seed, 2]).spawn(8)
    lighting, sky, paving, building, far, fencing, filling, driving = streams
    terrain = replace(
        town.terrain, camera_height=camera_height, position=position, heading_deg=heading_deg
    )
    light = Weather.draw(lighting, town.weather, town.sun_deg - heading_deg)
    stage = Stage(Canvas(camera), terrain, light, Shadows(light.sun))
    stage.canvas.colours = light.sky(sky, stage.canvas)
    street = Street(stage, paving, town.plots)
    street.road = paving.uniform(5.5, 14)
    _lay_patches(street, paving)
    street.draw_ground(paving)
    _draw_buildings(stage, building, town)
    leaf = tint(far, LEAVES)
    _draw_hills(stage, far)
    behind = stage.canvas.reduce(stage.canvas.faces).copy()
    if not bare:
        draw_woods(stage, far, terrain.to_level(town.woods), leaf)
        for fence, own in zip(town.fences, fencing.spawn(len(town.fences)), strict=True):
            draw_fence(stage, own, fence)
        _populate(street, filling, town)
        if bonnet:
            draw_bonnet(stage, driving)
    pixels = develop(lighting, stage.canvas, light, stage.shadows)
    return RenderedStreet(pixels, town.layout, stage, behind, town.buildings)


def _draw_buildings(stage: Stage, rng: Generator, town: Town) -> None:
    terrain, streams = stage.terrain, rng.spawn(len(town.buildings))
    outlines = [terrain.to_level(each.blocks[0].plot.outline) for each in town.buildings]
    distances = [np.hypot(*outline.T).min() for outline in outlines]
    for id in np.argsort(distances).tolist():
        building = town.buildings[id].moved(terrain.to_level, -terrain.eye)
        corners = [
            at_height(block.plot.outline, height)
            for block in building.blocks
            for height in (building.base - 2, block.eaves + block.roof.rise + 2)
        ]
        if distances[id] < SHADOW_REACH or stage.canvas.in_view(np.vstack(corners)):
            draw_building(stage, streams[id], building, id)


def _lay_patches(street: Street, rng: Generator) -> None:
    """Lawns or yards round the houses, and zebra crossings."""
    yards = street.blocks.buffer(-0.05)  # without slivers, which GEOS cannot clip
    street.patches.append((yards, tint(rng, LAWNS * 2 + PAVINGS)))
    for place, direction in street.along(street.pavement + 0.6, 45):
        if rng.random() < 0.2:
            out = direction[::-1] * (-1, 1)
            middles = place + np.outer(np.arange(0, min(street.road, 8) - 1), out)
            bars = shapely.multilinestrings(middles[:, None] + np.outer((-1.6, 1.6), direction))
            street.patches.append((bars.buffer(0.25, cap_style="flat"), (205, 205, 198)))


def _draw_hills(stage: Stage, rng: Generator) -> None:
    """A ring of wooded hills, which also hides the edge of ground that falls away."""
    height, falling = rng.lognormal(3.8, 0.6), stage.terrain.gradient_percent < -7
    if rng.random() > 0.25 and not falling:
        return
    sides, columns = 12, 120
    sheet = Sheet(sides * columns, 60, 1, tint(rng, [(74, 96, 72), (104, 112, 92)]))
    shape = sheet.image.shape[:2]
    crest = 0.4 + 0.16 * noise(rng, (1, shape[1]), (1, 14), 6)
    solid = np.linspace(0, 1, shape[0])[:, None] > crest.clip(0.02, 0.9)
    woods = shaded(sheet.image, 1 + 0.14 * noise(rng, shape, (12, 200), 3))
    image = np.dstack([woods, solid * np.uint8(255)])
    ring = HILLS_DISTANCE * heading(np.linspace(360, 0, sides + 1)).T
    feet = stage.terrain.lift(stage.terrain.to_level(ring))
    owner = stage.add_flat(
        Region.VEGETATION, np.array([0, HILLS_DISTANCE, 0]), np.array([0, -1, 0])
    )
    for side, part in enumerate(np.split(image, sides, axis=1)):
        stage.panel(feet[side], feet[side + 1] - feet[side], height * UP, owner, part.copy)


def _populate(street: Street, rng: Generator, town: Town) -> None:
    stage, winter = street.stage, rng.random() < 0.3
    kinds = (
        ("bare", "bare", "bare", "conifer") if winter else (*list(SPREADS)[:-1], "round", "wide")
    )
    species, tallness = pick(rng, kinds[:3] if winter else kinds), rng.lognormal(0.2, 0.3)
    places = stage.terrain.to_level(town.garden_trees)
    for place, own in zip(places, rng.spawn(len(places)), strict=True):
        height = max(HEIGHTS["tree"].metres * own.lognormal(0, 0.4), 3)
        crown = stage.terrain.lift(place) + np.array([[-3, 0, 0], [3, 0, height]])
        if town.trees and place[1] > CLEARANCE["tree"] and stage.canvas.in_view(crown):
            draw_tree(stage, own, place, height, tint(own, LEAVES), pick(own, kinds))
    draw_clutter(street, rng, town.lorries, town.furniture)
    street.populate(rng, town.cars, town.trees, town.people, species, max(tallness, 0.7))
