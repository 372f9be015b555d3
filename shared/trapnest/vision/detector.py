"""One pass of one network: pictures in, boxes out."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from trapnest.messages import Box
from trapnest.pixels import Image
from trapnest.vision.runtime import Graph


class Format(Protocol):
    """How a picture goes into a graph, and how boxes come out of it."""

    @property
    def classes(self) -> list[str]: ...
    def prepare(self, image: Image, whole: bool) -> tuple[NDArray[np.float32], Any]: ...
    def decode(self, outputs: Sequence[NDArray[Any]], placement: Any, floor: float) -> list[Box]: ...


class Detector(Protocol):
    def detect(self, images: Sequence[Image], floor: float, *, whole: bool) -> list[list[Box]]:
        """Returns each picture's boxes that score `floor` or more, best first. `whole` is False for a nest's crop."""


class SinglePass:
    """Runs pictures that are prepared to the same shape as one batch."""

    def __init__(self, graph: Graph, form: Format) -> None:
        self._graph = graph
        self._format = form

    def detect(self, images: Sequence[Image], floor: float, *, whole: bool) -> list[list[Box]]:
        found: list[list[Box]] = [[] for _ in images]
        waiting: dict[tuple[int, ...], list[tuple[int, NDArray[np.float32], Any]]] = defaultdict(list)

        def run(shape: tuple[int, ...]) -> None:
            indices, tensors, placements = zip(*waiting.pop(shape), strict=True)
            for index, outputs, placement in zip(indices, self._graph.run(tensors), placements, strict=True):
                found[index] = self._format.decode(outputs, placement, floor)

        for index, image in enumerate(images):
            tensor, placement = self._format.prepare(image, whole)
            waiting[tensor.shape].append((index, tensor, placement))
            if len(waiting[tensor.shape]) == self._graph.batch_size(tensor[0].size):
                run(tensor.shape)
        for shape in list(waiting):
            run(shape)
        return found
