"""Where something has moved in a zone. A far bird is a few dozen pixels, so the grid is far finer than a nest's.

Each cell learns the several brightnesses that it usually has, so crops that sway in the wind soon stop counting.
"""

import math
from typing import cast

import cv2
import numpy as np

from trapnest.geometry import Polygon, Rect, within
from trapnest.pixels import Image
from trapnest_camera.views import crop_pixels

CELLS_ACROSS, SMALLEST_CELL_PX = 240, 4
MEMORY_S = 30.0  # something that stops becomes part of the scene within a tenth of this
FASTEST_LEARNING = 0.08  # below a tenth, so that a newcomer shows in two pictures however far apart they are
DEVIATIONS = 5
LEAST_SPREAD, MOST_SPREAD = 2.5, 25.0  # grey levels
_JOIN = np.ones((5, 5), np.uint8)  # a bird's head and body may move apart from each other
_SOLID = np.ones((2, 2), np.uint8)


class Motion:
    def __init__(self, polygon: Polygon, region: Rect) -> None:
        self._polygon, self._region = polygon, region
        self._scene = cv2.createBackgroundSubtractorMOG2(varThreshold=DEVIATIONS**2, detectShadows=False)
        self._scene.setVarMin(LEAST_SPREAD**2)
        self._scene.setVarMax(MOST_SPREAD**2)
        self._inside: Image = np.zeros((0, 0), np.uint8)

    def patches(self, luma: Image, elapsed_s: float) -> list[Rect]:
        """Largest first, in fractions of the whole picture."""
        grid = _cells(crop_pixels(luma, self._region))
        if grid.shape != self._inside.shape:
            self._inside = self._mask(*grid.shape)
            self._scene.apply(grid, learningRate=1)
            return []
        moved = self._scene.apply(grid, learningRate=min(-math.expm1(-elapsed_s / MEMORY_S), FASTEST_LEARNING))
        moved = cv2.morphologyEx(cv2.bitwise_and(moved, self._inside), cv2.MORPH_OPEN, _SOLID)
        if not cv2.countNonZero(moved):
            return []
        stats = cv2.connectedComponentsWithStats(cv2.morphologyEx(moved, cv2.MORPH_CLOSE, _JOIN))[2][1:]
        rows, columns = grid.shape
        return [
            within(self._region, (x / columns, y / rows, (x + width) / columns, (y + height) / rows))
            for x, y, width, height, _ in sorted(stats.tolist(), key=lambda patch: -patch[cv2.CC_STAT_AREA])
        ]

    def _mask(self, rows: int, columns: int) -> Image:
        low, high = np.array(self._region).reshape(2, 2)
        corners = (np.array(self._polygon) - low) / (high - low) * (columns, rows)
        return cast(Image, cv2.fillPoly(np.zeros((rows, columns), np.uint8), [corners.astype(np.int32)], (255,)))


def _cells(luma: Image) -> Image:
    """Whole pixels to a cell, which OpenCV averages far faster."""
    cell_px = min(max(max(luma.shape) // CELLS_ACROSS, SMALLEST_CELL_PX), *luma.shape)
    rows, columns = luma.shape[0] // cell_px, luma.shape[1] // cell_px
    whole = luma[: rows * cell_px, : columns * cell_px]
    return cast(Image, cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA))
