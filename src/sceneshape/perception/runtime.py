"""ONNX Runtime sessions, set up in one way for every network, and the threads beside them."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any

from sceneshape.core.errors import InputError

THREADS_VARIABLE = "SCENESHAPE_THREADS"
GPU_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider")


def available_cores() -> int:
    """The cores that this process may run on."""
    affinity = getattr(os, "sched_getaffinity", None)  # Linux only
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def thread_count() -> int:
    """The threads of one network: `SCENESHAPE_THREADS`, or else every available core."""
    text = os.environ.get(THREADS_VARIABLE, "").strip() or str(available_cores())
    if not text.isdecimal() or int(text) < 1:
        raise InputError(f"{THREADS_VARIABLE} must be a whole number above 0, not {text!r}")
    return int(text)


def one_blas_thread() -> AbstractContextManager[object]:
    """Our matrices are small. Further BLAS threads only spin, on cores that the networks need."""
    limit: AbstractContextManager[object] = _pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def gpu_providers() -> list[str]:
    """The GPU providers of the installed runtime; none for its CPU build."""
    import onnxruntime

    return [name for name in GPU_PROVIDERS if name in onnxruntime.get_available_providers()]


def open_session(graph: Path | bytes) -> Any:
    """An `onnxruntime.InferenceSession` whose idle threads sleep."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Small shares of work, so that a thread which has lost its core holds nobody up.
    options.add_session_config_entry("session.dynamic_block_base", "4")
    options.log_severity_level = 4  # failures arrive as exceptions
    providers = [*gpu_providers(), "CPUExecutionProvider"]
    return onnxruntime.InferenceSession(graph, options, providers=providers)
