"""Fill the hidden parts of a rectified wall from its other bays and storeys.

A few moves map the wall nearly onto itself: shifts along or up, and mirror images about an upright
axis. Each hidden place takes the median of the three that fit best around it, in the tone of its
surroundings.

A cost is the difference between the wall and its copy, over that between the wall and plain wall.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.derived.texturing.filling import shrunk, spread
from sceneshape.derived.warping import look_up

ROUNDS, LEAST_GAIN = 2, 0.04  # a round copies what the last one filled, if that was this share
GAP = 4.0  # metres of a usual gap
LEAST_SHIFT = 0.5  # metres
PLINTH = 0.8  # metres at the foot, which no storey repeats
WRONG, DOUBT = 1.4, 0.08  # the cost of an untested copy, and its weight beside all that is seen
PROOF = 0.2  # of that weight: the detail that a move must bring onto like detail
NOISE = 4.0  # levels by which even the best copy differs
GROUND_FLOOR = (3.5, 0.6)  # its metres, and the added cost of filling it from above
NEAR, FAR = 0.7, 0.1  # metres round a place that judge its copy, and the weight of the whole wall
WORST = (1.05, 1.3)  # the costs between which a copy fades into the plain wall
SPREAD = 1.5  # the second and third copy may cost this many times as much as the first
MOST_TONE = 25.0  # levels: a larger difference is no matter of light


class Family(NamedTuple):
    axis: int  # 0 moves along the wall, and 1 up
    sign: int  # -1 mirrors
    tried: int  # so many of its moves
    cost: float  # added: storeys differ more than bays


FAMILIES = (Family(0, 1, 7, 0.0), Family(0, -1, 2, 0.05), Family(1, 1, 4, 0.1))


@dataclass(frozen=True, eq=False)
class _Small:
    """The wall in a grid of cells."""

    colours: Array  # (h, w, 3) float32
    known: Array  # (h, w) bool: some of the cell is seen
    whole: Array  # (h, w) bool: so are its neighbours, and it may be copied
    plain: Array  # (h, w, 3)
    density: Array  # (2,) cells a metre, along and up

    @property
    def plinth(self) -> int:
        """The row at which it starts."""
        return max(len(self.known) - round(PLINTH * self.density[1]), 2)


def fill_from_repeats(image: Array, seen: Array, plain: Array, metres: Array) -> Array:
    """Paint what the uint8 mask `seen` lacks, wherever the wall repeats. `metres` is its size.

    `plain` is a small picture of the wall without openings, which a copy has to beat. Moves are
    found and judged at its size. Returns `seen` with the places whose copies are sure.
    """
    size, seen = plain.shape[1::-1], seen.copy()
    # Where the wall is seen, `plain` follows it closely. Across a gap it only knows the rows.
    plain = cv2.blur(plain, (int(GAP * size[0] / metres[0]) | 1, 1))
    for _ in range(ROUNDS):
        colours, known = shrunk(image, seen, size)
        whole = cv2.erode(known.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
        wall = _Small(colours, known, whole, plain, size / metres)
        found = list(_moves(wall))
        if not found:
            break
        before = cv2.countNonZero(seen)
        _paste(image, seen, wall, *map(np.array, zip(*found, strict=True)))
        after = cv2.countNonZero(seen)
        if min(after - before, seen.size - after) < LEAST_GAIN * seen.size:
            break
    return seen


def _moves(wall: _Small) -> Iterator[tuple[Array, float]]:
    """The moves that fit well and show much, as affine maps (2, 3) of cells, with added costs."""
    known = wall.known.astype(np.float32)
    layers = known, wall.colours * known[..., None], (wall.colours - wall.plain) * known[..., None]
    doubt = DOUBT * ((layers[2] ** 2).sum() + NOISE**2 * known.sum()) + 1
    along = _pair_sums(*(layer.swapaxes(0, 1) for layer in layers))
    pairs = along, _pair_sums(*(layer[: wall.plinth] for layer in layers))
    for axis, sign, tried, added in FAMILIES:
        index = np.arange(len(pairs[axis][0]))
        offsets = (index - sign * index[:, None]).ravel()
        steps = np.arange(offsets.min(), offsets.max() + 1)
        errors, plain, shared, shown = (
            np.bincount(offsets - steps[0], p.ravel()) for p in pairs[axis]
        )
        costs = np.sqrt((errors.clip(0) + WRONG**2 * doubt) / (plain + doubt))
        merits = (WRONG - costs - added) * shown**0.4
        merits *= shared > PROOF * doubt  # any move fits where the wall is blank
        merits *= (sign < 0) | (abs(steps) >= LEAST_SHIFT * wall.density[axis])
        before, here, after = costs[:-2], costs[1:-1], costs[2:]
        merits = merits[1:-1] * (here < before) * (here <= after)
        fractions = (before - after) / np.maximum(2 * (before - 2 * here + after), 1e-9)
        for best in np.argsort(-merits)[: min(tried, (merits > 0).sum())]:
            move = np.eye(2, 3)
            move[axis, [axis, 2]] = sign, steps[best + 1] + fractions[best]
            yield move, added


def _pair_sums(seen: Array, colours: Array, details: Array) -> tuple[Array, ...]:
    """Sums (n, n) over the cells that two of n lines both show.

    They are of the squared difference, of the first one's squared detail and of the product of
    their details. The last counts the cells that only the second one shows.
    """
    squares, energy = (np.vecdot(each, each) @ seen.T for each in (colours, details))
    colours, details = (each.reshape(len(seen), -1) for each in (colours, details))
    errors = squares + squares.T - 2 * colours @ colours.T
    return errors, energy, details @ details.T, (1 - seen) @ seen.T


def _paste(image: Array, seen: Array, wall: _Small, moves: Array, added: Array) -> None:
    """Paint the hidden pixels that the moves (K, 2, 3) show, and add the sure ones to `seen`."""
    size, full = wall.known.shape[::-1], seen.shape[::-1]
    picture, flags = np.dstack([wall.colours, wall.whole]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    copies = np.array([cv2.warpAffine(picture, move, size, flags=flags) for move in moves])
    rises, rows = moves[:, 1, 2, None], np.arange(size[1])
    copies[(rises != 0) & (rows + rises > wall.plinth - 1), :, 3] = 0
    costs = _local_costs(wall, copies) + added.astype(np.float32)[:, None, None]
    costs[(rises != 0) & (size[1] - rows < GROUND_FLOOR[0] * wall.density[1])] += GROUND_FLOOR[1]
    chosen, lowest = _best_three(costs)
    valid = np.isfinite(lowest).view(np.uint8) * np.uint8(255)
    mask = cv2.resize(valid, full, interpolation=cv2.INTER_NEAREST_EXACT) & ~seen
    x, y, width, height = cv2.boundingRect(mask)
    if not width:
        return
    part, scale = np.s_[y : y + height, x : x + width], np.divide(full, size)
    # Beside the picture stands its mirror image, in which a mirroring is a shift too.
    source, shifts = cv2.hconcat([image, cv2.flip(image, 1)]), moves[..., 2] * scale + (x, y)
    mirrored = moves[:, 0, 0] < 0
    shifts[mirrored, 0] = 2 * (full[0] + x) - scale[0] - shifts[mirrored, 0]
    shifts = shifts.round().astype(np.int16)

    def pasted(choice: Array) -> Array:
        field = cv2.resize(shifts[choice], full, interpolation=cv2.INTER_NEAREST_EXACT)[part]
        return look_up(source, field, cv2.INTER_NEAREST | cv2.WARP_RELATIVE_MAP)

    shares: Array = np.clip((WORST[1] - lowest) / (WORST[1] - WORST[0]), 0, 1)
    cells = chosen * wall.known.size + np.arange(wall.known.size).reshape(chosen.shape[1:])
    misfit = wall.colours - _median(*copies.reshape(-1, 4).take(cells, axis=0))[..., :3]
    tone = spread(misfit.clip(-MOST_TONE, MOST_TONE), wall.known & (shares > 0))
    tone, shares = cv2.resize(tone.astype(np.int16), full)[part], cv2.resize(shares, full)[part]
    copy = cv2.add(_median(*map(pasted, chosen)), tone, dtype=cv2.CV_8U)
    cv2.copyTo(cv2.blendLinear(copy, image[part], shares, 1 - shares), mask[part], image[part])
    seen[part] |= mask[part] * (shares > 0.5)


def _local_costs(wall: _Small, copies: Array) -> Array:
    """(K, h, w) the costs around each cell of copies (K, h, w, 4), whose last channel is a mask."""
    valid = copies[..., 3] > 0.9
    sums = np.empty((2, *valid.shape), np.float32)
    sums[0] = [_difference(cv2.cvtColor(c, cv2.COLOR_RGBA2RGB), wall.colours) for c in copies]
    sums[1] = contrast = _difference(wall.plain, wall.colours)
    sums *= valid & wall.known
    across, up = map(_pooling, wall.known.shape[::-1], NEAR * wall.density)
    errors, plain = up @ sums @ across + FAR * sums.mean(axis=(2, 3), keepdims=True)
    doubt = 0.2 * DOUBT * contrast[wall.known].mean()
    return np.where(valid, (errors + WRONG * doubt) / (plain + doubt), np.float32(np.inf))


def _best_three(costs: Array) -> tuple[Array, Array]:
    """(3, h, w) each cell's three cheapest, or its cheapest thrice; and the cost (h, w) of that."""
    chosen, lowest = [], []
    for _ in range(3):
        lowest.append(costs.min(axis=0))
        chosen.append((costs == lowest[-1]).argmax(axis=0))
        np.put_along_axis(costs, chosen[-1][None], np.inf, axis=0)
    return np.where(lowest[2] < SPREAD * lowest[0], chosen, chosen[0]), lowest[0]


def _difference(a: Array, b: Array) -> Array:
    """(h, w) the mean difference between two float32 pictures, with NOISE."""
    return cv2.transform(cv2.absdiff(a, b), np.array([[1 / 3, 1 / 3, 1 / 3, NOISE]]))


def _median(a: Array, b: Array, c: Array) -> Array:
    return cv2.max(cv2.min(a, b), cv2.min(cv2.max(a, b), c))


def _pooling(count: int, reach: float) -> Array:
    """(count, count) weights that average a line of cells, with long tails."""
    steps = np.arange(count, dtype=np.float32) / np.float32(reach)
    weights = 1 / (1 + (steps[:, None] - steps) ** 2) ** 2
    return np.asarray(weights / weights.sum(axis=1).max())
