"""Finds where two crops of one nest differ, by frame differencing on a small grid of their colours."""

import math

import numpy as np
from numpy.typing import NDArray

from trapnest.geometry import Rect
from trapnest.pixels import Image
from trapnest.vision.native import resize

ColourGrid = NDArray[np.float32]
"""The mean blue, green and red of each cell."""
ChangeMask = NDArray[np.bool_]
"""Whether each cell has changed."""

GRID_CELLS = 48  # on a side; the smallest egg that can be counted covers a few
NOISE_MULTIPLE = 7  # of the median difference, which is about five standard deviations
MIN_THRESHOLD = 4.0  # grey levels; a cell that differs less never counts as changed
MAX_THRESHOLD = 12.0  # grey levels; a cell that differs more always does
MAX_LIGHT_GAIN = 1.25  # light that changed by a larger ratio makes another picture


def colour_grid(image: Image) -> ColourGrid:
    doubled = resize(image, 2 * GRID_CELLS, 2 * GRID_CELLS).astype(np.float32)
    return resize(doubled, GRID_CELLS, GRID_CELLS)


def change_mask(before: ColourGrid, after: ColourGrid) -> ChangeMask:
    """Returns which cells have changed, once drifting light is divided out."""
    ratios = (after[::2, ::2] + 1) / (before[::2, ::2] + 1)
    gains = np.median(ratios.reshape(-1, 3), axis=0).clip(1 / MAX_LIGHT_GAIN, MAX_LIGHT_GAIN)
    difference = np.abs(after - before * gains).mean(2)
    threshold = np.clip(NOISE_MULTIPLE * np.median(difference), MIN_THRESHOLD, MAX_THRESHOLD)
    return np.asarray(difference > threshold)


def mask_under(mask: ChangeMask, box: Rect) -> ChangeMask:
    """Returns the cells that a box touches, of which there is always one."""
    left = min(max(int(box[0] * GRID_CELLS), 0), GRID_CELLS - 1)
    top = min(max(int(box[1] * GRID_CELLS), 0), GRID_CELLS - 1)
    right = max(math.ceil(box[2] * GRID_CELLS), left + 1)
    bottom = max(math.ceil(box[3] * GRID_CELLS), top + 1)
    return mask[top:bottom, left:right]
