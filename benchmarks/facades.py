"""How right the facade measurements are: ``python -m benchmarks.facades DATA``.

On rendered streets, with exact truth, on the same with irregular windows, and on perspective warps
of the validation photos of ``boxes/cmp_facade``. A facade that is missed, or has no ratio, counts
as a blank wall.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import shapely
from scipy.spatial.transform import Rotation

import sceneshape
from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import box_overlaps
from sceneshape.core.photo import read_photo
from sceneshape.derived.facades.measure import Facade
from sceneshape.scene import Scene
from sceneshape.synthetic.design import Design, Opening, snap
from sceneshape.synthetic.street import render_street
from sceneshape.synthetic.truth import RenderedStreet, TrueFacade

FIRST_SEED = 900_000  # far from the seeds that anything is trained or tuned on
STREET_SIZE = (1024, 768)
WARPS = ((-35, 10), (20, 15))  # yaw and pitch in degrees
IDENTICAL, AGREE, DIFFERENT = 0.025, 0.03, (0.12, 0.35)  # logs of the ratios of two sizes
MARGIN_GREY = (128, 128, 128)
ODD_SHARE = 0.3  # of the windows of an irregular house


def irregular_street(seed: int) -> RenderedStreet:
    """A street in which some windows are narrower or lower than the others of their house."""
    rng, regular = np.random.default_rng(seed), Design.openings

    def odd(opening: Opening) -> Opening:
        kind, x0, y0, x1, y1, _ = opening
        if kind != "window" or rng.random() > ODD_SHARE:
            return opening
        share = np.exp(-rng.uniform(*DIFFERENT))
        if rng.random() < 0.5:
            return opening._replace(y1=y0 + snap(share * (y1 - y0)))
        inset = snap((1 - share) * (x1 - x0) / 2)
        return opening._replace(x0=x0 + inset, x1=x1 - inset)

    with patch.object(Design, "openings", lambda *a: [odd(each) for each in regular(*a)]):
        return render_street(seed, STREET_SIZE)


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


def size_rows(scene: Scene, boxes: Array, sizes: Array) -> Iterator[dict[str, float]]:
    """For each true window that is found: how its size compares with the others' on its facade.

    `boxes` (N, 4) are the true ones in the photo, and `sizes` (N, 2) their true sizes.
    """
    for facade in scene.facades:
        windows = [window for window in facade.windows if not window.cut]
        found = np.reshape([scene.objects[window.object].box for window in windows], (-1, 4))
        if len(windows) < 3 or not len(boxes):
            continue
        overlaps = box_overlaps(boxes, found)
        hit = overlaps.max(axis=1) > 0.5
        measured = np.log([(w.width_m, w.height_m) for w in windows])[overlaps.argmax(axis=1)[hit]]
        for size, own in zip(np.log(sizes[hit]), measured, strict=True):
            apart = abs(np.log(sizes[hit]) - size).max(axis=1)
            twins, others = apart < IDENTICAL, (DIFFERENT[0] < apart) & (apart < DIFFERENT[1])
            if twins.sum() > 2:
                yield {
                    "agrees with its twins": abs(own - np.median(measured[twins], 0)).max() < AGREE
                }
            for other in measured[others]:
                yield {"a different one is kept apart": abs(own - other).max() > AGREE}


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
        marks = [m for m in marks if m["category_id"] == window]
        x, y, w, h = np.array([m["bbox"] for m in marks]).T
        single = np.array([not m.get("iscrowd") for m in marks])
        glazing = shapely.union_all(shapely.box(x, y, x + w, y + h))  # shops are among them
        frame = shapely.box(0, 0, image["width"], image["height"])
        for yaw, pitch in WARPS:
            pixels, homography = warped(read_photo(folder / image["file_name"]).pixels, yaw, pitch)
            scene = sceneshape.reconstruct(pixels)
            corners = np.stack([[x, y], [x + w, y], [x + w, y + h], [x, y + h]]).transpose(2, 0, 1)
            corners = cv2.perspectiveTransform(corners[single].astype(float), homography)
            boxes = np.column_stack([corners.min(axis=1), corners.max(axis=1)])
            yield from size_rows(scene, boxes, np.column_stack([w, h])[single])
            found = max(scene.facades, key=lambda facade: facade.outline.area, default=None)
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


def show(title: str, rows: list[dict[str, float]]) -> None:
    print(title)
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row[name] for row in rows if name in row]
        print(f"  {name}: {np.mean(values):.3f} of {len(values)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds boxes/")
    parser.add_argument("--streets", type=int, default=60, help="how many to render")
    arguments = parser.parse_args()

    kinds = {"rendered streets": lambda seed: render_street(seed, STREET_SIZE)}
    for title, render in (kinds | {"with irregular houses": irregular_street}).items():
        rows = []
        for street in map(render, range(FIRST_SEED, FIRST_SEED + arguments.streets)):
            if any(countable(street)):
                scene, truth = sceneshape.reconstruct(street.pixels), street.objects
                clear = (truth.detections.classes == "window") & (truth.visible > 0.9)
                rows += street_rows(street, scene)
                rows += size_rows(scene, truth.detections.boxes[clear], truth.sizes[clear])
        show(title, rows)
    folder = arguments.data / "boxes" / "cmp_facade"
    names = (folder / "validation.txt").read_text(encoding="utf-8").split()
    show("warped cmp_facade", list(warp_rows(folder, names)))


if __name__ == "__main__":
    main()
