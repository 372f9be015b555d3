"""Defines what a detector and a model format are, and runs one network once over a list of pictures."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from trapnest.messages import Box
from trapnest.pixels import Image
from trapnest.vision.runtime import OnnxGraph


class ModelFormat(Protocol):
    """The preprocessing and postprocessing of one family of models."""

    @property
    def classes(self) -> list[str]: ...

    def prepare(self, image: Image, whole: bool) -> tuple[NDArray[np.float32], Any]:
        """Returns the network's input, and where the picture lies in it, which `decode` is given back."""

    def decode(self, outputs: Sequence[NDArray[Any]], placement: Any, floor: float) -> list[Box]:
        """Returns one picture's boxes that score `floor` or more, best first."""


class Detector(Protocol):
    """Anything that finds boxes in pictures."""

    def detect(self, images: Sequence[Image], floor: float, *, whole: bool) -> list[list[Box]]:
        """Returns each picture's boxes that score `floor` or more, best first. `whole` is False for a nest's crop."""


class _PreparedInput(NamedTuple):
    """A picture that waits for its batch to fill."""

    picture_index: int
    tensor: NDArray[np.float32]
    placement: Any


class SinglePassDetector:
    """A detector that runs its network once on each picture. Inputs of the same shape share a batch."""

    def __init__(self, graph: OnnxGraph, model_format: ModelFormat) -> None:
        self._graph = graph
        self._format = model_format

    def detect(self, images: Sequence[Image], floor: float, *, whole: bool) -> list[list[Box]]:
        boxes: list[list[Box]] = [[] for _ in images]
        batches: dict[tuple[int, ...], list[_PreparedInput]] = defaultdict(list)

        def run_batch(shape: tuple[int, ...]) -> None:
            batch = batches.pop(shape)
            results = self._graph.run([prepared.tensor for prepared in batch])
            for prepared, outputs in zip(batch, results, strict=True):
                boxes[prepared.picture_index] = self._format.decode(outputs, prepared.placement, floor)

        for index, image in enumerate(images):
            tensor, placement = self._format.prepare(image, whole)
            batch = batches[tensor.shape]
            batch.append(_PreparedInput(index, tensor, placement))
            if len(batch) == self._graph.batch_size(tensor[0].size):
                run_batch(tensor.shape)
        for shape in list(batches):
            run_batch(shape)
        return boxes
