"""Photos together against the same photos alone: ``python -m benchmarks.together DATA``.

Each place of ``DATA/facades`` with three photos or more. A place whose photos show separate
buildings is run once for each. The gap is between the two places at which two photos put one wall
point, as a share of its distance. The points are SIFT matches that the cameras bear out.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks.scoring import parser, scene_figures, set_figures
from benchmarks.timing import heading, row
from sceneshape import JointScene, Scene
from sceneshape.core.arrays import Array, unit
from sceneshape.derived.rays import cast
from sceneshape.evaluation.folders import Truth, scored_photos
from sceneshape.inputs.arguments import read_arguments
from sceneshape.together.matching import find_features, match_all
from sceneshape.together.pipeline import Single

FIGURES = ("normal_deg", "depth_absrel", "median_fov_deg")
EPIPOLAR_PX = 2.0


def gaps(scenes: Sequence[Scene], paths: Sequence[Path]) -> Array:
    """For matches in the truth's walls. A point that either photo puts on no surface has 1."""
    features = [find_features(scene) for scene in scenes]
    matches, found = match_all(features, range(len(scenes))), [np.zeros(0)]
    for pair in combinations(range(len(scenes)), 2):
        rays, points, kept = [], [], np.ones(len(matches[pair]), bool)
        for number, rows in zip(pair, matches[pair].T, strict=True):
            scene, pixels = scenes[number], features[number].pixels[rows]
            rays.append(scene.camera.rays(pixels) @ scene.pose.rotation.T)
            depths = cast(scene.surfaces, scene.camera, pixels).depths
            points.append(scene.pose.position + rays[-1] * depths[:, None])
            truth = Truth(paths[number])
            walls = [int(k) for k, own in truth.notes["regions"].items() if own["kind"] == "wall"]
            kept &= np.isin(truth.indices("regions.png")[*pixels.astype(int).T[::-1]], walls)
        first, second = (scenes[number] for number in pair)
        across = unit(np.cross(second.pose.position - first.pose.position, rays[0]))
        kept &= abs(np.vecdot(across, rays[1])) * second.camera.focal < EPIPOLAR_PX
        apart = np.linalg.norm(points[0] - points[1], axis=1)
        shares = apart / np.linalg.norm(points[0] - first.pose.position, axis=1)
        found.append(np.nan_to_num(shares, nan=1)[kept])
    return np.concatenate(found)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--sites", nargs="+", help="the starts of the photos' names")
    arguments = options.parse_args()
    sites, results = defaultdict(list), {"alone": [], "together": []}
    for path in scored_photos(arguments.data / "facades"):
        sites[path.stem.partition("_")[0]].append(path)
    heading("Site", "Joined", *FIGURES, "Median gap", "Gaps under 2%", "CPU s")
    for name, paths in sites.items():
        if len(paths) < 3 or name not in (arguments.sites or sites):
            continue
        start = time.process_time()
        singles = [Single.of(str(path), *read_arguments(path)) for path in paths]
        joint = JointScene.of([[own] for own in singles])
        seconds, both = time.process_time() - start, []
        for way, scenes in zip(
            results, ([own.scene for own in singles], joint.scenes), strict=True
        ):
            rows = [(p, scene_figures(p, scene)) for p, scene in zip(paths, scenes, strict=True)]
            results[way] += rows
            both.append(set_figures(rows))
        joined = [path for number, path in enumerate(paths) if number not in joint.left_out]
        apart = gaps(joint.joined, joined)
        agreement = [f"{np.median(apart):.2%}", (apart < 0.02).mean()] if len(apart) else ["", ""]
        row(name, f"{len(joined)} of {len(paths)}", *compared(*both), *agreement, round(seconds))
    row("all", "", *compared(*map(set_figures, results.values())), "", "", "")


def compared(alone: dict[str, float], together: dict[str, float]) -> list[str]:
    return [f"{alone[name]:.3g} → {together[name]:.3g}" for name in FIGURES]


if __name__ == "__main__":
    main()
