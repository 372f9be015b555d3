"""Defines a training sample, and cuts windows from it by an affine warp that carries its boxes along."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from trapnest.pixels import Image
from trapnest_trainer.arrays import Array, Size, box_sides

# How much of a box a window must show. Between the two shares the box is ignored: a sliver of a bird at a window's
# edge looks like a piece of wall, and taught as a bird it makes birds of walls.
POSITIVE_SHARE = 0.5
BACKGROUND_SHARE = 0.12
MIN_BOX_SIDE_PX = 3  # a thinner box is ignored too
MIN_AREA_SCALE = 0.3  # below this, bilinear interpolation would skip pixels, so the picture is halved first


@dataclass
class TrainingSample:
    """An image with its ground-truth boxes, in pixels."""

    image: Image
    corners: Array
    """A row of left, top, right and bottom for each box."""
    class_ids: NDArray[np.int64]
    ignored: Array = field(default_factory=lambda: np.zeros((0, 5)))
    """A row of corners and class for each object that barely shows. The loss takes it neither as there nor absent."""
    _half_size: "TrainingSample | None" = field(default=None, init=False, repr=False)

    @staticmethod
    def background(image: Image) -> "TrainingSample":
        """Returns a sample with no boxes."""
        return TrainingSample(image, np.zeros((0, 4)), np.zeros(0, np.int64))

    @property
    def size(self) -> Array:
        """The width and the height."""
        return np.array(self.image.shape[1::-1], float)

    @property
    def box_sizes(self) -> Array:
        """The square root of each box's area."""
        return np.asarray(np.sqrt(box_sides(self.corners).prod(1)))

    @property
    def has_boxes(self) -> bool:
        return len(self.class_ids) > 0

    @property
    def has_ignored(self) -> bool:
        return len(self.ignored) > 0

    def mirrored(self) -> "TrainingSample":
        width = self.size[0]
        left, top, right, bottom = self.corners.T
        corners = np.column_stack([width - right, top, width - left, bottom])
        return TrainingSample(np.ascontiguousarray(self.image[:, ::-1]), corners, self.class_ids)

    def window(self, centre: Array, linear: Array, size: Size, fill: float | Image = 0) -> "TrainingSample":
        """Returns what a window of this size shows, once the image is mapped by the 2x2 `linear` about `centre`.

        Beyond the image it shows `fill`: a grey level, or a backdrop of the window's size, which is drawn on.
        """
        if abs(np.linalg.det(linear)) < MIN_AREA_SCALE and self.size.min() >= 4:
            return self._halved().window(centre / 2, linear * 2, size, fill)
        shift = np.array(size) / 2 - linear @ centre
        image = _warp(self.image, linear, shift, size, fill)

        boxes = np.vstack([np.column_stack([self.corners, self.class_ids]), self.ignored])
        corners, visible_share = _warp_boxes(boxes[:, :4], linear, shift, size)
        boxes[:, :4] = corners
        was_positive = np.arange(len(boxes)) < len(self.class_ids)
        is_thick_enough = box_sides(corners).min(1) >= MIN_BOX_SIDE_PX
        is_positive = was_positive & is_thick_enough & (visible_share >= POSITIVE_SHARE)
        is_ignored = ~is_positive & (visible_share > BACKGROUND_SHARE)
        return TrainingSample(image, boxes[is_positive, :4], boxes[is_positive, 4].astype(np.int64), boxes[is_ignored])

    def _halved(self) -> "TrainingSample":
        """Returns the next level of an image pyramid, which is kept for later windows."""
        if self._half_size is None:
            image = np.asarray(cv2.resize(self.image, None, fx=0.5, fy=0.5), np.uint8)
            self._half_size = TrainingSample(image, self.corners / 2, self.class_ids, self.ignored / (2, 2, 2, 2, 1))
        return self._half_size


def _warp(image: Image, linear: Array, shift: Array, size: Size, fill: float | Image) -> Image:
    matrix = np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5])  # OpenCV counts from pixels' centres
    if isinstance(fill, np.ndarray):
        warped = cv2.warpAffine(image, matrix, size, fill, borderMode=cv2.BORDER_TRANSPARENT)
    else:
        warped = cv2.warpAffine(image, matrix, size, borderValue=(fill,) * 3)
    return np.asarray(warped, np.uint8)


def _warp_boxes(corners: Array, linear: Array, shift: Array, size: Size) -> tuple[Array, Array]:
    """Returns each box in the window, cut at its edges, and the share of the box that shows.

    It maps the ellipse in a box. Birds and eggs are nearer to that than to a box, whose turned corners swell it.
    """
    centres = (corners[:, :2] + corners[:, 2:]) / 2 @ linear.T + shift
    radii = np.sqrt((box_sides(corners) / 2) ** 2 @ (linear**2).T)
    clipped = np.hstack([centres - radii, centres + radii]).clip(0, [*size, *size])
    most_that_could_show = np.minimum(4 * radii.prod(1), size[0] * size[1]).clip(1)
    return clipped, box_sides(clipped).prod(1) / most_that_could_show
