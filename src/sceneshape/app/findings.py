"""What was measured and what was assumed, in plain words."""

from dataclasses import dataclass

import numpy as np

from sceneshape.app.wording import tally, with_error
from sceneshape.core.evidence import Evidence
from sceneshape.core.sizes import HEIGHTS
from sceneshape.derived.reconstruction import Reconstruction

ASSUMED_TILT_DEG = 3.0  # a tilt that is less certain than this was not read from the photo
SLIGHT_DISTORTION = 0.01
FOCAL_SOURCES = {
    "given": ("given", "You gave it."),
    "exif": ("given", "It comes from the photo's EXIF data."),
    "estimated": ("measured", "It was measured from the perspective of the photo."),
    "assumed": (
        "assumed",
        "The photo does not tell it, so a likely lens is assumed.",
    ),
}


@dataclass(frozen=True)
class Finding:
    topic: str
    word: str  # "measured", "estimated", "assumed", "given", or empty
    text: str


def findings(scene: Reconstruction) -> list[Finding]:
    return [_scale(scene), _ground(scene), _lens(scene), _tilt(scene), _objects(scene)]


def _scale(scene: Reconstruction) -> Finding:
    camera = scene.camera
    doubt = f"All lengths may be off together by ± {camera.scale_sigma:.0%}."
    remedy = f"{doubt} One known length, in the editor, fixes that."
    if camera.scale_source == "given":
        text = "The metres come from the length or the camera height that you gave."
        return Finding("Scale", "given", f"{text} {doubt}" if camera.scale_sigma >= 0.005 else text)
    if source := {"gps": "the photos' GPS", "footprints": "the footprints"}.get(
        camera.scale_source
    ):
        return Finding("Scale", "estimated", f"The metres come from {source}. {remedy}")
    if camera.scale_source == "objects":
        known = HEIGHTS.keys() - {"tree"}  # trees differ too much to be rulers
        rulers = tally(o.class_name for o in scene.objects if o.accepted and o.class_name in known)
        text = f"The metres come from the usual sizes of {rulers or 'objects'}. {remedy}"
        return Finding("Scale", "estimated", text)
    return Finding("Scale", "assumed", f"Nothing of a known size fixes the metres. {remedy}")


def _ground(scene: Reconstruction) -> Finding:
    grounds = [s for s in scene.surfaces if s.kind == "ground" and not s.outline.is_empty]
    if not grounds:
        return Finding("Ground", "", "None is in view.")
    ground = max(grounds, key=lambda surface: surface.outline.area)
    gradient, sigma = ground.gradient_percent or 0.0, 100 * np.radians(ground.normal_sigma_deg)
    if ground.evidence == Evidence.ASSUMED:
        text = "Nothing shows its slope, so it is taken to be level."
    elif abs(gradient) <= max(sigma, 0.05):
        text = f"It is level, to within {max(sigma, 0.1):.1f}%."
    else:
        way = "rises" if gradient > 0 else "falls"
        text = f"It {way} by {with_error(abs(gradient), sigma, '%')} away from the camera."
    return Finding("Ground", ground.evidence.name.lower().replace("inferred", "estimated"), text)


def _lens(scene: Reconstruction) -> Finding:
    camera = scene.camera
    word, source = FOCAL_SOURCES[camera.focal_source]
    focal = with_error(camera.focal, camera.focal * camera.focal_sigma, " px", 0)
    text = f"The focal length is {focal}, a view {camera.fov_deg:.0f}° wide. {source}"
    if abs(camera.k1) > SLIGHT_DISTORTION:
        text += f" {'Barrel' if camera.k1 < 0 else 'Pincushion'} distortion is allowed for."
    return Finding("Lens", word, text)


def _tilt(scene: Reconstruction) -> Finding:
    camera = scene.camera
    pitch = with_error(abs(camera.pitch_deg), camera.up_sigma_deg, "°")
    way = "up" if camera.pitch_deg >= 0 else "down"
    text = f"The camera looks {way} by {pitch} and leans by {abs(camera.roll_deg):.1f}°."
    if camera.up_sigma_deg > ASSUMED_TILT_DEG:
        return Finding(
            "Camera", "assumed", f"{text} Two vertical lines, in the editor, would fix it."
        )
    return Finding("Camera", "measured" if camera.up_sigma_deg else "given", text)


def _objects(scene: Reconstruction) -> Finding:
    names: list[str] = [
        opening.kind for building in scene.buildings for opening in building.openings
    ]
    names += [thing.class_name for thing in scene.site.things]
    listed = set(names)
    names += [o.class_name for o in scene.objects if o.accepted and o.class_name not in listed]
    text = f"{tally(names)}." if names else "Nothing."
    if scene.site.things:
        text += " The shapes of what stands free are rough."
    return Finding("Found", "", text)
