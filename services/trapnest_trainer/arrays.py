"""Defines the array type and the few operations on boxes and matrices that data loading and scenes share."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Size = tuple[int, int]
"""Width and height, in pixels."""


def rotation_matrix(angle: float) -> Array:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def box_sides(corners: Array) -> Array:
    """Returns the width and height of one box, or of each row of boxes, from its left, top, right and bottom."""
    return np.asarray(corners[..., 2:4] - corners[..., :2])


def box_centre(corners: Array) -> Array:
    return np.asarray(corners.reshape(2, 2).mean(0))
