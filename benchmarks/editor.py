"""How soon the editor answers: ``python -m benchmarks.editor PHOTO...``.

Each photo is enlarged to 12 megapixels. A change is timed from the request to its encoded answer,
with its saving. The browser's own drawing is not included.
"""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from sceneshape.batch.threads import limit_blas
from sceneshape.core.errors import InputError
from sceneshape.editor.library import Library
from sceneshape.editor.session import Session

PIXELS = 12e6


def changes(scene: dict) -> list[tuple[str, str, object]]:
    """Some of each cost: the group, the kind of hint and its value."""
    width, height = scene["camera"]["width"], scene["camera"]["height"]
    line = [width / 2, height / 3, width / 2, height / 2]
    found = [("A hint, which fits again", "vertical", line)]
    for building in scene["buildings"][:2]:
        wall, eaves = building["front"], building["blocks"][0]["figures"]["height"]["value"]
        found += [
            ("A building", "edits", {"edit": "eaves", "wall": wall, "metres": eaves + 0.5}),
            ("A building", "edits", {"edit": "roof", "wall": wall, "roof": "hip"}),
            ("Its storeys", "edits", {"edit": "storeys", "wall": wall, "count": 1}),
        ]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+")
    limit_blas()
    seconds = defaultdict(list)
    for photo in parser.parse_args().photos:
        with TemporaryDirectory() as folder, Image.open(photo) as image:
            size = np.multiply(image.size, np.sqrt(PIXELS / np.prod(image.size))).astype(int)
            image.convert("RGB").resize(tuple(size)).save(path := Path(folder, "photo.jpg"))
            library = Library(path, Path(folder, "out"))
            session = Session(library, library.sources[0])
            state = session.state()
            for group, kind, value in changes(state["scene"]):
                request = {"action": "add", "kind": kind, "value": value}
                began = time.process_time()
                try:
                    state = session.change(request | {"revision": state["session"]["revision"]})
                except InputError:
                    continue
                json.dumps(state)
                seconds[group].append(time.process_time() - began)
    print("change, count, median and most CPU seconds")
    for group, each in seconds.items():
        print(f"{group}, {len(each)}, {np.median(each):.2f}, {max(each):.2f}")


if __name__ == "__main__":
    main()
