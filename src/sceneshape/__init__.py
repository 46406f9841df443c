"""A measurable, editable 3D scene from one photo.

Names are imported at their first use, so that importing the package costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sceneshape.camera import Camera
    from sceneshape.detections import Detections
    from sceneshape.errors import InputError, SceneshapeError
    from sceneshape.hints import Hints
    from sceneshape.options import Options
    from sceneshape.panorama import panorama_views
    from sceneshape.pipeline import reconstruct
    from sceneshape.scene import Scene
    from sceneshape.shape.labelling import label_shape

__all__ = [
    "Camera",
    "Detections",
    "Hints",
    "InputError",
    "Options",
    "Scene",
    "SceneshapeError",
    "label_shape",
    "panorama_views",
    "reconstruct",
]

_HOMES = {
    "Camera": "camera",
    "Detections": "detections",
    "Hints": "hints",
    "InputError": "errors",
    "Options": "options",
    "Scene": "scene",
    "SceneshapeError": "errors",
    "label_shape": "shape.labelling",
    "panorama_views": "panorama",
    "reconstruct": "pipeline",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
