"""What each cue contributes: ``python -m benchmarks.cues DATA``.

The first table compares the cues, and PyPI's lu-vp-detect (``pip install --no-deps lu-vp-detect``).
That assumes a focal length of the photo's long side, and each pixel is given the best of its three
directions by looking at the truth. The other two tables are the paper's Figure 3, on ``facades``:
the error against the number of windows that are used, and against the detector's threshold.
"""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest import mock

import cv2
import numpy as np
from PIL import Image

from benchmarks.scoring import Perceived, parser, scene_figures, set_figures
from benchmarks.timing import heading, row
from sceneshape.evaluation.figures import Figures
from sceneshape.evaluation.folders import Result, Truth, scored_photos
from sceneshape.evaluation.geometry import camera_figures, normal_figures
from sceneshape.exports.maps import normal_colours

CUES = ("elements", "lines", "textures", "all")
FIGURES = {
    "facades": (
        *("normal_deg", "median_normal_deg", "within_5_deg", "facing_accuracy"),
        *("depth_absrel", "median_fov_deg", "metric_depth_absrel"),
    ),
    "cameras": ("median_roll_deg", "median_pitch_deg"),
    "driving": ("wall_distance", "ground_deg", "depth_absrel", "metric_depth_absrel"),
}
COUNTS = (0, 3, 10, 30)
THRESHOLDS = (0.3, 0.5, 0.7, 0.85)
UNSCORED = ("facing", "fov")  # by lu-vp-detect, which gives directions alone


def manhattan(path: Path, pixels: np.ndarray) -> Figures:
    from lu_vp_detect import VPDetection

    def detector(refine: int, create=cv2.createLineSegmentDetector) -> SimpleNamespace:
        """With the (N, 1, 4) result of OpenCV 4, which it expects."""
        return SimpleNamespace(
            detect=lambda grey: [create(refine).detect(grey)[0].reshape(-1, 1, 4)]
        )

    focal = max(pixels.shape)
    with mock.patch("cv2.createLineSegmentDetector", detector), np.errstate(all="ignore"):
        axes = VPDetection(30, None, focal, seed=1).find_vps(pixels[..., ::-1].copy())
    axes = np.vstack([axes, -axes]).astype(np.float32)
    with TemporaryDirectory() as out:
        camera = {
            "K": np.diag([focal, focal, 1]).tolist(),
            "up": axes[axes[:, 1].argmin()].tolist(),
        }
        Path(out, "scene.json").write_text(json.dumps({"camera": camera}), encoding="utf-8")
        truth, result = Truth(path), Result(Path(out))
        if truth.normals is not None:
            normals = axes[(truth.normals @ axes.T).argmax(axis=-1)]
            Image.fromarray(normal_colours(normals)).save(Path(out, "normals.png"))
            Image.new("L", normals.shape[1::-1]).save(Path(out, "layout.png"))
        figures = normal_figures(truth, result) | camera_figures(truth, result)
    return {name: v for name, v in figures.items() if not any(word in name for word in UNSCORED)}


def with_fewer_windows(seen: Perceived):
    """Scenes without lines, from some of the windows, with their keys."""
    found = seen.view.percept.candidates
    windows = found[(found.classes == "window") & (found.scores > 0.3)]
    windows = windows[np.argsort(-windows.scores)]
    for cues in ("elements", "textures"):
        for count in COUNTS:
            chosen = replace(windows[:count], scores=np.ones(len(windows[:count])))
            yield ("count", count, cues), seen.scene(cues=cues, detections=chosen)
        for least in THRESHOLDS:
            yield (
                ("threshold", least, cues),
                seen.scene(cues=cues, detections=found[found.scores >= least]),
            )


def main() -> None:
    arguments = parser(__doc__).parse_args()
    rows = defaultdict(list)
    for name in FIGURES:
        for path in scored_photos(arguments.data / name):
            seen = Perceived.of(path)
            scenes = [((name, cues), seen.scene(cues=cues)) for cues in CUES]
            for key, scene in (*scenes, *(with_fewer_windows(seen) if name == "facades" else ())):
                rows[key].append((path, scene_figures(path, scene)))
            rows[name, "lu-vp-detect"].append((path, manhattan(path, seen.photo.pixels)))
    table = {key: set_figures(found) for key, found in rows.items()}

    heading("Set", "Figure", "lu-vp-detect", *CUES)
    for name, figures in FIGURES.items():
        for figure in figures:
            values = (table[name, cues].get(figure) for cues in ("lu-vp-detect", *CUES))
            row(name, f"`{figure}`", *("" if v is None else f"{v:.3g}" for v in values))
    for what, title, steps in (
        ("count", "Windows", COUNTS),
        ("threshold", "Threshold", THRESHOLDS),
    ):
        heading(title, *map(str, steps))
        for cues in ("elements", "textures"):
            row(cues, *(f"{table[what, step, cues]['normal_deg']:.1f}" for step in steps))


if __name__ == "__main__":
    main()
