"""Chooses the pictures to hold out for validation, keeping near-duplicates together so that none leaks across."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from trapnest.pixels import Image
from trapnest.vision.native import resize
from trapnest_trainer.arrays import Array
from trapnest_trainer.randomness import Rng

MIN_PICTURES_TO_SPLIT = 40  # with fewer, each picture is worth more for training than for validation
VALIDATION_SHARE = 0.15
THUMBNAIL_PX = 32
DUPLICATE_CORRELATION = 0.97  # of two thumbnails
DUPLICATE_DIFFERENCE = 0.6  # in standard deviations, at the cell where two thumbnails differ most: a bird makes more
_ROBOFLOW_MARK = ".rf."  # stands between the original's name and a hash, in the name of an augmented copy


def thumbnail_of(image: Image) -> Array:
    """Returns a small grey copy as a vector, with a mean of zero and a deviation of one."""
    grey = cv2.cvtColor(resize(image, THUMBNAIL_PX * 4, THUMBNAIL_PX * 4), cv2.COLOR_BGR2GRAY)
    cells = resize(grey, THUMBNAIL_PX, THUMBNAIL_PX).ravel().astype(np.float32)
    return np.asarray((cells - cells.mean()) / (cells.std() + 1e-3))


def near_duplicate_groups(names: Sequence[str], thumbnails: Array) -> list[int]:
    """Returns a number for each picture, shared by near-duplicates and by Roboflow's copies of one picture."""
    groups = np.arange(len(names))
    first_copies: dict[str, int] = {}
    for index, name in enumerate(names):
        duplicates = [index, *_earlier_duplicates(thumbnails, index)]
        if _ROBOFLOW_MARK in name:
            original = name.partition(_ROBOFLOW_MARK)[0]
            duplicates.append(first_copies.setdefault(original, index))
        joined_groups = groups[duplicates]
        groups[np.isin(groups, joined_groups)] = joined_groups.min()
    return [int(group) for group in groups]


def _earlier_duplicates(thumbnails: Array, index: int) -> Array:
    thumbnail = thumbnails[index]
    correlated = np.flatnonzero(thumbnails[:index] @ thumbnail > DUPLICATE_CORRELATION * thumbnail.size)
    largest_differences = np.abs(thumbnails[correlated] - thumbnail).max(1)
    return np.asarray(correlated[largest_differences < DUPLICATE_DIFFERENCE])


def hold_out(groups: Sequence[int], rng: Rng) -> list[bool]:
    """Returns whether each picture is for validation. Whole groups are taken in random order while they fit."""
    room = 0
    if len(groups) >= MIN_PICTURES_TO_SPLIT:
        room = round(VALIDATION_SHARE * len(groups))
    group_sizes = Counter(groups)
    held_out = set()
    for group in rng.permutation(list(group_sizes)):
        if group_sizes[group] <= room:
            room -= group_sizes[group]
            held_out.add(group)
    return [group in held_out for group in groups]
