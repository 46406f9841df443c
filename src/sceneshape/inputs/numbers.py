"""Numbers and angles as people and spreadsheets write them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence

from sceneshape.core.errors import InputError

NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"
THOUSANDS = re.compile(r"(?<=\d)(?:[ '](?=\d{3}\b)|,(?=\d{3}\.)|\.(?=\d{3},))")
WITH_UNIT = re.compile(rf"([+-]?{NUMBER}) *([a-z]*)")
MARKS = re.compile("deg(?:rees?)?|[°\u030a:'\"\u2032\u2018\u2019\u201c\u201d]")
ANGLE = re.compile(rf"([a-z]*) *([+-]?) *((?:\d+ +){{0,2}}{NUMBER}) *([a-z]*)")


def read_number(name: str, cell: str, units: Mapping[str, float]) -> float:
    """A lone comma or point is a decimal mark, so "1,200" is 1.2: callers check the range."""
    match = WITH_UNIT.fullmatch(THOUSANDS.sub("", _plain(cell)).replace(",", "."))
    if not match or (match[2] and match[2] not in units):
        raise InputError(f"{name} must be a plain number, not {cell!r}")
    return float(match[1]) * units.get(match[2], 1)


def read_angle(name: str, cell: str, sides: Sequence[str] = (), side: str = "") -> float:
    """Degrees, with or without minutes and seconds.

    `sides` name the positive and the negative hemisphere, which the cell or `side` may give.
    """
    text = MARKS.sub(" ", _plain(cell.replace("\N{MASCULINE ORDINAL INDICATOR}", "°")))
    xmp = re.fullmatch(r"\d+,\d+(\.\d+|,[\d.]+)[nsew]", text)  # as 48,51.396N
    match = ANGLE.fullmatch(text.replace(",", " " if xmp else ".").strip())
    parts = [float(part) for part in match[3].split()] if match else []
    if not match or max(parts[1:], default=0) > 60:
        raise InputError(f"{name} must be in degrees, or degrees and minutes, not {cell!r}")
    signs = {
        key: sign for word, sign in zip(sides, (1, -1), strict=False) for key in (word, word[0])
    }
    words = [word for word in (match[1], match[4], side) if word]
    if unknown := [word for word in words if word not in signs]:
        wanted = " or ".join(word[0].upper() for word in sides) or "no letter"
        raise InputError(f"{name} takes {wanted}, not {unknown[0].upper()} as in {cell!r}")
    said = {signs[word] for word in words} | ({-1} if match[2] == "-" else set())
    if len(said) > 1:
        raise InputError(f"the {name} {cell!r} is given as both {sides[0]} and {sides[1]}")
    return min(said, default=1) * sum(part / 60.0**place for place, part in enumerate(parts))


def _plain(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell).lower().removeprefix("'")
    return text.replace("\N{MINUS SIGN}", "-")
