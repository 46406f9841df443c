"""What a scene's user must be told: where the photo gave too little to measure."""

from collections.abc import Iterator

from sceneshape.core.evidence import Evidence
from sceneshape.core.photo import SWEEP_WARNING
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.model.view import unfit_reason

STREET_SHARE = 0.05  # of the photo: with less wall and ground, it shows no street
NO_STREET = "No street was found: the photo shows next to no wall or ground."
NO_BUILDING = "No building was found."


def caveats(scene: Reconstruction) -> Iterator[str]:
    camera = scene.camera
    if turns := scene.view.turns:
        lies = "is upside down" if turns == 2 else "lies on its side"
        yield f"The photo {lies}. It was measured upright, and its pixels count as it is stored."
    if (reason := unfit_reason(scene.view.kind)) and SWEEP_WARNING not in scene.photo.warnings:
        yield f"{reason.capitalize()}, not an ordinary outdoor view: no building in it is usable."
    street = [surface for surface in scene.surfaces if surface.kind in ("wall", "ground")]
    measured = [surface for surface in scene.surfaces if surface.evidence == Evidence.MEASURED]
    street += [surface for surface in measured if surface.kind == "other"]
    if sum(s.outline.area for s in street) < STREET_SHARE * camera.width * camera.height:
        yield NO_STREET
    elif not scene.buildings:
        yield NO_BUILDING
    if not scene.textures:
        yield "Nothing repeats in this photo, so the scene rests on lines and regions alone."
    if not measured:
        yield "No surface could be measured: all shapes and distances are assumed."
    if scene.photo.tagged_focal_px and camera.focal_source in ("estimated", "assumed"):
        yield (
            f"The EXIF focal length ({scene.photo.exif_focal_px:.0f} px) does not fit the photo, "
            "which may be cropped, and was not used."
        )
    if camera.focal_source == "assumed":
        yield (
            "The photo does not determine the focal length, so a likely one is assumed. "
            "Depths and the walls' angles depend on it: give --focal-px or --fov if you know it."
        )
    if camera.scale_source == "assumed":
        yield (
            f"Nothing of a known size {'can be relied on' if reason else 'was found'}, "
            "so the metres are assumed. "
            "Give --camera-height or --reference to fix them."
        )
