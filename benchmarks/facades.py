"""How right the facade measurements are: ``python -m benchmarks.facades DATA``.

Three tests: rendered streets, with exact truth; perspective warps of the validation photos of
``boxes/cmp_facade``; and the real facades in ``storeys.csv``. That file gives a point on each, as
shares of the photo's width and height, and the storeys in view. Those counts are model-labelled:
they were made by looking at the photos alone.
"""

import argparse
import csv
import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import shapely
from scipy.spatial.transform import Rotation

import sceneshape
from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.photo import read_photo
from sceneshape.derived.facades.measure import Facade
from sceneshape.scene import Scene
from sceneshape.synthetic.street import render_street
from sceneshape.synthetic.truth import RenderedStreet, TrueFacade

FIRST_SEED = 900_000  # far from the seeds that anything is trained or tuned on
STREET_SIZE = (1024, 768)
WARPS = ((-35, 10), (20, 15))  # yaw and pitch in degrees
MARGIN_GREY = (128, 128, 128)


def facade_at(scene: Scene, pixels: Array) -> Facade | None:
    """The facade that holds the most of some pixels (N, 2)."""
    counts = [shapely.contains_xy(facade.outline, *pixels.T).sum() for facade in scene.facades]
    return scene.facades[np.argmax(counts)] if any(counts) else None


def countable(street: RenderedStreet) -> Iterator[tuple[TrueFacade, Array]]:
    """The true facades that a person could measure, with the centres of their openings in view.

    Their top and foot are in the frame, 60% of their openings show, and they are seen at under 70
    degrees with 6 pixels a metre or more. The product has no say in this choice.
    """
    camera, objects = street.camera, street.objects
    for truth in street.facades:
        seen = truth.objects[objects.visible[truth.objects] > 0.5]
        if truth.visible < 0.6 or len(seen) < 3:
            continue
        top, foot = truth.corners[:2].mean(axis=0), truth.corners[2:].mean(axis=0)
        ends, middle = camera.project([top, foot]), (top + foot) / 2
        facing = -unit(objects.normals[seen].mean(axis=0)) @ unit(middle)
        framed = (ends > 0).all() and (ends < street.photo.size).all() and middle[2] > 0
        if framed and facing > np.cos(np.radians(70)) and camera.focal * facing / middle[2] >= 6:
            yield truth, objects.detections.centres[seen]


def street_rows(street: RenderedStreet, scene: Scene) -> Iterator[dict[str, float]]:
    for truth, centres in countable(street):
        found = facade_at(scene, centres)
        error = abs(((found and found.window_to_wall) or 0) - truth.window_to_wall)
        yield {
            "storeys right": bool(found and found.storeys == truth.storeys),
            "ratio error": error,
            "ratio within 0.03": error <= 0.03,
            "ratio within 2 sigma": bool(found and error <= 2 * (found.window_to_wall_sigma or 0)),
            "height within 2 sigma": bool(
                found and abs(found.height_m - truth.height) <= 2 * found.height_sigma_m
            ),
        }


def warped(pixels: Array, yaw_deg: float, pitch_deg: float) -> tuple[Array, Array]:
    """A frontal picture as a turned camera sees all of it, and the (3, 3) homography to that."""
    height, width = pixels.shape[:2]
    side = max(width, height)
    turn = Rotation.from_euler("yx", [yaw_deg, -pitch_deg], degrees=True).as_matrix()
    placed = np.column_stack(
        [turn[:, :2], turn @ [-width / 2, -height / 2, 0] + [0, 0, 1.2 * side]]
    )
    corners = np.array([[0, 0, 1], [width, 0, 1], [width, height, 1], [0, height, 1]]) @ placed.T
    size = np.ceil(2 * 1.2 * side * abs(corners[:, :2] / corners[:, 2:]).max(axis=0)).astype(int)
    homography = Camera.from_angles(*size, focal=1.2 * side).K @ placed
    return cv2.warpPerspective(pixels, homography, size, borderValue=MARGIN_GREY), homography


def warp_rows(folder: Path, names: list[str]) -> Iterator[dict[str, float]]:
    """The largest facade's ratio, against that of the true boxes on the same stretch of wall."""
    coco = json.loads((folder / "annotations.json").read_bytes())
    window = next(kind["id"] for kind in coco["categories"] if kind["name"] == "window")
    for image in (image for image in coco["images"] if image["file_name"] in names):
        marks = [m for m in coco["annotations"] if m["image_id"] == image["id"]]
        x, y, w, h = np.array([m["bbox"] for m in marks if m["category_id"] == window]).T
        glazing = shapely.union_all(shapely.box(x, y, x + w, y + h))  # shops are among them
        frame = shapely.box(0, 0, image["width"], image["height"])
        for yaw, pitch in WARPS:
            pixels, homography = warped(read_photo(folder / image["file_name"]).pixels, yaw, pitch)
            facades = sceneshape.reconstruct(pixels).facades
            found = max(facades, key=lambda facade: facade.outline.area, default=None)
            wall = (frontal(found, homography) if found else frame) & frame
            error = ((found and found.window_to_wall) or 0) - (glazing & wall).area / max(
                wall.area, 1
            )
            yield {"ratio error": abs(error), "bias": error, "within 0.05": abs(error) <= 0.05}


def frontal(facade: Facade, homography: Array) -> shapely.Geometry:
    """The wall that a facade's ratio refers to, in the pixels of the picture before its warp."""

    def unwarp(uv: Array) -> Array:
        pixels = facade.elevation.pixels(uv)
        return cv2.perspectiveTransform(pixels[None], np.linalg.inv(homography))[0]

    return shapely.make_valid(shapely.transform(facade.counted, unwarp))


def storey_rows(data: Path) -> Iterator[dict[str, float]]:
    with Path(__file__).with_name("storeys.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            scene = sceneshape.reconstruct(data / row["photo"])
            point = np.array([[row["x"], row["y"]]], float) * scene.photo.size
            found = facade_at(scene, point)
            error = abs(((found and found.storeys) or 0) - int(row["storeys"]))
            yield {
                "equal": error == 0,
                "within one": error <= 1,
                "usable": bool(found and found.usable),
            }


def show(title: str, rows: list[dict[str, float]]) -> None:
    means = ", ".join(f"{name} {np.mean([row[name] for row in rows]):.3f}" for name in rows[0])
    print(f"{title} ({len(rows)} facades): {means}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds streets/ and boxes/")
    parser.add_argument("--streets", type=int, default=60, help="how many to render")
    arguments = parser.parse_args()

    exact, whole = [], []
    for seed in range(FIRST_SEED, FIRST_SEED + arguments.streets):
        street = render_street(seed, STREET_SIZE)
        if any(countable(street)):
            exact += street_rows(street, street.sheets)
            whole += street_rows(street, sceneshape.reconstruct(street.pixels))
    show("rendered streets, from the true scene", exact)
    show("rendered streets, from the picture", whole)
    folder = arguments.data / "boxes" / "cmp_facade"
    names = (folder / "validation.txt").read_text(encoding="utf-8").split()
    show("warped cmp_facade", list(warp_rows(folder, names)))
    show("real storeys, model-labelled", list(storey_rows(arguments.data)))


if __name__ == "__main__":
    main()
