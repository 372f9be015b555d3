"""An endless supply of training batches."""

import math
from collections.abc import Callable, Iterator
from itertools import cycle, islice, product
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from trapnest.errors import InputError
from trapnest.vision.native import FLAT_CONTRAST, standardise
from trapnest_trainer.examples import Example, Floats
from trapnest_trainer.networks.blocks import Truth
from trapnest_trainer.photos import Photo
from trapnest_trainer.syllabus import Syllabus
from trapnest_trainer.windows import windows_for
from trapnest_trainer.windows.base import Size, Windows

BATCH_AREA_PX = 10 * 208**2
MIN_BATCH = 4  # windows; with fewer, batch norm learns one picture's quirks
SIZED_BOXES, SIZED_BATCHES = 600, 200


class Batch(NamedTuple):
    inputs: tuple[Tensor, ...]
    """The pictures, and for the strong network their features too."""
    truth: Truth


class Feed(IterableDataset[Batch]):
    def __init__(self, syllabus: Syllabus, seed: tuple[int, ...], batch_scale: int = 1) -> None:
        self._syllabus, self._seed, self._batch_scale = syllabus, seed, batch_scale

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        windows = windows_for(self._syllabus, np.random.default_rng([*self._seed, worker.id if worker else 0]))
        for size in cycle(windows.sizes()):
            yield _batch(windows, size, lambda: None, self._batch_scale)


def held_out_batches(syllabus: Syllabus) -> list[Batch]:
    """The same each time. Where no picture is held out, training pictures stand in."""
    random = np.random.default_rng(0)
    windows, photos = windows_for(syllabus, random), syllabus.album.validation or syllabus.album.train
    return [_batch(windows, size, lambda: photos[random.integers(len(photos))]) for size in windows.sizes()]


def box_shapes(syllabus: Syllabus) -> Tensor:
    """The widths and heights of boxes, as the network will see them."""
    corners = torch.zeros(0, 4)
    for _, truth in islice(Feed(syllabus, (0,)), SIZED_BATCHES):
        corners = torch.cat([corners, truth.corners[truth.sure]])
        if len(corners) >= SIZED_BOXES:
            break
    if not len(corners):
        raise InputError("The boxes are too small to learn at this --size. Give a larger one.")
    return corners[:, 2:] - corners[:, :2]


def _batch(windows: Windows, size: Size, choose: Callable[[], Photo | None], scale: int = 1) -> Batch:
    """Sheets of windows side by side, or of one window each."""
    width, height = size
    across, down = windows.per_sheet(size)
    count = max(round(BATCH_AREA_PX / (width * height)), MIN_BATCH)
    pixels = np.empty((scale * max(round(count / (across * down)), 1), down * height, across * width, 3), np.float32)
    rows = []
    for index, top, left in product(
        range(len(pixels)), range(0, down * height, height), range(0, across * width, width)
    ):
        window, whole = windows.draw(size, choose())
        seen = standardise(windows.vary(window).image)
        pixels[index, top : top + height, left : left + width] = (
            cv2.transform(seen, _as_part_of(whole, window)) if whole else seen
        )
        shift = np.array([left, top, left, top, 0])
        rows += [(*box, index, True) for box in np.column_stack([window.corners, window.kinds]) + shift]
        rows += [(*box, index, False) for box in window.doubtful + shift]
    table = torch.from_numpy(np.array(rows, np.float32).reshape(-1, 7))
    truth = Truth(table[:, 5].long(), table[:, 4].long(), table[:, :4], table[:, 6].bool())
    return Batch((torch.from_numpy(pixels).permute(0, 3, 1, 2),), truth)


def _as_part_of(whole: Example, window: Example) -> Floats:
    """Detection standardises a whole picture at once, so a dark corner of it stays dark and flat."""
    (mean, spread), (whole_mean, whole_spread) = cv2.meanStdDev(window.image), cv2.meanStdDev(whole.image[::16, ::16])
    gain = 1 / math.hypot(whole_spread.mean(), FLAT_CONTRAST)
    return np.hstack([np.eye(3) * math.hypot(spread.mean(), FLAT_CONTRAST), (mean - whole_mean)[::-1]]) * gain
