"""Whether a nest has changed, judged on a small grid of its brightness.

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

Grid = NDArray[np.float32]

CELLS = 32  # a side; an egg is then three or four cells across
FAINTEST, PLAINEST = 4.0, 12.0  # grey levels: a cell that moved less never counts, and one that moved more always does
NOISE_MULTIPLE = 7  # of the median difference, which is about five standard deviations
SMALL_CELLS = 4  # part of an egg
WIDE_SHARE = 0.15  # of the nest: more than a sitter's head and neck
# A body that comes or goes changes a solid patch. A neck, or the outline of a bird who shuffles, changes thin strips.
SOLID_CELLS, SOLID_FILL, SOLID_SHARE = 5, 0.9, 0.025
STEEPEST_DRIFT = 1.25  # light that changed more than this changes what the detector sees
RESTLESS_MEMORY_S = 120
RESTLESS_SHARE = 0.3  # of the time: a cobweb in the wind, not a bird that comes or goes
BLANK_CONTRAST = 1.5  # grey levels across the whole picture


class Change(IntEnum):
    NONE = 0
    SMALL = 1
    """An egg, or a sitter's head: worth one look."""
    WIDE = 2
    """She shuffled or turned; or another bird sits much as she did."""
    LARGE = 3
    """A bird may have come or gone: worth watching closely."""


def is_blank(luma: Image) -> bool:
    """Darkness, a covered lens, or the flat grey or green of a broken stream."""
    return float(_grid(luma[::8, ::8]).std()) < BLANK_CONTRAST


class NestGauge:
    def __init__(self, polygon: Polygon) -> None:
        self._bounds = left, top, right, bottom = bounds(polygon)
        steps = [(index + 0.5) / CELLS for index in range(CELLS)]
        centres = ((left + x * (right - left), top + y * (bottom - top)) for y in steps for x in steps)
        inside = [index for index, point in enumerate(centres) if contains(polygon, point)]
        self._inside: NDArray[np.intp] = np.array(inside or range(CELLS * CELLS))
        self._restlessness = np.zeros(len(self._inside), np.float32)

    def read(self, luma: Image) -> Grid:
        return _grid(crop_pixels(luma, self._bounds)).take(self._inside)

    def compare(self, before: Grid, after: Grid, elapsed_s: float = 0) -> Change:
        """With `elapsed_s`, also learn which cells are always moving."""
        gain = min(max(_median((after + 1) / (before + 1)), 1 / STEEPEST_DRIFT), STEEPEST_DRIFT)
        difference = np.abs(after - before * gain)
        moved = difference > min(max(NOISE_MULTIPLE * _median(difference), FAINTEST), PLAINEST)
        if elapsed_s:
            self._restlessness += (moved - self._restlessness) * -math.expm1(-elapsed_s / RESTLESS_MEMORY_S)
        if np.count_nonzero(moved) < SMALL_CELLS:
            return Change.NONE
        telling = np.zeros((CELLS, CELLS), np.float32)
        telling.put(self._inside, moved & (self._restlessness < RESTLESS_SHARE))
        if np.count_nonzero(cv2.blur(telling, (SOLID_CELLS, SOLID_CELLS)) > SOLID_FILL) >= SOLID_SHARE * len(moved):
            return Change.LARGE
        return Change.WIDE if np.count_nonzero(telling) >= WIDE_SHARE * len(moved) else Change.SMALL


def _grid(luma: Image) -> Grid:
    height, width = luma.shape
    if min(height, width) >= 4 * CELLS:  # whole pixels to a cell, which OpenCV averages far faster
        top, left = height % CELLS // 2, width % CELLS // 2
        luma = luma[top : top + height - height % CELLS, left : left + width - width % CELLS]
    return cast(Grid, cv2.resize(luma, (CELLS, CELLS), interpolation=cv2.INTER_AREA).astype(np.float32))


def _median(values: Grid) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
