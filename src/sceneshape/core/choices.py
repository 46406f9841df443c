"""The options that take one of a few words. The command line lists them, so this stays light."""

from typing import Any, Literal, get_args

from sceneshape.core.errors import InputError

Cues = Literal["all", "lines", "textures", "elements"]
DepthKind = Literal["metric", "relative", "inverse"]
Projection = Literal["auto", "perspective", "equirectangular"]
RoofKind = Literal["flat", "shed", "gable", "hip", "mansard", "cone"]
Superpixels = Literal["slic", "ncuts"]


def check_choice(what: str, value: object, choices: Any) -> None:
    """Refuse a value that is not among those of a `Literal`."""
    if value not in get_args(choices):
        raise InputError(f"{what} must be one of {', '.join(get_args(choices))}, not {value!r}")
