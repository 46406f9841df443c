"""``scene.fspy``: the camera and the photo, as the fSpy add-on for Blender reads them."""

import json
from dataclasses import replace

import numpy as np

from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports import Files
from sceneshape.exports.images import jpeg
from sceneshape.exports.view import seen_through
from sceneshape.inputs.cameras import FSPY_HEADER, FSPY_VERSION


def fspy_files(scene: Reconstruction) -> Files:
    camera = scene.camera
    width, height, (cx, cy) = camera.width, camera.height, camera.centre
    long_side = max(width, height)
    state = {
        "cameraParameters": {
            "imageWidth": width,
            "imageHeight": height,
            # The add-on takes this over the long side, also in a portrait photo.
            "horizontalFieldOfView": 2 * np.arctan(long_side / 2 / camera.focal),
            "principalPoint": {
                "x": float((2 * cx - width) / long_side),
                "y": float((height - 2 * cy) / long_side),
            },
            "cameraTransform": {"rows": scene.pose.opengl_matrix.tolist()},
        },
        "calibrationSettingsBase": {"referenceDistanceUnit": "Meters"},
    }
    text = json.dumps(state, allow_nan=False).encode()
    image = jpeg(seen_through(scene, replace(camera, k1=0.0)) if camera.k1 else scene.photo.pixels)
    header = FSPY_HEADER.pack(b"fspy", FSPY_VERSION, len(text), len(image))
    return {"scene.fspy": header + text + image}
