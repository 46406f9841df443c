"""Pictures and shapes in the forms that a page takes: data addresses, SVG paths and CSS colours."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from typing import TypedDict

import numpy as np
import shapely
from numpy.typing import ArrayLike

from sceneshape.core.outlines import rings_of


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


def path(lines: Iterable[ArrayLike], closed: bool = False) -> str:
    """One SVG path of several polylines, each (N, 2)."""
    rows = (np.asarray(line, float).ravel().tolist() for line in lines)
    number, end = "%.1f ", "Z" * closed
    return "".join(f"M{(number * len(row))[:-1] % tuple(row)}{end}" for row in rows if row)


def outline_path(outline: shapely.Geometry) -> str:
    """The rings of polygons, to be filled by the even-odd rule."""
    return path((ring[:-1] for ring in rings_of(outline)), closed=True)
