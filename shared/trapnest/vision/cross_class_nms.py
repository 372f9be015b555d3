"""Decides which class an object has when it was boxed as several, by greedy non-maximum suppression across classes.

Ordinary NMS compares boxes of one class only, so a half-ripe fruit can come out as both ripe and unripe, and a bird as
two species. This is the one rule for that case. Its callers decide what becomes of the losing box.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trapnest.geometry import Rect
from trapnest.vision.scoring import iou_matrix

SAME_OBJECT_IOU = 0.5  # a lower one would merge neighbours that touch, and a higher one count an object twice


def suppressed_by_another_class(rects: Sequence[Rect], labels: ArrayLike) -> NDArray[np.bool_]:
    """Returns, for each box, whether a stronger box of another class shows the same object.

    The boxes come best first. A box that is itself suppressed suppresses no other.
    """
    labels = np.asarray(labels)
    is_other_class = labels[:, None] != labels
    is_rival = (iou_matrix(rects, rects) > SAME_OBJECT_IOU) & is_other_class
    suppressed = np.zeros(len(rects), bool)
    for index in np.flatnonzero(is_rival.any(1)):
        surviving_stronger_rivals = is_rival[index, :index] & ~suppressed[:index]
        suppressed[index] = surviving_stronger_rivals.any()
    return suppressed
