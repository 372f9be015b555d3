"""The frozen vision transformer (DINOv2-small) whose features every strong network reads.

It is most of a strong model's weight, and training never changes it. So it stands once in the package, and a model
file only names it.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trapnest.errors import InputError
from trapnest.vision.runtime import Graph

ENCODER = "dinov2-small"
FEATURES_NAME = "features"
PATCH_PX = 16
FEATURE_CHANNELS = 1536
_FILE = Path(__file__).parent / "shipped" / f"{ENCODER}.onnx"
_LOADING = Lock()


class EncodedGraph(Graph):
    """A graph that takes the encoder's features of its pictures as a second input."""

    INPUTS = 2

    def _inputs(self, batch: NDArray[Any]) -> dict[str, NDArray[Any]]:
        return super()._inputs(batch) | {FEATURES_NAME: encode(list(batch), self.threads)}


@cache
def _load(threads: int) -> Graph:
    try:
        return Graph(_FILE.read_bytes(), _FILE, threads)
    except OSError as error:
        raise InputError(f"Cannot read {_FILE}: {error.strerror}. Install Trapnest again") from None


def encode(tensors: Sequence[NDArray[np.float32]], threads: int = 1) -> NDArray[np.float32]:
    """Returns `[pictures, rows, columns, channels]` for prepared pictures of one size, with a place for each patch."""
    with _LOADING:
        graph = _load(threads)
    step = graph.batch_size(tensors[0][0].size)
    batches = (graph.run(tensors[first : first + step]) for first in range(0, len(tensors), step))
    return np.stack([features for batch in batches for (features,) in batch])
