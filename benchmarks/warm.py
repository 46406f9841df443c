"""Time one Python call on several files, after a first call. `speed` starts this.

python -m benchmarks.warm CALL ARGUMENTS_AS_JSON FILE...
"""

import json
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import sceneshape
from benchmarks.peer import INPUT_SHAPE
from sceneshape.exports import write_outputs
from sceneshape.perception.runtime import open_session

first_session = cache(open_session)
first_scene = cache(lambda path: sceneshape.reconstruct(path))


def peer(path):
    first_session(path).run(None, {"pixels": np.ones(INPUT_SHAPE, np.float32)})


def maps(path, **arguments):
    return sceneshape.reconstruct(path, **arguments).maps


def write(scene, **arguments):
    with tempfile.TemporaryDirectory() as folder:
        write_outputs(scene, folder, **arguments)


CALLS = {
    "peer": peer,
    "maps": maps,
    "files": lambda path: write(sceneshape.reconstruct(path)),
    "export": lambda path, **given: write(replace(first_scene(path)), **given),  # nothing cached
    "shape": lambda path, **given: sceneshape.label_shape(path, **given).labels,
    "panorama": lambda path: [maps(view) for view in sceneshape.panorama_views(path)],
}

if __name__ == "__main__":
    call, arguments, paths = CALLS[sys.argv[1]], json.loads(sys.argv[2]), sys.argv[3:]
    times = []
    for path in [paths[0], *paths]:
        began = time.perf_counter(), time.process_time()
        call(Path(path), **arguments)
        times.append((time.perf_counter() - began[0], time.process_time() - began[1]))
    print(*map(statistics.median, zip(*times[1:], strict=True)))
