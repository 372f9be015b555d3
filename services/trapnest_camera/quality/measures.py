"""Measures the light, sharpness and detail of one nest's picture, on a small grey copy of it."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from trapnest.geometry import Polygon, Rect, contains, crop_region, within
from trapnest.pixels import Image

Values = NDArray[np.float32]

SIDE_PX = 64  # an egg is then about six pixels long, and sensor noise has been averaged away
CELLS = 16  # a side; a cell is a little smaller than an egg
FEWEST_CELLS = 24  # a sliver of a nest that has fewer is judged by its whole crop
STRONGEST_SHARE = 0.01  # of the pixels: about the outline of one egg


@dataclass(frozen=True)
class Measures:
    """Each array has a value for every cell of the nest, in grey levels from 0 to 255."""

    brightness: Values
    detail: Values
    """The mean absolute Laplacian, which is near zero on an even surface, however it is shaded."""
    sharpness: float
    """The strongest Laplacians over the strongest gradients. It falls as edges widen, whatever their contrast."""


def cells_inside(polygon: Polygon) -> NDArray[np.intp]:
    """The cells of a nest's crop that lie well inside the nest, so that nothing beyond its rim speaks for it."""
    region = crop_region(polygon)
    inside = []
    for index in range(CELLS * CELLS):
        x, y = (index % CELLS + 0.5) / CELLS, (index // CELLS + 0.5) / CELLS
        left, top, right, bottom = within(region, (x - 1 / CELLS, y - 1 / CELLS, x + 1 / CELLS, y + 1 / CELLS))
        if all(contains(polygon, corner) for corner in ((left, top), (right, top), (right, bottom), (left, bottom))):
            inside.append(index)
    return np.array(inside if len(inside) >= FEWEST_CELLS else range(CELLS * CELLS))


def cells_under(box: Rect, region: Rect, inside: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Which of a nest's cells a box touches. The box and the crop's region are in fractions of the whole picture."""
    width, height = (region[2] - region[0]) / CELLS, (region[3] - region[1]) / CELLS
    lefts, tops = region[0] + inside % CELLS * width, region[1] + inside // CELLS * height
    return (lefts <= box[2]) & (lefts + width >= box[0]) & (tops <= box[3]) & (tops + height >= box[1])


def measure(crop: Image, inside: NDArray[np.intp]) -> Measures:
    sampled = cv2.resize(crop, (2 * SIDE_PX, 2 * SIDE_PX), interpolation=cv2.INTER_LINEAR)
    grey = _shrunk(cv2.cvtColor(sampled, cv2.COLOR_BGR2GRAY).astype(np.float32), SIDE_PX)
    smooth = cast(Values, cv2.GaussianBlur(grey, (3, 3), 0))  # or noise would pass for detail
    # The outermost pixels are left out, since a gradient that ends at the crop's side would look like a sharp edge.
    laplacian = np.abs(cast(Values, cv2.Laplacian(smooth, cv2.CV_32F)))[2:-2, 2:-2]
    gradient = np.abs(smooth[2:-2, 3:-1] - smooth[2:-2, 1:-3]) + np.abs(smooth[3:-1, 2:-2] - smooth[1:-3, 2:-2])
    padded = cast(Values, cv2.copyMakeBorder(laplacian, 2, 2, 2, 2, cv2.BORDER_REPLICATE))
    return Measures(
        brightness=_shrunk(grey, CELLS).take(inside),
        detail=_shrunk(padded, CELLS).take(inside),
        sharpness=_strongest(laplacian) / max(_strongest(gradient), 1),
    )


def _shrunk(values: Values, side: int) -> Values:
    return cast(Values, cv2.resize(values, (side, side), interpolation=cv2.INTER_AREA))


def _strongest(values: Values) -> float:
    rank = round(values.size * (1 - STRONGEST_SHARE))
    return float(np.partition(values, rank, axis=None)[rank])
