"""Numbers and names as the report writes them."""

from collections import Counter
from collections.abc import Iterable

from sceneshape.core.evidence import Evidence
from sceneshape.derived.reconstruction import Part
from sceneshape.model.surface import Surface

PLURALS = {"person": "people", "balcony": "balconies", "example": "matches of the example"}
WORDS = {
    Evidence.MEASURED: "measured",
    Evidence.INFERRED: "estimated",
    Evidence.ASSUMED: "unknown",
    Evidence.GIVEN: "set",
    Evidence.NONE: "unknown",
}


def plural(noun: str) -> str:
    return PLURALS.get(noun, noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s"))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun if count == 1 else plural(noun)}"


def listed(words: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *others, last = list(words) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def tally(nouns: Iterable[str]) -> str:
    """As in "12 windows and 1 door"."""
    return listed(counted(count, noun) for noun, count in Counter(nouns).most_common())


def with_error(value: float, sigma: float, unit: str, digits: int = 1) -> str:
    """As in "3.2 ± 0.4 m". An error that rounds to nothing is left out."""
    error = f" ± {sigma:.{digits}f}" if round(sigma, digits) > 0 else ""
    return f"{value:z.{digits}f}{error}{unit}"


def name_of(part: Part) -> str:
    """A surface has the name of its node in the exported model."""
    if not isinstance(part, Surface):
        return part.class_name
    kind = "vegetation" if part.porous else part.kind
    return "the ground" if kind == "ground" else f"{'shape' if kind == 'other' else kind} {part.id}"
