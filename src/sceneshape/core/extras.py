"""Features whose libraries are installed apart."""

from importlib.util import find_spec

from sceneshape.core.errors import SceneshapeError

MODULES = {
    "ifc": ("ifcopenshell",),
    "gis": ("pyarrow", "pyogrio", "pyproj"),
    "views": ("pycolmap",),
}


def require_extra(extra: str, feature: str) -> None:
    """Name the pip command if the extra that a feature needs is missing. Nothing is imported."""
    if missing := [module for module in MODULES[extra] if find_spec(module) is None]:
        raise SceneshapeError(
            f"{feature} needs {missing[0]}: install it with `pip install 'sceneshape[{extra}]'`"
        )
