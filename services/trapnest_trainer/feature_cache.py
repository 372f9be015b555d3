"""Windows with the encoder's features, for the strong network to learn from many times over.

Encoding a window takes five times as long as learning from it once, and the encoder never changes.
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
from trapnest_trainer.examples import Random
from trapnest_trainer.feed import BATCH_AREA_PX, Batch
from trapnest_trainer.networks.blocks import Truth

MEMORY_SHARE = 0.4  # of what is free as encoding begins
LEAST_IN_A_BATCH = 3  # windows, for batch norm
_FLOAT8_VALUES = torch.arange(256, dtype=torch.uint8).view(torch.float8_e4m3fn).float().numpy()


class EncodedWindow(NamedTuple):
    picture: Tensor
    features: Tensor
    truth: Truth


class FeatureCache:
    def __init__(self) -> None:
        self.pixels = 0
        self._by_shape: dict[torch.Size, list[EncodedWindow]] = defaultdict(list)
        self._room_bytes = MEMORY_SHARE * min(psutil.virtual_memory().available, _container_limit_bytes())

    def __len__(self) -> int:
        return sum(map(len, self._by_shape.values()))

    def fill(self, batches: Iterable[Batch], goes_on: Callable[[], bool], threads: int) -> None:
        """Encodes batches until they end, memory is full or `goes_on` says no. The first is always encoded."""
        with ThreadPoolExecutor(threads) as pool:
            waiting: deque[Future[list[EncodedWindow]]] = deque()
            for batch in batches:
                waiting.append(pool.submit(_encoded, batch))
                if len(waiting) > threads:
                    self.add(waiting.popleft().result())
                if self._room_bytes <= 0 or not goes_on():
                    break
            for future in waiting:
                self.add(future.result())

    def add(self, windows: Iterable[EncodedWindow]) -> None:
        for window in windows:
            self._by_shape[window.picture.shape].append(window)
            self._room_bytes -= window.picture.nbytes + window.features.nbytes
            self.pixels += window.picture[0].numel()

    def batches(self, random: Random) -> Iterator[Batch]:
        """An endless supply, in which every window is equally likely."""
        groups = list(self._by_shape.values())
        sizes = [max(round(BATCH_AREA_PX / math.prod(shape[1:])), LEAST_IN_A_BATCH) for shape in self._by_shape]
        chances = np.array([len(group) / size for group, size in zip(groups, sizes, strict=True)])
        while True:
            index = random.choice(len(groups), p=chances / chances.sum())
            group = groups[index]
            chosen = random.choice(len(group), min(sizes[index], len(group)), replace=False)
            yield _stacked([group[each] for each in chosen])


def _container_limit_bytes() -> float:
    """A container sees all of its host's memory as free, and is killed at its own limit."""
    try:
        return int(Path("/sys/fs/cgroup/memory.max").read_text())
    except (OSError, ValueError):  # it says `max` where there is none
        return math.inf


def _encoded(batch: Batch) -> list[EncodedWindow]:
    """Features are kept in eight bits each. The rounding is far less than the dropout that training adds."""
    (pictures,), truth = batch
    features = torch.from_numpy(encode(list(pictures.numpy()))).to(torch.float8_e4m3fn)
    return [
        EncodedWindow(picture.half(), features[index], Truth(*(column[truth.picture == index] for column in truth)))
        for index, picture in enumerate(pictures)
    ]


def _stacked(windows: list[EncodedWindow]) -> Batch:
    pictures = torch.stack([window.picture for window in windows]).float()
    codes = torch.stack([window.features for window in windows]).view(torch.uint8)
    values = cv2.LUT(codes.flatten(0, 2).numpy(), _FLOAT8_VALUES)  # many times as quick as torch's own conversion
    features = torch.from_numpy(values).view(codes.shape)
    truths = [
        window.truth._replace(picture=torch.full_like(window.truth.picture, index))
        for index, window in enumerate(windows)
    ]
    truth = Truth(*(torch.cat(column) for column in zip(*truths, strict=True)))
    return Batch((pictures.contiguous(memory_format=torch.channels_last), features), truth)
