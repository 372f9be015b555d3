"""Where two crops of one nest differ, judged on a small grid of their colours."""

import math

import numpy as np
from numpy.typing import NDArray

from trapnest.geometry import Rect
from trapnest.pixels import Image
from trapnest.vision.native import resize

Grid = NDArray[np.float32]
Changes = NDArray[np.bool_]

CELLS = 48  # a side; the smallest egg that can be counted covers a few
NOISE_MULTIPLE = 7  # of the median difference, which is about five standard deviations
FAINTEST, PLAINEST = (
    4.0,
    12.0,
)  # grey levels: a cell that differs less never counts, and one that differs more always does
STEEPEST_DRIFT = 1.25  # light that changed more than this makes another picture


def grid_of(image: Image) -> Grid:
    return resize(resize(image, 2 * CELLS, 2 * CELLS).astype(np.float32), CELLS, CELLS)


def changes(before: Grid, after: Grid) -> Changes:
    """Returns which cells have changed, once drifting light is divided out."""
    ratios = (after[::2, ::2] + 1) / (before[::2, ::2] + 1)
    gains = np.median(ratios.reshape(-1, 3), axis=0).clip(1 / STEEPEST_DRIFT, STEEPEST_DRIFT)
    difference = np.abs(after - before * gains).mean(2)
    return np.asarray(difference > np.clip(NOISE_MULTIPLE * np.median(difference), FAINTEST, PLAINEST))


def under(changed: Changes, box: Rect) -> Changes:
    """The cells that a box touches, of which there is always one."""
    left, top = (min(max(int(edge * CELLS), 0), CELLS - 1) for edge in box[:2])
    right, bottom = (math.ceil(edge * CELLS) for edge in box[2:])
    return changed[top : max(bottom, top + 1), left : max(right, left + 1)]
