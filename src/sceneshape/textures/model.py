"""A trained labeler and its file: NumPy arrays, with a record of the training as JSON."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.errors import InputError
from sceneshape.perception.backbone import BACKBONE
from sceneshape.textures.trees import Trees

# Also of the descriptors: a change to their columns needs a new one. Format 1 has no `ranking`.
FORMAT = 2
SHIPPED = Path(__file__).parents[1] / "weights" / "labeler.npz"


@dataclass(frozen=True, eq=False)
class Tuning:
    """How one class's boxes and scores are corrected."""

    snapping: Array  # (4, S) weights of `snapping.suggestions`
    scoring: Array  # weights of the first columns of `rescoring.evidence`, which give log odds
    ranking: Trees | None = None  # adds to those, from `rescoring.traits`


@dataclass(frozen=True, eq=False)
class Model:
    classes: tuple[str, ...]  # that the votes were learned for
    votes: Callable[[Array], Array]  # from descriptors (N, F); a file holds `Trees`
    tunings: dict[str, Tuning]  # of the classes that had enough examples

    def file(self, **record: Any) -> bytes:
        """The model's file, with a record of how it was trained."""
        assert isinstance(self.votes, Trees), "only trees are stored"
        record |= {"kind": "labeler", "format": FORMAT, "backbone": BACKBONE}
        record |= {"classes": self.classes, "tuned": list(self.tunings)}
        arrays = _arrays(self.votes, "")
        for name in ("snapping", "scoring"):
            arrays[name] = [getattr(own, name) for own in self.tunings.values()]
        for number, own in enumerate(self.tunings.values()):
            arrays |= _arrays(own.ranking, f"ranking{number}_") if own.ranking else {}
        buffer = io.BytesIO()
        np.savez_compressed(buffer, record=json.dumps(record), **arrays)
        return buffer.getvalue()


def load_model(path: Path | None = None) -> Model:
    """A file from `sceneshape train labeler`, or else the shipped one. It is read once."""
    path = Path(path or SHIPPED)
    try:
        return _load(path, path.stat().st_mtime_ns)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not a model from `sceneshape train labeler`") from error


@lru_cache(maxsize=4)
def _load(path: Path, _modified: int) -> Model:
    arrays = np.load(io.BytesIO(path.read_bytes()), allow_pickle=False)
    record = json.loads(str(arrays["record"]))
    if record["format"] > FORMAT:
        raise InputError(f"{path}: made by a newer sceneshape (format {record['format']})")
    if record["backbone"] != BACKBONE:
        raise InputError(f"{path}: trained for another backbone; train it again")
    prefixes = [f"ranking{number}_" for number in range(len(record["tuned"]))]
    rankings = [_trees(arrays, p) if f"{p}roots" in arrays else None for p in prefixes]
    tunings = map(Tuning, arrays["snapping"], arrays["scoring"], rankings)
    named = dict(zip(record["tuned"], tunings, strict=True))
    return Model(tuple(record["classes"]), _trees(arrays, ""), named)


def _arrays(trees: Trees, prefix: str) -> dict[str, Any]:
    return {prefix + field.name: getattr(trees, field.name) for field in fields(Trees)}


def _trees(arrays: Mapping[str, Array], prefix: str) -> Trees:
    return Trees(*(arrays[prefix + field.name] for field in fields(Trees)))
