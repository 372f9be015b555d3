"""Tells a picture's conditions from its pixels and labels: its light, its crowding, and the colour of its fruit."""

from collections.abc import Sequence

import cv2
import numpy as np

from trapnest.geometry import Rect
from trapnest.pixels import Image
from trapnest.vision.scoring import iou_matrix

INFRARED = "infrared"
DAY = "day"
LOW_LIGHT = "low light"
DENSE = "dense occlusion"

_PURPLE_HUE = -90  # degrees; hues are counted from here, so that red does not wrap around
COLOURS = {"red fruit": _PURPLE_HUE, "turning fruit": 25, "green fruit": 55}
"""The lowest hue of each colour of fruit, in degrees."""

# The colour that is left once a tint is taken away is 0 to 0.5 levels under infrared, and 3 in a drab coop by day.
_MAX_INFRARED_COLOUR_LEVELS = 1.0
_THUMBNAIL_PX = 48  # averaging down to this size removes the sensor's coloured noise
_LOW_LIGHT_GREY_LEVEL = 64  # of the median, so that a tree that is dark against a bright sky counts too
# A picture is dense if it has at least so many objects, of which this share overlap another.
_DENSE_MIN_OBJECTS = 5
_DENSE_MIN_SHARE = 1 / 3
_COLOUR_SAMPLE_POSITIONS = np.linspace(0.3, 0.7, 5)  # as shares of a box's side, since its corners show leaves


def light_of(image: Image) -> list[str]:
    """Returns `INFRARED` or `DAY`, and also `LOW_LIGHT` if the picture is dark."""
    thumbnail = cv2.resize(image, (_THUMBNAIL_PX, _THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    conditions = [INFRARED if _is_infrared(thumbnail) else DAY]
    if np.median(cv2.cvtColor(thumbnail, cv2.COLOR_BGR2GRAY)) < _LOW_LIGHT_GREY_LEVEL:
        conditions.append(LOW_LIGHT)
    return conditions


def _is_infrared(thumbnail: cv2.typing.MatLike) -> bool:
    """Returns whether each channel follows from brightness alone, by a least-squares fit.

    A test for grey would not do, since some cameras tint infrared pictures green or purple.
    """
    pixels = thumbnail.reshape(-1, 3).astype(float)
    predictors = np.column_stack([pixels.mean(1), np.ones(len(pixels))])
    tint = np.linalg.lstsq(predictors, pixels)[0]
    residuals = pixels - predictors @ tint
    return bool(np.abs(residuals).mean() < _MAX_INFRARED_COLOUR_LEVELS)


def is_dense(boxes: Sequence[Rect]) -> bool:
    """Returns whether many objects hide each other. That stands for all occlusion, as labels do not show leaves."""
    if len(boxes) < _DENSE_MIN_OBJECTS:
        return False
    overlaps_another = np.count_nonzero(iou_matrix(boxes, boxes), axis=1) > 1  # each box overlaps itself
    return bool(overlaps_another.mean() >= _DENSE_MIN_SHARE)


def colours_of(image: Image, boxes: Sequence[Rect]) -> dict[Rect, str]:
    """Returns the name in `COLOURS` of each box, by the median of a grid of pixels in its middle."""
    if not boxes:
        return {}
    corners = np.array(boxes)[..., None]
    top_left = corners[:, :2]
    extent = corners[:, 2:] - top_left
    size_px = np.array(image.shape[1::-1])[:, None]
    # Its axes are the box, then x or y, then the position.
    samples_px = ((top_left + extent * _COLOUR_SAMPLE_POSITIONS) * size_px).astype(int).clip(0, size_px - 1)
    rows = samples_px[:, 1, :, None]
    columns = samples_px[:, 0, None, :]
    median_bgr = np.median(image[rows, columns], axis=(1, 2)).astype(np.float32)
    hues = cv2.cvtColor(median_bgr[None], cv2.COLOR_BGR2HSV)[0, :, 0]
    hues_from_purple = (hues - _PURPLE_HUE) % 360 + _PURPLE_HUE
    names = list(COLOURS)
    indices = np.digitize(hues_from_purple, list(COLOURS.values())[1:])
    return {box: names[index] for box, index in zip(boxes, indices, strict=True)}
