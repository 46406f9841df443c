"""The paper's descriptors (a) to (h), with appearance and 3D layout.

A candidate is described by its own properties and by its relations to its neighbours. Both are
computed once; `sequence` pools the relations over those neighbours that it has accepted so far.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from sceneshape.core.arrays import Array, lookup, unit
from sceneshape.core.detections import CLASSES, ON_WALLS, Detections
from sceneshape.core.photo import Photo
from sceneshape.perception.percept import FIRST_REGIONS, Percept, Region
from sceneshape.textures.appearance import patterns, surround_colours, thumbnails
from sceneshape.textures.placement import Placement, statures

STRONG = 0.25  # the score that parts the two kinds of neighbour, so that noise crowds nothing out
STRONG_NEIGHBOURS = 16  # of the candidate's own class
OTHER_NEIGHBOURS = 6
EXACT_KD_TREE = 4  # one of OpenCV's searches
CHANNELS = 64  # of the backbone's descriptors that are compared
SIZE_TOLERANCE = 0.25  # logarithm of a size ratio
LINE_TOLERANCE = 0.25  # how far off a row or column, as a share of the size
REACH = 6.0  # sizes between two neighbours at which their affinity has halved
NEAR = 3.0  # sizes
CORNER = 0.7  # between the guessed normals of two walls: 41 degrees where both are sure
SCORE_LIMIT = 1e-3  # keeps the log odds finite
UNKNOWN = -9.0  # stands for a deviation that the scene does not give

# Relations that describe a fit to a texture or a clash with it, and so pool by their maximum.
POOLED = ("affinity", "row", "column", "twin", "overlap", "inside", "around", "covered")
# Relations that are taken together from the one member with the highest affinity.
JOINT = (
    *("affinity", "across", "along", "distance", "width_ratio", "height_ratio"),
    *("on_top", "above", "below", "next_to", "near"),  # "far" is none of them
    *("pattern", "meaning", "colour", "bend", "turn", "same_wall", "score"),
)


@dataclass(frozen=True, eq=False)
class Descriptors:
    """Own properties of N candidates, and the relations of each to its K neighbours."""

    own: dict[str, Array]  # each (N,)
    neighbours: Array  # (N, K) rows of other candidates; the row itself where there are too few
    relations: dict[str, Array]  # each (N, K)
    joinable: Array  # (N, K) bool: of one class, and not on two walls
    patterns: Array  # (N, D) see `appearance.patterns`


def log_odds(scores: Array) -> Array:
    scores = np.clip(scores, SCORE_LIMIT, 1 - SCORE_LIMIT)
    return np.asarray(np.log(scores / (1 - scores)))


def bell(deviations: Array, tolerance: float) -> Array:
    """1 for no deviation, falling like a Gaussian."""
    return np.asarray(np.exp(-0.5 * np.minimum((deviations / tolerance) ** 2, 50)))


def describe(
    found: Detections, photo: Photo, percept: Percept, placement: Placement
) -> Descriptors:
    """The descriptors of at least one candidate."""
    kinds = np.unique(found.classes, return_inverse=True)[1]
    neighbours = _neighbours(found, kinds)
    real = neighbours != np.arange(len(found))[:, None]
    alike = real & (kinds[neighbours] == kinds[:, None])
    walls = np.where(np.isin(found.classes, ON_WALLS), placement.walls, -1)
    mine, theirs = walls[:, None], walls[neighbours]
    same_wall = (mine >= 0) & (theirs == mine)

    relations = _layout(found, placement, neighbours, same_wall)
    pictures = thumbnails(photo.pixels, found.boxes)
    looks = patterns(pictures)
    relations |= _likeness(
        found, photo.size, percept, neighbours, looks, surround_colours(pictures)
    )
    for name, values in overlaps(found.boxes, neighbours).items():
        relations[name] = values * alike
        if name == "inside":
            relations["covered"] = values * (real & ~alike)
    relations["same_wall"] = same_wall
    relations["score"] = found.scores[neighbours]
    apart = alike & ~relations["on_top"]
    relations = {name: np.asarray(values, np.float32) for name, values in relations.items()}
    relations |= _agreement(relations, apart)
    # Where the scene does not say which wall is whose, the network's guess of the normals does.
    unplaced = (mine < 0) | (theirs < 0)
    turned = np.isin(found.classes, ON_WALLS)[:, None] & (relations["turn"] > CORNER)
    joinable = alike & (same_wall | (unplaced & ~turned))
    own = _own(found, photo.size, placement) | _support(found, kinds, relations)
    return Descriptors(own, neighbours, relations, joinable, looks)


def _neighbours(found: Detections, kinds: Array) -> Array:
    """The nearest strong candidates of each one's class, then the nearest of all the others."""
    rows, centres = np.arange(len(found)), found.centres.astype(np.float32)
    both = np.repeat(rows[:, None], STRONG_NEIGHBOURS + OTHER_NEIGHBOURS + 2, axis=1)
    peers, others = both[:, : STRONG_NEIGHBOURS + 1], both[:, STRONG_NEIGHBOURS + 1 :]

    def nearest(asking: Array, among: Array, into: Array) -> None:
        count = min(len(among), into.shape[1])
        tree = cv2.flann.Index(centres[among], {"algorithm": EXACT_KD_TREE})
        closest: Array = tree.knnSearch(centres[asking], count, params={})[0]
        into[asking, :count] = among[closest]

    strong = found.scores >= STRONG
    for kind in np.unique(kinds[strong]):
        nearest(rows[kinds == kind], rows[strong & (kinds == kind)], peers)
    nearest(rows, rows, others)
    np.copyto(others, rows[:, None], where=(others[:, :, None] == peers[:, None]).any(axis=2))
    return both


def _own(found: Detections, size: tuple[int, int], placement: Placement) -> dict[str, Array]:
    sizes = np.maximum(found.sizes, 1e-3)
    parts = (found.parts - found.boxes[:, None, :2]) / sizes[:, None]
    stature = statures(found, placement.metres[:, 1])
    return {
        "confidence": log_odds(found.scores),  # (a)
        "pose": np.maximum(found.poses, 0),  # (b)
        **{f"is_{name}": found.classes == name for name in CLASSES},
        "x": abs(found.centres[:, 0] / size[0] - 0.5),  # (c)
        "y": found.centres[:, 1] / size[1],
        "scale": np.log(sizes.prod(axis=1) / max(size) ** 2) / 2,
        "aspect": np.log(sizes[:, 0] / sizes[:, 1]),
        "cut": placement.cut,
        **{f"part_{k}": values for k, values in enumerate(parts.reshape(-1, 16).T)},  # (d)
        **{f"region_{r.name.lower()}": placement.regions[:, r] for r in FIRST_REGIONS},
        "ground_beneath": placement.beneath[:, Region.GROUND],
        "on_wall": placement.walls >= 0,
        "on_ground": placement.grounded,
        "stature": np.where(np.isnan(stature), UNKNOWN, np.maximum(stature, UNKNOWN + 1)),
    }


def overlaps(boxes: Array, neighbours: Array) -> dict[str, Array]:
    """(e): the shared area as a share of the union, of the candidate and of its neighbour."""
    x0, y0, x1, y1 = boxes.T
    width = np.minimum(x1[:, None], x1[neighbours]) - np.maximum(x0[:, None], x0[neighbours])
    height = np.minimum(y1[:, None], y1[neighbours]) - np.maximum(y0[:, None], y0[neighbours])
    shared = np.maximum(width, 0) * np.maximum(height, 0)
    areas = np.maximum((x1 - x0) * (y1 - y0), 1e-6)
    mine, theirs = areas[:, None], areas[neighbours]
    return {
        "overlap": shared / (mine + theirs - shared),
        "inside": shared / mine,
        "around": shared / theirs,
    }


def _layout(
    found: Detections, placement: Placement, neighbours: Array, same_wall: Array
) -> dict[str, Array]:
    """(f) to (h), along each candidate's own axes, so that rows stay rows in perspective."""
    dx, dy = (values[neighbours] - values[:, None] for values in found.centres.T)
    (rx, ry), (ux, uy) = placement.axes.transpose(1, 2, 0)[..., None]
    area = np.maximum(rx * uy - ry * ux, 0.1)
    width, height = ((v[neighbours] + v[:, None]) / 2 for v in placement.extents.T)
    right = (dx * uy - dy * ux) / area / width
    down = (dy * rx - dx * ry) / area / height
    along, across = abs(right), abs(down)
    distance = np.hypot(along, across)
    wider, taller = (
        np.where(same_wall, m[neighbours] - m[:, None], p[neighbours] - p[:, None])
        for m, p in zip(np.log(placement.metres.T), np.log(placement.extents.T), strict=True)
    )
    spans = found.parts[:, 3] - found.parts[:, 7]
    slopes = np.arctan2(spans[:, 1], abs(spans[:, 0]))
    cornered = (found.poses >= 0) & np.isin(found.classes, ON_WALLS)
    on_top, near = (along < 0.5) & (across < 0.5), distance < NEAR
    stacked = near & ~on_top & (along < 0.5)
    return {
        "along": along,
        "across": across,
        "distance": distance,
        "right": right,
        "down": down,
        "wider": wider,
        "taller": taller,
        "width_ratio": abs(wider),
        "height_ratio": abs(taller),
        "bend": abs(slopes[neighbours] - slopes[:, None])
        * (cornered[neighbours] & cornered[:, None]),
        "on_top": on_top,
        "above": stacked & (down > 0),
        "below": stacked & (down < 0),
        "next_to": near & ~on_top & (across < 0.5),
        "near": near,
    }


def _likeness(
    found: Detections,
    size: tuple[int, int],
    percept: Percept,
    neighbours: Array,
    looks: Array,
    colours: Array,
) -> dict[str, Array]:
    def correlations(vectors: Array) -> Array:
        return np.asarray((vectors[neighbours] @ vectors[:, :, None])[..., 0])

    def distances(vectors: Array) -> Array:
        return np.asarray(np.sqrt(sum((v[neighbours] - v[:, None]) ** 2 for v in vectors.T)))

    grid = percept.descriptors[..., :: max(percept.descriptors.shape[2] // CHANNELS, 1)]
    meanings = lookup(grid, found.centres, size) - grid[::3, ::3].mean(axis=(0, 1))
    return {
        "pattern": correlations(looks),
        "meaning": correlations(unit(meanings)),
        "colour": distances(colours),
        "turn": distances(lookup(percept.facing, found.centres, size)),
    }


def _agreement(relations: dict[str, Array], apart: Array) -> dict[str, Array]:
    """From 0 to 1: how well a neighbour serves as a sibling, in general and in three ways."""

    def fits(name: str, tolerance: float) -> Array:
        return np.asarray(bell(relations[name], tolerance) * apart)

    wide, high = fits("width_ratio", SIZE_TOLERANCE), fits("height_ratio", SIZE_TOLERANCE)
    sized = np.sqrt(wide * high)
    looks = np.maximum(relations["pattern"], 0)
    row, column = high * fits("across", LINE_TOLERANCE), wide * fits("along", LINE_TOLERANCE)
    closeness = 1 / (1 + (relations["distance"] / REACH) ** 2)
    affinity = sized * closeness * (1 + looks + np.maximum(row, column)) / 3
    return {"affinity": affinity, "row": row, "column": column, "twin": sized * looks}


def _support(found: Detections, kinds: Array, relations: dict[str, Array]) -> dict[str, Array]:
    """What the neighbours promise before any is accepted: a texture's first element needs it."""
    scores = relations["score"]
    support = {f"best_{name}": (relations[name] * scores).max(axis=1) for name in POOLED[:4]}
    best = np.zeros(kinds.max() + 1)
    np.maximum.at(best, kinds, found.scores)
    return support | {
        "siblings": (relations["affinity"] * scores).sum(axis=1),
        "behind_best": log_odds(best[kinds]) - log_odds(found.scores),
    }
