"""A picture with its boxes, and the windows that training cuts from it."""

import math
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from trapnest.pixels import Image

Floats = NDArray[Any]
Random = np.random.Generator

# A sliver of a bird at a window's edge looks like a piece of wall. Taught as a bird, it makes birds of walls.
SURE_SHARE, BACKGROUND_SHARE = 0.5, 0.12  # of a box that a window cuts; between them it is taught neither way
MIN_SIDE_PX = 3


@dataclass
class Example:
    image: Image
    corners: Floats  # a row of left, top, right, bottom for each box, in pixels
    kinds: NDArray[np.int64]  # each box's class
    doubtful: Floats = field(default_factory=lambda: np.zeros((0, 5)))  # the corners and class of what barely shows
    _halved: "Example | None" = field(default=None, init=False, repr=False)

    @property
    def size(self) -> Floats:
        return np.array(self.image.shape[1::-1], float)

    @property
    def box_sizes(self) -> Floats:
        return np.asarray(np.sqrt((self.corners[:, 2:] - self.corners[:, :2]).prod(1)))

    def mirrored(self) -> "Example":
        corners = self.corners[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (self.size[0], 0, self.size[0], 0)
        return Example(np.ascontiguousarray(self.image[:, ::-1]), corners, self.kinds)

    def window(self, centre: Floats, linear: Floats, size: tuple[int, int], fill: float | Image = 0) -> "Example":
        """What a window of this width and height shows, once the picture is mapped by `linear` about `centre`.

        Beyond the picture it shows `fill`: a grey, or a backdrop of the window's size, which is drawn on.
        """
        if abs(np.linalg.det(linear)) < 0.3 and self.size.min() >= 4:  # interpolation would skip pixels
            if self._halved is None:
                half = np.asarray(cv2.resize(self.image, None, fx=0.5, fy=0.5), np.uint8)
                self._halved = Example(half, self.corners / 2, self.kinds, self.doubtful / (2, 2, 2, 2, 1))
            return self._halved.window(centre / 2, linear * 2, size, fill)
        shift = np.array(size) / 2 - linear @ centre
        matrix = np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5])  # OpenCV counts from pixels' centres
        if isinstance(fill, np.ndarray):
            warped = cv2.warpAffine(self.image, matrix, size, fill, borderMode=cv2.BORDER_TRANSPARENT)
        else:
            warped = cv2.warpAffine(self.image, matrix, size, borderValue=(fill,) * 3)
        image = np.asarray(warped, np.uint8)
        boxes = np.vstack([np.column_stack([self.corners, self.kinds]), self.doubtful])
        # Birds and eggs are nearer to the ellipse in a box than to the box, whose turned corners would swell it.
        middles = (boxes[:, :2] + boxes[:, 2:4]) / 2 @ linear.T + shift
        radii = np.sqrt(((boxes[:, 2:4] - boxes[:, :2]) / 2) ** 2 @ (linear**2).T)
        boxes[:, :4] = np.hstack([middles - radii, middles + radii]).clip(0, [*size, *size])
        sides = boxes[:, 2:4] - boxes[:, :2]
        shown = sides.prod(1) / np.minimum(4 * radii.prod(1), size[0] * size[1]).clip(1)
        sure = (shown >= SURE_SHARE) & (sides.min(1) >= MIN_SIDE_PX) & (np.arange(len(boxes)) < len(self.kinds))
        return Example(
            image, boxes[sure, :4], boxes[sure, 4].astype(np.int64), boxes[~sure & (shown > BACKGROUND_SHARE)]
        )


def log_uniform(random: Random, low: float, high: float) -> float:
    return low * math.pow(high / low, random.random())


def turning(angle: float) -> Floats:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
