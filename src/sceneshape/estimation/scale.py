"""The scale that the user gives, applied to a whole scene alike."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sceneshape.core.camera import Camera, ScaleSource
from sceneshape.core.errors import InputError
from sceneshape.core.evidence import Evidence
from sceneshape.core.pose import Similarity
from sceneshape.derived.lengths import measure
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.hints import Length
from sceneshape.model.building import Building
from sceneshape.options import Options

DISAGREEMENT = 1.5  # known lengths that imply scales further apart than this cannot all be right
HEIGHT_SIGMA = 0.02

Rulers = dict[str, tuple[float, float]]  # by name: the logarithm of a factor, and its sigma


def with_given_scale(
    scene: Reconstruction, options: Options, rulers: Rulers | None = None
) -> Reconstruction:
    """The scene at the scale of the camera's height, known lengths or `rulers`, if any is given."""
    lengths = {f"length hint {i + 1}": length for i, length in enumerate(options.hints.lengths)}
    if options.reference:
        x0, y0, x1, y1, metres = options.reference
        lengths["the reference"] = Length(((x0, y0), (x1, y1)), metres)
    implied = dict(rulers or {})
    if options.camera_height and (ground := scene.site.ground):
        sigma = float(np.hypot(ground.distance_sigma, HEIGHT_SIGMA))
        height = scene.pose.position[2] - ground.height(scene.pose.position)
        implied["the camera's height"] = np.log(options.camera_height / height), sigma
    unscaled = scene.updated(camera=replace(scene.camera, scale_sigma=0.0))
    for name, length in lengths.items():
        try:
            found = measure(unscaled, *length.line)
        except InputError as error:
            raise InputError(f"{name} cannot be used: {error}") from None
        implied[name] = np.log(length.metres / found.metres), found.sigma / found.metres
    if not implied:
        return scene

    logs, sigmas = np.array(list(implied.values())).T
    names, low, high = list(implied), logs.argmin(), logs.argmax()
    if logs[high] - logs[low] > max(np.log(DISAGREEMENT), 3 * np.hypot(sigmas[low], sigmas[high])):
        raise InputError(
            f"{names[low]} and {names[high]} contradict each other: "
            f"their scales differ by a factor of {np.exp(logs[high] - logs[low]):.1f}"
        )
    weights = 1 / sigmas**2
    log, sigma = float(np.average(logs, weights=weights)), float(weights.sum() ** -0.5)
    if lengths or rulers:
        scene = replace(scene, warnings=(*scene.warnings, *_doubts(scene.camera, log, sigma)))
    return with_scale_sigma(scene.moved(Similarity(scale=float(np.exp(log)))), "given", sigma)


def _doubts(own: Camera, log: float, sigma: float) -> Iterator[str]:
    """What the photo's own scale says against one that known lengths give."""
    if own.scale_source == "assumed":
        return
    if sigma > own.scale_sigma:
        yield (
            f"The known length gives the scale to ± {sigma:.0%}, and the photo alone to"
            f" ± {own.scale_sigma:.0%}. A long one, with both ends on one wall, does better."
        )
    if abs(log) > max(np.log(DISAGREEMENT), 3 * np.hypot(sigma, own.scale_sigma)):
        yield f"The known length makes things {np.exp(log):.2g} times their usual size: check it."


def with_scale_sigma(scene: Reconstruction, source: ScaleSource, sigma: float) -> Reconstruction:
    """The scene with another error of its scale, which its buildings' heights share."""
    change = sigma**2 - scene.camera.scale_sigma**2

    def shared(building: Building) -> Building:
        if building.blocks[0].eaves_evidence == Evidence.GIVEN and not building.height_sigma_m:
            return building  # a typed height holds at any scale
        variance = building.height_sigma_m**2 + change * building.height_m**2
        return replace(building, height_sigma_m=float(np.sqrt(max(variance, 0))))

    camera = replace(scene.camera, scale_source=source, scale_sigma=sigma)
    return scene.updated(camera=camera, buildings=tuple(map(shared, scene.buildings)))
