"""Measures how much a nest has changed, by frame differencing on a small grid of its brightness.

Each cell averages many pixels, which removes sensor noise and the pulse at each keyframe. Drifting light is divided
out. What is left is compared with the noise in that same comparison, so the test needs no tuning for a camera.
"""

import math
from enum import IntEnum
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from trapnest.geometry import Polygon, bounds, contains
from trapnest.pixels import Image
from trapnest_camera.views import crop_pixels

LumaGrid = NDArray[np.float32]
"""The mean brightness of each cell."""

GRID_CELLS = 32  # on a side; an egg is then three or four cells across
MIN_THRESHOLD = 4.0  # grey levels; a cell that differs less never counts as changed
MAX_THRESHOLD = 12.0  # grey levels; a cell that differs more always does
NOISE_MULTIPLE = 7  # of the median difference, which is about five standard deviations
MAX_LIGHT_GAIN = 1.25  # light that changed by a larger ratio changes what the detector sees
SMALL_CHANGE_CELLS = 4  # part of an egg
WIDE_CHANGE_SHARE = 0.15  # of the nest: more than a sitter's head and neck
# A body that comes or goes changes a solid patch. A neck, or the outline of a bird who shuffles, changes thin strips.
SOLID_WINDOW_CELLS = 5  # on a side
SOLID_WINDOW_FILL = 0.9  # the share of a window's cells that must have changed
LARGE_CHANGE_SHARE = 0.025  # of the nest's cells, each at the centre of a solid window
ACTIVITY_TIME_CONSTANT_S = 120  # a shorter one masks a cobweb sooner, but also a bird who lingers
MASKED_ACTIVITY = 0.3  # a cell that changes for this share of the time shows a cobweb in the wind, not a bird
BLANK_CONTRAST = 1.5  # grey levels of standard deviation across the whole picture
BLANK_STRIDE_PX = 8  # a sample of the pixels is enough to tell a blank picture
MIN_WHOLE_CELL_PX = 4  # with smaller cells, trimming the picture to whole cells would lose too much of it


class ChangeLevel(IntEnum):
    """How much of a nest differs between two pictures."""

    NONE = 0
    SMALL = 1
    """An egg or a sitter's head has moved, which is worth one look."""
    WIDE = 2
    """The sitter has shuffled or turned, or another bird sits much as she did."""
    LARGE = 3
    """A bird may have come or gone, which is worth decoding every packet."""


def is_blank(luma: Image) -> bool:
    """Returns whether a picture shows only darkness, a covered lens, or the flat grey or green of a broken stream."""
    sample = luma[::BLANK_STRIDE_PX, ::BLANK_STRIDE_PX]
    return float(_to_grid(sample).std()) < BLANK_CONTRAST


class NestDifferencer:
    """Compares pictures of one nest. It learns a motion mask of the cells that are always changing."""

    def __init__(self, polygon: Polygon) -> None:
        self._bounds = bounds(polygon)
        self._nest_cells = _cells_in(polygon)
        self._activity = np.zeros(len(self._nest_cells), np.float32)
        """An exponential moving average of how often each cell changes."""

    def grid_of(self, luma: Image) -> LumaGrid:
        """Returns the brightness of the nest's cells in a whole picture."""
        return _to_grid(crop_pixels(luma, self._bounds)).take(self._nest_cells)

    def compare(self, before: LumaGrid, after: LumaGrid, elapsed_s: float = 0) -> ChangeLevel:
        """Returns how much two grids differ. With `elapsed_s`, it also learns which cells are always changing."""
        light_ratio = _median((after + 1) / (before + 1))
        gain = min(max(light_ratio, 1 / MAX_LIGHT_GAIN), MAX_LIGHT_GAIN)
        difference = np.abs(after - before * gain)
        threshold = min(max(NOISE_MULTIPLE * _median(difference), MIN_THRESHOLD), MAX_THRESHOLD)
        changed = difference > threshold
        if elapsed_s:
            weight = -math.expm1(-elapsed_s / ACTIVITY_TIME_CONSTANT_S)
            self._activity += (changed - self._activity) * weight
        if np.count_nonzero(changed) < SMALL_CHANGE_CELLS:
            return ChangeLevel.NONE
        return self._level_of(changed)

    def _level_of(self, changed: NDArray[np.bool_]) -> ChangeLevel:
        unmasked = np.zeros((GRID_CELLS, GRID_CELLS), np.float32)
        unmasked.put(self._nest_cells, changed & (self._activity < MASKED_ACTIVITY))
        solid = cv2.blur(unmasked, (SOLID_WINDOW_CELLS, SOLID_WINDOW_CELLS)) > SOLID_WINDOW_FILL
        if np.count_nonzero(solid) >= LARGE_CHANGE_SHARE * len(changed):
            return ChangeLevel.LARGE
        if np.count_nonzero(unmasked) >= WIDE_CHANGE_SHARE * len(changed):
            return ChangeLevel.WIDE
        return ChangeLevel.SMALL


def _cells_in(polygon: Polygon) -> NDArray[np.intp]:
    """Returns the indices of the cells whose centres lie in the polygon, or of all cells if none does."""
    left, top, right, bottom = bounds(polygon)
    steps = [(index + 0.5) / GRID_CELLS for index in range(GRID_CELLS)]
    centres = ((left + x * (right - left), top + y * (bottom - top)) for y in steps for x in steps)
    inside = [index for index, point in enumerate(centres) if contains(polygon, point)]
    if not inside:
        return np.arange(GRID_CELLS * GRID_CELLS)
    return np.array(inside)


def _to_grid(luma: Image) -> LumaGrid:
    height, width = luma.shape
    if min(height, width) >= MIN_WHOLE_CELL_PX * GRID_CELLS:
        # OpenCV averages far faster with a whole number of pixels to a cell.
        spare_rows = height % GRID_CELLS
        spare_columns = width % GRID_CELLS
        top = spare_rows // 2
        left = spare_columns // 2
        luma = luma[top : top + height - spare_rows, left : left + width - spare_columns]
    grid = cv2.resize(luma, (GRID_CELLS, GRID_CELLS), interpolation=cv2.INTER_AREA)
    return cast(LumaGrid, grid.astype(np.float32))


def _median(values: LumaGrid) -> float:
    middle = len(values) // 2
    return float(np.partition(values, middle)[middle])
