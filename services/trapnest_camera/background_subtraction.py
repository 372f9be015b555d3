"""Finds where something has moved in a zone, by background subtraction with a mixture of Gaussians (MOG2).

Each cell learns the several brightnesses that it usually has, so plants that sway in the wind soon stop counting.
A far bird is a few dozen pixels, so the grid is far finer than a nest's.
"""

import math
from typing import cast

import cv2
import numpy as np

from trapnest.geometry import Polygon, Rect, within
from trapnest.pixels import Image
from trapnest_camera.views import crop_pixels

CELLS_ACROSS = 240  # along the zone's longer side; more would find smaller birds, at more cost
MIN_CELL_PX = 4  # on a side, so that a cell averages sensor noise away
TIME_CONSTANT_S = 30.0  # something that stops becomes part of the background within a tenth of this
MAX_LEARNING_RATE = 0.08  # below a tenth, so that a newcomer shows in two pictures however far apart they are
THRESHOLD_DEVIATIONS = 5  # a cell is foreground this many standard deviations from all its usual brightnesses
MIN_DEVIATION = 2.5  # grey levels; keeps a very even cell from reacting to noise
MAX_DEVIATION = 25.0  # grey levels; keeps a very restless cell from hiding a bird
_OPENING_KERNEL = np.ones((2, 2), np.uint8)  # removes lone cells
_CLOSING_KERNEL = np.ones((5, 5), np.uint8)  # joins a bird's head and body, which may move apart from each other


class BackgroundSubtractor:
    """The background model of one zone. `region` is the part of the picture that holds its polygon."""

    def __init__(self, polygon: Polygon, region: Rect) -> None:
        self._polygon = polygon
        self._region = region
        self._model = cv2.createBackgroundSubtractorMOG2(varThreshold=THRESHOLD_DEVIATIONS**2, detectShadows=False)
        self._model.setVarMin(MIN_DEVIATION**2)
        self._model.setVarMax(MAX_DEVIATION**2)
        self._zone_mask: Image = np.zeros((0, 0), np.uint8)

    def moving_boxes(self, luma: Image, elapsed_s: float) -> list[Rect]:
        """Returns a box around each thing that has moved, largest first, in fractions of the whole picture."""
        grid = _to_grid(crop_pixels(luma, self._region))
        if grid.shape != self._zone_mask.shape:  # the first picture, or the first of a new size
            self._zone_mask = self._draw_mask(*grid.shape)
            self._model.apply(grid, learningRate=1)
            return []
        learning_rate = min(-math.expm1(-elapsed_s / TIME_CONSTANT_S), MAX_LEARNING_RATE)
        foreground = self._model.apply(grid, learningRate=learning_rate)
        foreground = cv2.bitwise_and(foreground, self._zone_mask)
        foreground = cv2.morphologyEx(foreground, cv2.MORPH_OPEN, _OPENING_KERNEL)
        if not cv2.countNonZero(foreground):
            return []
        foreground = cv2.morphologyEx(foreground, cv2.MORPH_CLOSE, _CLOSING_KERNEL)
        _, _, stats, _ = cv2.connectedComponentsWithStats(foreground)
        components = stats[1:].tolist()  # the first is the background
        components.sort(key=lambda component: -component[cv2.CC_STAT_AREA])
        rows, columns = grid.shape
        return [
            within(self._region, (x / columns, y / rows, (x + width) / columns, (y + height) / rows))
            for x, y, width, height, _ in components
        ]

    def _draw_mask(self, rows: int, columns: int) -> Image:
        top_left, bottom_right = np.array(self._region).reshape(2, 2)
        corners = (np.array(self._polygon) - top_left) / (bottom_right - top_left) * (columns, rows)
        mask = np.zeros((rows, columns), np.uint8)
        return cast(Image, cv2.fillPoly(mask, [corners.astype(np.int32)], (255,)))


def _to_grid(luma: Image) -> Image:
    """Shrinks a picture with a whole number of pixels to a cell, which OpenCV averages far faster."""
    height, width = luma.shape
    wanted_cell_px = max(max(height, width) // CELLS_ACROSS, MIN_CELL_PX)
    cell_px = min(wanted_cell_px, height, width)
    rows = height // cell_px
    columns = width // cell_px
    trimmed = luma[: rows * cell_px, : columns * cell_px]
    return cast(Image, cv2.resize(trimmed, (columns, rows), interpolation=cv2.INTER_AREA))
