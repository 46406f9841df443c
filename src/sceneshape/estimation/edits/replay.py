"""A fitted scene with the user's edits, without fitting it again."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sceneshape.core.errors import InputError
from sceneshape.core.pose import Similarity
from sceneshape.derived.reconstruction import Reconstruction, once
from sceneshape.derived.world import to_world_frame
from sceneshape.edits import Scale
from sceneshape.estimation.edits.buildings import edit_buildings
from sceneshape.estimation.edits.refurnishing import refurnished
from sceneshape.estimation.edits.sight import Sight
from sceneshape.estimation.scale import Rulers, with_given_scale
from sceneshape.hints import Hints
from sceneshape.options import Options

MOST_ROUNDS = 4


def with_edited_buildings(
    sketch: Reconstruction,
    unedited: Reconstruction,
    furnish: Callable[[Reconstruction], Reconstruction],
    options: Options,
) -> tuple[Reconstruction, dict[int, int]]:
    """The scene at its given scale, and what `edit_details` needs to know of its storeys.

    `furnish` adds to a sketch what lies on and before its buildings, and made `unedited`.
    Typed metres depend on the scale, and a known length may lie on an edited wall: so it repeats.
    """
    sketch, metre = replace(sketch, hints=options.hints), 1.0
    taken = [surface.id for surface in unedited.site.free_surfaces]
    edits = options.hints.edits
    untyped = tuple(e for e in edits if isinstance(e, Scale) or not getattr(e, "metres", None))
    if typed := untyped != edits:
        rulers: Rulers = {}
        with suppress(InputError):
            rulers = edit_buildings(replace(sketch, hints=Hints(edits=untyped)), 1, taken)[2]
        with suppress(InputError):  # a known length may lie on what only an edit adds
            metre = _metre(sketch, with_given_scale(unedited, options, rulers))
    for _ in range(MOST_ROUNDS):
        buildings, storeys, rulers = edit_buildings(sketch, metre, taken)
        scene = replace(unedited, hints=options.hints)
        if buildings != sketch.buildings:
            scene = refurnished(sketch, buildings, unedited, furnish)
        scene = with_given_scale(scene, options, rulers)
        if not typed:
            break
        before, metre = metre, _metre(sketch, scene)
        if np.isclose(before, metre, rtol=1e-7):
            break
    return scene, storeys


def to_kept_frame(scene: Reconstruction, unedited: Reconstruction) -> Similarity:
    """The move into the world frame that the scene has without its edits."""
    frame = _frame(unedited)
    if scene.origin:
        own = to_world_frame(scene)
        return replace(frame, shift=Similarity(frame.turn - own.turn).points(own.shift))
    return replace(frame, shift=frame.shift / _metre(unedited, scene))


_frame = once(to_world_frame)


def _metre(scene: Reconstruction, scaled: Reconstruction) -> float:
    """The length in a scene of what is a metre in a scaled copy."""
    return Sight(scene).eye_height / Sight(scaled).eye_height
