"""Caches windows with the encoder's features, so that the strong network can train on each many times.

Encoding a window takes five times as long as training on it once, and the encoder never changes.
"""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import psutil
import torch
from torch import Tensor

from trapnest.vision.encoder import encode
from trapnest_trainer.data.loader import BATCH_AREA_PX, TrainingBatch
from trapnest_trainer.networks.base import Targets
from trapnest_trainer.randomness import Rng

MEMORY_SHARE = 0.4  # of what is free as encoding begins; the rest is left for training and for the services
MIN_BATCH_WINDOWS = 3  # for batch norm
_FLOAT8_VALUES = torch.arange(256, dtype=torch.uint8).view(torch.float8_e4m3fn).float().numpy()


class EncodedWindow(NamedTuple):
    """One window as it is cached: its pixels in 16 bits, and its features in 8."""

    picture: Tensor
    features: Tensor
    targets: Targets


class FeatureCache:
    """Encoded windows in memory, grouped by shape, since a batch holds windows of one shape."""

    def __init__(self) -> None:
        self._by_shape: dict[torch.Size, list[EncodedWindow]] = defaultdict(list)
        self._free_bytes = MEMORY_SHARE * min(psutil.virtual_memory().available, _container_limit_bytes())

    def __len__(self) -> int:
        return sum(map(len, self._by_shape.values()))

    def fill(self, batches: Iterable[TrainingBatch], should_continue: Callable[[], bool], threads: int) -> None:
        """Encodes batches until they end, memory is full or `should_continue` says no. The first is always encoded."""
        with ThreadPoolExecutor(threads) as pool:
            pending: deque[Future[list[EncodedWindow]]] = deque()
            for batch in batches:
                pending.append(pool.submit(_encode_batch, batch))
                if len(pending) > threads:
                    self._add(pending.popleft().result())
                if self._free_bytes <= 0 or not should_continue():
                    break
            for future in pending:
                self._add(future.result())

    def batches(self, rng: Rng) -> Iterator[TrainingBatch]:
        """Yields batches without end, in which every window is equally likely."""
        groups = list(self._by_shape.values())
        batch_sizes = [_batch_size(shape) for shape in self._by_shape]
        batches_per_epoch = np.array([len(group) / size for group, size in zip(groups, batch_sizes, strict=True)])
        probabilities = batches_per_epoch / batches_per_epoch.sum()
        while True:
            group_index = rng.choice(len(groups), p=probabilities)
            group = groups[group_index]
            chosen = rng.choice(len(group), min(batch_sizes[group_index], len(group)), replace=False)
            yield _collate([group[index] for index in chosen])

    def _add(self, windows: Iterable[EncodedWindow]) -> None:
        for window in windows:
            self._by_shape[window.picture.shape].append(window)
            self._free_bytes -= window.picture.nbytes + window.features.nbytes


def _batch_size(shape: torch.Size) -> int:
    _, height, width = shape
    return max(round(BATCH_AREA_PX / (height * width)), MIN_BATCH_WINDOWS)


def _container_limit_bytes() -> float:
    """Returns the cgroup's limit. A container sees all of its host's memory as free, and is killed at its own limit."""
    try:
        return int(Path("/sys/fs/cgroup/memory.max").read_text())
    except (OSError, ValueError):  # it says `max` where there is none
        return math.inf


def _encode_batch(batch: TrainingBatch) -> list[EncodedWindow]:
    (pictures,), targets = batch
    # Rounding to eight bits is far less noise than the dropout that training adds.
    features = torch.from_numpy(encode(list(pictures.numpy()))).to(torch.float8_e4m3fn)
    return [
        EncodedWindow(picture.half(), features[index], targets.select(targets.image_index == index))
        for index, picture in enumerate(pictures)
    ]


def _collate(windows: list[EncodedWindow]) -> TrainingBatch:
    pictures = torch.stack([window.picture for window in windows]).float()
    codes = torch.stack([window.features for window in windows]).view(torch.uint8)
    values = cv2.LUT(codes.flatten(0, 2).numpy(), _FLOAT8_VALUES)  # many times as quick as torch's own conversion
    features = torch.from_numpy(values).view(codes.shape)
    renumbered = [
        window.targets._replace(image_index=torch.full_like(window.targets.image_index, index))
        for index, window in enumerate(windows)
    ]
    targets = Targets(*(torch.cat(column) for column in zip(*renumbered, strict=True)))
    return TrainingBatch((pictures.contiguous(memory_format=torch.channels_last), features), targets)
