"""Runs the frozen vision transformer (DINOv2-small) whose features every strong network reads.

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

from trapnest.coded_text import coded
from trapnest.errors import InputError
from trapnest.os_errors import coded_os_error
from trapnest.vision.runtime import OnnxGraph

ENCODER = "dinov2-small"
FEATURES_NAME = "features"
PATCH_PX = 16
FEATURE_CHANNELS = 1536  # the outputs of four transformer blocks, of 384 channels each
_ENCODER_FILE = Path(__file__).parent / "shipped" / f"{ENCODER}.onnx"
_LOAD_LOCK = Lock()  # `cache` alone would let two threads each load a copy


class EncodedGraph(OnnxGraph):
    """A graph that takes the encoder's features of its pictures as a second input."""

    INPUT_COUNT = 2

    def _inputs(self, batch: NDArray[Any]) -> dict[str, NDArray[Any]]:
        return super()._inputs(batch) | {FEATURES_NAME: encode(list(batch), self.threads)}


def encode(tensors: Sequence[NDArray[np.float32]], threads: int = 1) -> NDArray[np.float32]:
    """Returns `[pictures, rows, columns, channels]` for prepared pictures of one size, with a cell for each patch."""
    with _LOAD_LOCK:
        graph = _load(threads)
    batch_size = graph.batch_size(tensors[0][0].size)
    features = []
    for start in range(0, len(tensors), batch_size):
        for (picture_features,) in graph.run(tensors[start : start + batch_size]):
            features.append(picture_features)
    return np.stack(features)


@cache
def _load(threads: int) -> OnnxGraph:
    try:
        return OnnxGraph(_ENCODER_FILE.read_bytes(), _ENCODER_FILE, threads)
    except OSError as error:
        reason = coded(
            "model.encoder_unreadable",
            "Cannot read {file}: {cause}. Install Trapnest again",
            file=_ENCODER_FILE,
            cause=coded_os_error(error),
        )
        raise InputError(reason) from None
