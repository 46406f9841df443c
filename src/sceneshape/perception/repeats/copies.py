"""Find the copies of an element in the pixels.

A search over sizes and proportions gives seeds. Each copy then rectifies its own surroundings,
where its neighbours look like the example again, so the search follows a surface as it turns away.
"""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.perception.frames import frame_radii
from sceneshape.perception.patches import Pyramid
from sceneshape.perception.repeats.looks import SHADING, Look, mean_look

LEAST_PEAK = 0.4  # the coarse correlation from which a place is worth aligning
LEAST_EVIDENCE = 0.53  # an aligned copy's correlation, less its doubts
STRETCH_DOUBT = 0.4  # for each natural logarithm by which alignment stretched it
SIZE_DOUBT = 0.12  # the same for a seed's size against the example's
PATIENCE = 0.2  # of evidence, below the best of a round
SIZES = 1.3 ** np.arange(-4, 4)  # of seeds, against the example
SQUEEZES = (0.7, 1.0, 1.4)  # the same for their proportions
SEARCH_SAMPLES = 120_000  # the most that one size and proportion may take
SEEDS = 150
# The rotations that are tried where a thing of the kind is no upright copy.
TURNS = np.array([cv2.getRotationMatrix2D((0, 0), a, 1)[:, :2] for a in range(0, 360, 30)])
LEAST_TURNED = 0.8  # the evidence that the best of them needs
DISORDER_RAD = 0.35  # between neighbours, from which copies are taken to lie any way round
REACH = 2.6  # elements to each side of a copy in which its neighbours are sought
MAX_SQUEEZE = 5.0  # of a copy's proportions against the example's
LEAST_SIDE = 4.0  # pixels
LEAST_INSIDE = 0.3  # of a copy's half size: how far its centre lies inside the picture
SPACING = 1.3  # half sizes: two frames whose centres are nearer show one element
MAX_COPIES = 1000
TEMPLATE_MEMBERS = 40

# How much more correlation frames (N, 2, 3) need to be believed, given the copy nearest to each.
Doubt = Callable[[Array, Array], Array]


def find_copies(
    pyramid: Pyramid, example: Array, hints: Array, spots: Array | None, doubt: Doubt
) -> tuple[Array, Array]:
    """Frames (N, 2, 3) like an upright `example` (2, 3), that one first, and their correlations.

    `hints` (K, 2, 3) are further frames to try. At them and at the frames `spots`, whose centres
    alone are known, turned copies are sought too. With None for `spots` the search is quick: it
    only spreads from the example and the hints.
    """
    found, correlations = example[None], np.ones(1)
    look = Look(pyramid, found)
    starts = np.concatenate([_neighbours(look, found, found), hints])
    if spots is not None:
        starts = np.concatenate([_seeds(look, example), starts])
        spots = np.concatenate([spots, hints])
    turned_at = 0  # how many were found when turned copies were last sought
    while len(found) < MAX_COPIES:
        if spots is not None and not len(starts) and len(found) > 1.1 * turned_at:
            turned_at = len(found)
            starts = _turned(look, spots[_clear(spots, found)][:SEEDS], found)
        if not len(starts):
            break
        frames, matches = look.align(starts)
        nearest = found[_gaps(frames, found).argmin(axis=1)]
        evidence = matches - doubt(frames, nearest) - STRETCH_DOUBT * stretch(starts, frames)
        evidence -= SIZE_DOUBT * abs(np.log(frame_radii(frames) / frame_radii(nearest)))
        evidence[~_plausible(frames, example, pyramid.size)] = 0
        # The doubtful wait for a later round, lest they take the place of a better neighbour.
        bar = max(LEAST_EVIDENCE, evidence.max() - PATIENCE)
        order = np.argsort(-evidence)[: np.count_nonzero(evidence > bar)]
        fresh = order[_apart(frames[order], found)][: MAX_COPIES - len(found)]
        waiting = starts[
            (evidence <= bar) & (evidence > LEAST_EVIDENCE - PATIENCE / 2) & (bar > LEAST_EVIDENCE)
        ]
        if len(found) < TEMPLATE_MEMBERS:
            look = Look(pyramid, np.concatenate([found, frames[fresh]])[:TEMPLATE_MEMBERS])
        found = np.concatenate([found, frames[fresh]])
        correlations = np.r_[correlations, matches[fresh]]
        waiting = waiting[_clear(waiting, found)] if len(fresh) else waiting[:0]
        starts = np.concatenate([_neighbours(look, frames[fresh], found), waiting])
    if spots is not None and len(found) > 2 and _disorder(found) > DISORDER_RAD:
        found = _best_turns(Look(pyramid, example[None]), found)
    return _settle(pyramid, found), correlations


def _disorder(frames: Array) -> float:
    """The usual angle by which N >= 2 frames are turned against their nearest neighbours."""
    (a, b), (c, d) = np.linalg.solve(frames[..., :2], _beside(frames)[..., :2]).transpose(1, 2, 0)
    return float(np.median(abs(np.arctan2(c - b, a + d))))


def _best_turns(look: Look, frames: Array) -> Array:
    """Frames at the turn that matches best: a nearly symmetric outline fits at several."""
    starts = np.repeat(frames[:SEEDS, None], len(TURNS), axis=1)
    starts[..., :2] = starts[..., :2] @ TURNS
    turned, correlations = look.align(starts.reshape(-1, 2, 3))
    best = correlations.reshape(len(starts), -1).argmax(axis=1)
    return np.concatenate([turned[np.arange(len(starts)) * len(TURNS) + best], frames[SEEDS:]])


def _beside(frames: Array) -> Array:
    """The nearest other frame to each."""
    return np.asarray(frames[np.argsort(_gaps(frames, frames))[:, 1]])


def _settle(pyramid: Pyramid, frames: Array) -> Array:
    """Frames that are already close, aligned to the mean of the first of them."""
    return mean_look(pyramid, frames[:TEMPLATE_MEMBERS]).align(pyramid, frames, 5)


def stretch(before: Array, after: Array) -> Array:
    """(N,) the logarithm of the most that any direction of each frame grew or shrank."""
    changes = np.linalg.svdvals(np.linalg.solve(before[..., :2], after[..., :2]))
    return np.asarray(abs(np.log(changes)).max(axis=1))


def irregularity(frames: Array) -> float:
    """The usual `stretch` between N >= 2 frames and their neighbours: large for chance matches."""
    return float(np.median(stretch(frames, _beside(frames))))


def _plausible(frames: Array, example: Array, size: tuple[int, ...]) -> Array:
    """Which frames are neither specks, nor slivers, nor mostly outside the picture."""
    squeeze = np.linalg.svdvals(np.linalg.solve(example[:, :2], frames[..., :2]))
    border = np.minimum(frames[..., 2], size - frames[..., 2]) / abs(frames[..., :2]).sum(axis=2)
    return np.asarray(
        (squeeze[:, 0] < MAX_SQUEEZE * squeeze[:, 1])
        & (2 * frame_radii(frames) > LEAST_SIDE)
        & (border.min(axis=1) > LEAST_INSIDE)
    )


def _gaps(frames: Array, others: Array) -> Array:
    """(N, M) how far the others' centres lie from each frame's, in its own half sizes."""
    offsets = others[:, :, 2].T - frames[:, :, 2:]
    return np.asarray(abs(np.linalg.inv(frames[..., :2]) @ offsets).max(axis=1))


def _clear(frames: Array, taken: Array) -> Array:
    """Which frames lie on none of those taken."""
    gaps = np.minimum(_gaps(frames, taken), _gaps(taken, frames).T)
    return np.asarray(gaps.min(axis=1, initial=np.inf) > SPACING)


def _apart(frames: Array, taken: Array, spacing: float = SPACING) -> Array:
    """The rows of frames, best first, that lie on none of those taken and on no better one."""
    rows = np.flatnonzero(_clear(frames, taken))
    gaps = _gaps(frames[rows], frames[rows])
    return np.asarray(rows[suppress(np.minimum(gaps, gaps.T) < spacing)])


def suppress(clashes: Array) -> Array:
    """Which of N things, best first, are kept if those that clash (N, N) with a kept one go."""
    kept = np.ones(len(clashes), bool)
    for row in range(len(clashes)):
        if kept[row]:
            kept[row + 1 :] &= ~clashes[row, row + 1 :]
    return kept


def _peaks(look: Look, frame: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """Frames like `frame` (2, 3) that match between two of its coordinates, and how well."""
    grid = look.coarse.grid
    steps = np.array([grid.xs[1] - grid.xs[0], grid.ys[1] - grid.ys[0]], float)
    xs, ys = (np.arange(*span) for span in zip(low, high, steps, strict=True))
    if len(xs) < len(grid.xs) or len(ys) < len(grid.ys):
        return np.zeros((0, 2, 3)), np.zeros(0)
    view = look.pyramid.read(frame[None], xs, ys)[0][0]
    blur = tuple(int(3 * SHADING * len(v)) | 1 for v in (grid.xs, grid.ys))
    view, pattern = (image - cv2.blur(image, blur) for image in (view, look.coarse.pictures[0]))
    match = cv2.matchTemplate(view, pattern, cv2.TM_CCORR_NORMED)
    peaks = (match > LEAST_PEAK) & (match >= cv2.dilate(match, np.ones((5, 5), np.uint8)))
    rows, columns = np.nonzero(peaks)
    frames = np.repeat(frame[None], len(rows), axis=0)
    frames[..., 2] += np.c_[xs[columns] - grid.xs[0], ys[rows] - grid.ys[0]] @ frame[:, :2].T
    return frames, match[peaks]


def _best_first(peaks: list[tuple[Array, Array]], most: int) -> Array:
    frames, matches = (np.concatenate(column) for column in zip(*peaks, strict=True))
    return np.asarray(frames[np.argsort(-matches)[:most]])


def _seeds(look: Look, example: Array) -> Array:
    peaks = [(np.zeros((0, 2, 3)), np.zeros(0))]
    reach = np.array(look.coarse.grid.reach)
    widest = np.sqrt(SEARCH_SAMPLES / np.prod(look.coarse.grid.counts)) * reach
    for size in SIZES:
        for squeeze in SQUEEZES:
            halves = np.diag(example) * size * np.array([squeeze, 1 / squeeze]) ** 0.5
            if 2 * halves.min() > LEAST_SIDE:
                low = -example[:, 2] / halves
                high = (look.pyramid.size - example[:, 2]) / halves
                low, high = np.maximum(low - 0.7, -widest), np.minimum(high + 0.7, widest)
                peaks.append(_peaks(look, np.c_[np.diag(halves), example[:, 2]], low, high))
    seeds = _best_first(peaks, 6 * SEEDS)
    return np.asarray(seeds[_apart(seeds, example[None], 0.5)[:SEEDS]])


def _turned(look: Look, hints: Array, found: Array) -> Array:
    """Starts at hints where the nearest copy, turned some way, matches very well."""
    if not len(hints):
        return hints
    starts = np.repeat(hints[:, None], len(TURNS), axis=1)
    starts[..., :2] = TURNS @ found[_gaps(hints, found).argmin(axis=1), None, :, :2]
    frames = look.coarse.align(look.pyramid, starts.reshape(-1, 2, 3), 6)
    doubts = STRETCH_DOUBT * stretch(starts.reshape(-1, 2, 3), frames)
    evidence = (look.coarse.correlations(look.pyramid, frames) - doubts).reshape(len(starts), -1)
    best = frames.reshape(starts.shape)[np.arange(len(starts)), evidence.argmax(axis=1)]
    return np.asarray(best[evidence.max(axis=1) > LEAST_TURNED])


def _neighbours(look: Look, frames: Array, taken: Array) -> Array:
    """Starts around frames, at places that are not taken."""
    reach, peaks = np.full(2, 2 * REACH + 1), [(frames[:0], np.zeros(0))]
    for frame in frames[_apart(frames, frames[:0], REACH)]:
        starts, matches = _peaks(look, frame, -reach, reach)
        free = _clear(starts, taken)
        peaks.append((starts[free], (matches - 0.03 * _gaps(frame[None], starts)[0])[free]))
    starts = _best_first(peaks, 4 * SEEDS)
    return np.asarray(starts[_apart(starts, starts[:0], 0.6)])
