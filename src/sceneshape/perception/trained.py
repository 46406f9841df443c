"""A trained head's file: an ONNX graph, with a record of its training in the metadata."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from sceneshape.core.errors import InputError
from sceneshape.perception.backbone import BACKBONE
from sceneshape.perception.runtime import open_session

RECORD_KEY = "sceneshape"


def load_trained(
    path: Path, kind: str, newest: int, *blocks: tuple[int, ...]
) -> tuple[Any, dict[str, Any]]:
    """The session and record of a file from `sceneshape train KIND`, which is read once.

    `newest` is the last format that the caller reads, and `blocks` are the sets that it can feed.
    """
    refusal = f"{path}: not a model from `sceneshape train {kind}`"
    try:
        session, about = _open(path.resolve(), path.stat().st_mtime_ns)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise InputError(refusal) from error
    if about.get("kind") != kind:
        raise InputError(refusal)
    if about["format"] > newest:
        raise InputError(f"{path}: made by a newer sceneshape (format {about['format']})")
    if about["backbone"] != BACKBONE or tuple(about["blocks"]) not in blocks:
        raise InputError(f"{path}: trained for another backbone; train it again")
    return session, about


@lru_cache(maxsize=4)
def _open(path: Path, _modified: int) -> tuple[Any, dict[str, Any]]:
    session = open_session(path.read_bytes())
    return session, json.loads(session.get_modelmeta().custom_metadata_map[RECORD_KEY])
