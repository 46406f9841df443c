"""Features whose libraries are installed apart."""

from importlib.util import find_spec

from sceneshape.core.errors import SceneshapeError

MODULES = {
    "cluster": ("distributed",),
    "ifc": ("ifcopenshell",),
    "gis": ("pyarrow", "pyogrio", "pyproj"),
    "train": ("sklearn", "torch"),
    "views": ("pycolmap",),
}


def require_extra(extra: str, feature: str, *modules: str) -> None:
    """Name the pip command if a feature's `modules`, by default all of its extra's, are missing."""
    if missing := [module for module in modules or MODULES[extra] if find_spec(module) is None]:
        raise SceneshapeError(
            f"{feature} needs {missing[0]}: install it with `pip install 'sceneshape[{extra}]'`"
        )
