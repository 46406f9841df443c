"""What corrections gain: ``python -m benchmarks.corrections DATA``.

Hints: the photos of ``DATA/facades`` that have a file in ``benchmarks/hints``, without and with
it. They are the five worst by ``normal_deg``. The hints are model-labelled.

Depth: rendered streets, whose true depth is given a 10% ripple and then an unknown scale and shift
in inverse depth. Errors are over all but the sky, after scaling by the median.
"""

import argparse
from pathlib import Path

import numpy as np

import sceneshape
from benchmarks.scoring import scene_figures
from sceneshape.core.arrays import Array
from sceneshape.core.forms import FAR, Plane
from sceneshape.inputs.hints import SUFFIX, read_hints
from sceneshape.model.surface import Surface
from sceneshape.perception.percept import Region
from sceneshape.scene import Scene
from sceneshape.synthetic.ripple import network_disparity
from sceneshape.synthetic.street import render_street
from sceneshape.synthetic.truth import RenderedStreet

HINTS = Path(__file__).with_name("hints")
FIRST_SEED = 900_000  # far from the seeds that anything is trained or tuned on


def hint_figures(facades: Path) -> None:
    rows = []
    print("photo, hints, normal_deg without, with")
    for file in sorted(HINTS.glob(f"*{SUFFIX}")):
        photo, hints, errors = facades / file.name.replace(SUFFIX, ".jpg"), read_hints(file), []
        for given in (None, hints):
            scene = sceneshape.reconstruct(photo, hints=given)
            errors.append(scene_figures(photo, scene)["normal_deg"])
        print(f"{photo.stem}, {len(hints)}, {errors[0]:.1f}, {errors[1]:.1f}")
        rows.append(errors)
    print("mean, , {:.1f}, {:.1f}".format(*np.mean(rows, axis=0)))


def depth_errors(street: RenderedStreet, scene: Scene) -> Array:
    """(H, W) errors as shares of the true depth, at most 1; NaN for the true sky."""
    truth, found = np.where(street.depth < FAR, street.depth, np.nan), scene.depth
    scaled = np.nan_to_num(found * np.nanmedian(truth / found))
    return np.asarray(np.minimum(abs(scaled - truth) / truth, 1))


def depth_row(street: RenderedStreet, scene: Scene) -> Array:
    """For all, for what stands free, and for flat walls: a sum over pixels, and their number."""

    def planar(of: Scene) -> Array:
        flat = [isinstance(p, Surface) and isinstance(p.geometry, Plane) for p in of.parts]
        return np.asarray(np.array([*flat, False])[of.maps.owner])

    errors = depth_errors(street, scene)
    seen = np.isfinite(errors)
    free = seen & ~np.isin(street.regions, (Region.GROUND, Region.WALL, Region.ROOF))
    walls = planar(street.scene) & (street.regions == Region.WALL)
    sums = [errors[seen].mean(), errors[free].sum(), planar(scene)[walls].sum()]
    return np.array([sums, [1, free.sum(), walls.sum()]])


def depth_figures(streets: int) -> None:
    rows: dict[str, list[Array]] = {}
    for seed in range(FIRST_SEED, FIRST_SEED + streets):
        street = render_street(seed)
        depth = network_disparity(street.depth, np.random.default_rng(seed))
        scenes = {
            "the photo alone": sceneshape.reconstruct(street.pixels),
            "with the map": sceneshape.reconstruct(street.pixels, depth=depth),
        }
        for name, scene in scenes.items():
            rows.setdefault(name, []).append(depth_row(street, scene))
    print("scene, depth_absrel, median, on cars, trees and people, share of flat walls kept flat")
    for name, each in rows.items():
        mean, free, flat = np.divide(*np.sum(each, axis=0))
        median = np.median(np.array(each)[:, 0, 0])
        print(f"{name}, {mean:.3f}, {median:.3f}, {free:.3f}, {flat:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--streets", type=int, default=30)
    arguments = parser.parse_args()
    hint_figures(arguments.data / "facades")
    depth_figures(arguments.streets)
