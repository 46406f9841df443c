"""A measurable, editable 3D scene from one photo.

Names are imported at their first use, so that importing the package costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sceneshape.batch.survey import Survey, run_survey
    from sceneshape.core.camera import Camera
    from sceneshape.core.detections import Detections
    from sceneshape.core.errors import InputError, SceneshapeError
    from sceneshape.core.panorama import panorama_views
    from sceneshape.evaluation.scoring import evaluate
    from sceneshape.hints import Hints
    from sceneshape.options import Options
    from sceneshape.pipeline import reconstruct
    from sceneshape.scene import Scene
    from sceneshape.shape.curvature import Shape
    from sceneshape.shape.labelling import label_shape
    from sceneshape.together.result import JointScene, reconstruct_together

__all__ = [
    "Camera",
    "Detections",
    "Hints",
    "InputError",
    "JointScene",
    "Options",
    "Scene",
    "SceneshapeError",
    "Shape",
    "Survey",
    "evaluate",
    "label_shape",
    "panorama_views",
    "reconstruct",
    "reconstruct_together",
    "run_survey",
]

_HOMES = {
    "Camera": "core.camera",
    "Detections": "core.detections",
    "Hints": "hints",
    "InputError": "core.errors",
    "JointScene": "together.result",
    "Options": "options",
    "Scene": "scene",
    "SceneshapeError": "core.errors",
    "Survey": "batch.survey",
    "evaluate": "evaluation.scoring",
    "Shape": "shape.curvature",
    "label_shape": "shape.labelling",
    "panorama_views": "core.panorama",
    "reconstruct": "pipeline",
    "reconstruct_together": "together.result",
    "run_survey": "batch.survey",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
