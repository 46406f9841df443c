"""What the readers share: errors that name the file, JSON, and the check of a size."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sceneshape.core.errors import InputError

OTHER_ENCODING = "text in another encoding: save it as UTF-8"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn what goes wrong while a file is read into an `InputError` that names the file."""
    try:
        yield
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{path}: not valid JSON at {place}: {error.msg}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: {OTHER_ENCODING}") from error
    except RecursionError as error:
        raise InputError(
            f"{path}: its brackets are nested too deep; remove the extra ones"
        ) from error
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def read_limited(path: Path, megabytes: int) -> bytes:
    """A file's content, unless it is over the limit for its kind."""
    if (size := path.stat().st_size) > megabytes * 1e6:
        raise InputError(f"{size / 1e6:,.0f} MB is too large: the limit is {megabytes:,} MB")
    return path.read_bytes()


def parse_json(text: bytes) -> Any:
    """The value of a JSON text. A repeated key is refused, since one of the two would be lost."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise InputError(f'"{key}" appears {count} times in one object; merge them')
        return dict(pairs)

    return json.loads(text, object_pairs_hook=unique)


def folded(name: str) -> str:
    """A name as a file system that ignores case and Unicode form compares it."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFD", name).casefold()


def same_proportions(size: Sequence[float], other: Sequence[float]) -> bool:
    """Whether one (width, height) is the other resized, to within a pixel of the smaller."""
    (w, h), (width, height) = sorted((tuple(size), tuple(other)))
    return abs(w * height - h * width) <= max(width, height)


def require_proportions(what: str, size: Sequence[float], photo_size: Sequence[int]) -> None:
    """Refuse something that was made for a photo of another shape."""
    if not same_proportions(size, photo_size):
        sizes = "{:g} x {:g} pixels, which is not the shape of the {} x {} photo"
        turned = same_proportions(size[::-1], photo_size)
        advice = ": turn it to match the upright photo" if turned else ""
        raise InputError(f"{what} is for {sizes.format(*size, *photo_size)}{advice}")
