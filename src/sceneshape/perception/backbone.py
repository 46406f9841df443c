"""The frozen DINOv2 backbone: fetched once, built into an ONNX graph, and cached."""

from __future__ import annotations

import os
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.atomic import write_atomically
from sceneshape.core.errors import SceneshapeError
from sceneshape.perception.runtime import gpu_providers, open_session
from sceneshape.perception.token_layout import token_layout

BACKBONE = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
PATCH = 14  # pixels
WIDTH = 384  # features of one block
BLOCKS = (3, 7, 9)  # those that the detector reads for each patch, of 12
POSITIONS = 37  # side of the grid that the position embedding was trained on
WEIGHTS_FILE = "model.safetensors"
WEIGHTS_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
GRAPH_VERSION = 3  # part of a cached graph's name: raise it when the graph changes
FOLDER_VARIABLE = "SCENESHAPE_BACKBONE"
CACHE_VARIABLE = "SCENESHAPE_CACHE"


def patch_grid(width: int, height: int, patches: int) -> tuple[int, int]:
    """The columns and rows of about `patches` near-square patches that cover a photo."""
    rows = int(np.clip(round((patches * height / width) ** 0.5), 2, patches // 2))
    return int(np.clip(round(rows * width / height), 2, patches // 2)), rows


def patch_features(pixels: Array, blocks: tuple[int, ...]) -> Array:
    """Features (rows, columns, 384 * len(blocks)) of RGB uint8 pixels (14 rows, 14 columns, 3).

    `blocks` count from 1 to 12, and none after the last is run. Each block's 384 features have
    mean 0 and variance 1 in every patch.
    """
    return _run(pixels, blocks)[0]


def features_and_context(pixels: Array) -> tuple[Array, Array, Array]:
    """The features of `BLOCKS`, and the context and class token (384,) of the last block.

    They are made in half the usual time, as `token_layout` tells. The context has half the rows
    and columns, rounded up.
    """
    features, tokens = _run(pixels, BLOCKS)
    return features, tokens[1:].reshape((len(features) + 1) // 2, -1, WIDTH), tokens[0]


def _run(pixels: Array, blocks: tuple[int, ...]) -> list[Array]:
    rows, columns = pixels.shape[0] // PATCH, pixels.shape[1] // PATCH
    patches = pixels.reshape(rows, PATCH, columns, PATCH * 3).swapaxes(1, 2)
    inputs = {
        "patches": patches.reshape(1, rows * columns, -1),
        "rows": _interpolation(rows),
        "columns": _interpolation(columns),
    }
    if blocks == BLOCKS:
        inputs |= token_layout(rows, columns)
    features, *others = (output[0] for output in load_backbone(blocks).run(None, inputs))
    return [features.reshape(rows, columns, -1), *others]


def _interpolation(count: int) -> Array:
    """The (count, 37) matrix that resamples one axis of the position embedding."""
    identity = np.eye(POSITIONS, dtype=np.float32)
    return cv2.resize(identity, (POSITIONS, count), interpolation=cv2.INTER_CUBIC)


def cache_folder() -> Path:
    """`SCENESHAPE_CACHE`, or else ``sceneshape`` in the user's cache folder."""
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get(CACHE_VARIABLE) or Path(home) / "sceneshape")


@cache
def load_backbone(blocks: tuple[int, ...]) -> Any:
    """The session for these blocks."""
    return open_session(fetch_backbone(blocks))


def fetch_backbone(blocks: tuple[int, ...] = BLOCKS) -> bytes:
    """The graph for these blocks. Only a missing or corrupt cached one needs the weights."""
    quantized = not gpu_providers()  # the int8 operators run on the CPU only
    name = "-".join(map(str, ("dinov2-small", *blocks, "int8" if quantized else "float32")))
    path = cache_folder() / f"{name}.v{GRAPH_VERSION}.graph"
    graph = _read_checked(path)
    if graph is None:
        from sceneshape.perception.backbone_graph import build_graph

        graph = build_graph(backbone_weights(), blocks, quantized, context=blocks == BLOCKS)
        try:
            write_atomically(path, graph + _checksum(graph))
        except OSError as error:
            raise SceneshapeError(
                f"cannot write the model cache {path.parent} ({error.strerror}):"
                f" set {CACHE_VARIABLE} to a folder that can be written"
            ) from error
    return graph


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")


def _read_checked(path: Path) -> bytes | None:
    try:
        data = path.read_bytes()
    except OSError:
        return None
    graph = data[:-4]
    return graph if graph and _checksum(graph) == data[-4:] else None


def backbone_weights() -> dict[str, Array]:
    """The published weights, from the folder `SCENESHAPE_BACKBONE` or else from Hugging Face."""
    from safetensors.numpy import load_file

    if folder := os.environ.get(FOLDER_VARIABLE):
        path = Path(folder) / WEIGHTS_FILE
        if not _is_published(path):
            raise SceneshapeError(
                f"{FOLDER_VARIABLE}: {path} is missing or is not the {WEIGHTS_FILE} of {BACKBONE}"
            )
        return load_file(path)
    for again in (False, True):
        if _is_published(path := _download(again)):
            return load_file(path)
    raise SceneshapeError(f"the download of {BACKBONE} is corrupt: {path}")


def _is_published(path: Path) -> bool:
    import hashlib

    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == WEIGHTS_SHA256


def _download(again: bool) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(BACKBONE, WEIGHTS_FILE, revision=REVISION)
    if not again and isinstance(cached, str):
        return Path(cached)
    try:
        return Path(
            hf_hub_download(BACKBONE, WEIGHTS_FILE, revision=REVISION, force_download=again)
        )
    except Exception as error:  # the hub passes on the errors of whichever HTTP client it uses
        raise SceneshapeError(
            f"cannot download {BACKBONE} ({type(error).__name__}): copy {WEIGHTS_FILE} from"
            f" https://huggingface.co/{BACKBONE} into a folder, and name that with"
            f" --backbone FOLDER or {FOLDER_VARIABLE}"
        ) from error
