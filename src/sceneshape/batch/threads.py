"""Threads and garbage collection. This stays light: BLAS reads its setting when it is imported."""

import gc
import os

from sceneshape.perception.runtime import THREADS_VARIABLE, thread_count

# Our matrices are small, so that more BLAS threads only spin.
BLAS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
COLLECT_AFTER = 50_000  # new objects


def collect_rarely() -> None:
    """By default, the garbage collector takes a tenth of a short run."""
    gc.set_threshold(COLLECT_AFTER)


def limit_blas() -> None:
    for name in BLAS:
        os.environ.setdefault(name, "1")


def limit_threads(default: int) -> None:
    """Give the networks and OpenCV `SCENESHAPE_THREADS` threads, or else `default`."""
    import cv2

    os.environ.setdefault(THREADS_VARIABLE, str(default))
    cv2.setNumThreads(thread_count())
