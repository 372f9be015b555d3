"""Loads training batches: samples windows, augments and standardises them, and collates them into tensors."""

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
from trapnest_trainer.arrays import Array, Size
from trapnest_trainer.config import TrainConfig
from trapnest_trainer.data.sample import TrainingSample
from trapnest_trainer.data.training_image import TrainingImage
from trapnest_trainer.networks.base import Targets
from trapnest_trainer.windows import sampler_for
from trapnest_trainer.windows.base import SampledWindow, WindowSampler

BATCH_AREA_PX = 10 * 208**2  # ten nest crops; a batch is sized by area, so that every step takes about as long
MIN_BATCH_WINDOWS = 4  # with fewer, batch norm learns one picture's quirks
ANCHOR_SAMPLE_BOXES = 600  # anchors are fitted to this many boxes, or to those of this many batches
ANCHOR_SAMPLE_BATCHES = 200
STATISTICS_STEP_PX = 16  # a whole picture's mean and contrast are estimated from every so many pixels


class TrainingBatch(NamedTuple):
    """The inputs and the targets of one step."""

    inputs: tuple[Tensor, ...]
    """The pictures, and for the strong network their features too."""
    targets: Targets


class BatchStream(IterableDataset[TrainingBatch]):
    """An endless stream of batches. Each worker of a `DataLoader` gets a stream of its own from the same seed."""

    def __init__(self, config: TrainConfig, seed: tuple[int, ...], batch_scale: int = 1) -> None:
        self._config = config
        self._seed = seed
        self._batch_scale = batch_scale

    def __iter__(self) -> Iterator[TrainingBatch]:
        worker = get_worker_info()
        worker_id = worker.id if worker else 0
        sampler = sampler_for(self._config, np.random.default_rng([*self._seed, worker_id]))
        for size in cycle(sampler.sizes()):
            yield _collate(sampler, size, lambda: None, self._batch_scale)


def validation_batches(config: TrainConfig) -> list[TrainingBatch]:
    """Returns the same few batches each time. Where no picture is held out, training pictures stand in."""
    rng = np.random.default_rng(0)
    sampler = sampler_for(config, rng)
    images = config.training_set.validation or config.training_set.train
    return [_collate(sampler, size, lambda: images[rng.integers(len(images))]) for size in sampler.sizes()]


def sample_box_sizes(config: TrainConfig) -> Tensor:
    """Returns the widths and heights of some boxes as the network will see them, for fitting anchors."""
    corners = torch.zeros(0, 4)
    for _, targets in islice(BatchStream(config, (0,)), ANCHOR_SAMPLE_BATCHES):
        corners = torch.cat([corners, targets.corners[targets.is_positive]])
        if len(corners) >= ANCHOR_SAMPLE_BOXES:
            break
    if not len(corners):
        raise InputError("The boxes are too small to learn at this --size. Give a larger one.")
    return corners[:, 2:] - corners[:, :2]


def _collate(
    sampler: WindowSampler, size: Size, choose_image: Callable[[], TrainingImage | None], batch_scale: int = 1
) -> TrainingBatch:
    """Makes a batch of mosaics, each of one window or more. Where `choose_image` gives None, the sampler chooses."""
    width, height = size
    columns, rows = sampler.mosaic_shape(size)
    window_count = max(round(BATCH_AREA_PX / (width * height)), MIN_BATCH_WINDOWS)
    mosaic_count = batch_scale * max(round(window_count / (columns * rows)), 1)
    pixels = np.empty((mosaic_count, rows * height, columns * width, 3), np.float32)
    target_rows = []
    for index, row, column in product(range(mosaic_count), range(rows), range(columns)):
        top = row * height
        left = column * width
        sampled = sampler.sample(size, choose_image())
        pixels[index, top : top + height, left : left + width] = _input_pixels(sampler, sampled)
        target_rows += _target_rows(sampled.window, index, left, top)
    table = torch.from_numpy(np.array(target_rows, np.float32).reshape(-1, 7))
    targets = Targets(
        corners=table[:, :4],
        class_id=table[:, 4].long(),
        image_index=table[:, 5].long(),
        is_positive=table[:, 6].bool(),
    )
    return TrainingBatch((torch.from_numpy(pixels).permute(0, 3, 1, 2),), targets)


def _input_pixels(sampler: WindowSampler, sampled: SampledWindow) -> Array:
    pixels = standardise(sampler.augment(sampled.window).image)
    if sampled.whole is None:
        return pixels
    return cv2.transform(pixels, _restandardising_matrix(sampled.window, sampled.whole))


def _target_rows(window: TrainingSample, image_index: int, left: int, top: int) -> list[tuple[float, ...]]:
    """Returns a row for each box: its corners in the mosaic, its class, its image's index, and `is_positive`."""
    shift = np.array([left, top, left, top, 0])
    positives = np.column_stack([window.corners, window.class_ids]) + shift
    rows = [(*box, image_index, True) for box in positives]
    return rows + [(*box, image_index, False) for box in window.ignored + shift]


def _restandardising_matrix(window: TrainingSample, whole: TrainingSample) -> Array:
    """Returns the colour transform from a window's own standardisation to that of the picture which it is part of.

    Detection standardises a whole picture at once, so a dark corner of it stays dark and flat.
    """
    mean, deviation = cv2.meanStdDev(window.image)
    whole_mean, whole_deviation = cv2.meanStdDev(whole.image[::STATISTICS_STEP_PX, ::STATISTICS_STEP_PX])
    own_contrast = math.hypot(deviation.mean(), FLAT_CONTRAST)
    whole_gain = 1 / math.hypot(whole_deviation.mean(), FLAT_CONTRAST)
    offset_rgb = (mean - whole_mean)[::-1]
    return np.hstack([np.eye(3) * own_contrast, offset_rgb]) * whole_gain
