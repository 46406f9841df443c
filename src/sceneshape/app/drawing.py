"""Pictures and shapes in the forms that a page takes: data addresses, SVG paths and CSS colours."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from typing import TypedDict

import numpy as np
import shapely
from numpy.typing import ArrayLike


class Drawn(TypedDict):
    d: str
    colour: str
    style: str  # classes of page.css


def drawn(d: str, colour: str, style: str = "") -> Drawn:
    return {"d": d, "colour": colour, "style": style}


def image_address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{b64encode(content).decode()}"


def css(colour: Sequence[int]) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


def path(lines: Iterable[ArrayLike], closed: bool = False, digits: int = 1) -> str:
    """One SVG path of several polylines, each (N, 2)."""
    texts = (
        " ".join(map(str, np.asarray(line, float).round(digits).ravel().tolist())) for line in lines
    )
    return "".join(f"M{text}{'Z' * closed}" for text in texts if text)


def outline_path(outline: shapely.Geometry, digits: int = 1) -> str:
    """The rings of polygons, to be filled by the even-odd rule."""
    rings = shapely.get_rings(shapely.get_parts(outline))
    return path((shapely.get_coordinates(ring)[:-1] for ring in rings), True, digits)
