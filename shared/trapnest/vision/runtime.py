"""An ONNX graph, run by ONNX Runtime on the GPU where there is one."""

import logging
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trapnest.errors import InputError

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it is read as the library loads
import onnxruntime

log = logging.getLogger(__name__)

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
# Pixels in one batch. A CPU gains nothing from more than its cache holds; a GPU wants all that it can get.
_BATCH_PIXELS = {CPU: 1 << 18, CUDA: 1 << 23}
_FATAL_ONLY = 4  # failures reach us as exceptions, and would be printed twice


class Graph:
    """Its first input is a batch of pictures."""

    INPUTS = 1

    def __init__(self, content: bytes, source: object, threads: int) -> None:
        self.source = source
        self.threads = threads
        providers = _providers()
        try:
            self._session = onnxruntime.InferenceSession(content, _options(threads), providers)
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise InputError(
                f"{source} is not an ONNX model that can be run ({_cause(error)}). Export it as one .onnx file"
            ) from error
        self.provider: str = self._session.get_providers()[0]
        if self.provider == CPU and len(providers) > 1:
            log.warning("CUDA could not be started, so the model runs on the CPU. Check the driver and cuDNN")
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        inputs = self._session.get_inputs()
        if len(inputs) != self.INPUTS or len(inputs[0].shape) != 4 or not inputs[0].type.startswith("tensor(float"):
            raise InputError(
                f"{source} does not take one picture as floats. Export a detector; see docs/guides/models.md"
            )
        self._input = inputs[0]
        self.input_shape = [side if isinstance(side, int) and side > 0 else None for side in self._input.shape]
        """None where any size will do."""

    def batch_size(self, pixels: int) -> int:
        return self.input_shape[0] or max(_BATCH_PIXELS[self.provider] // pixels, 1)

    def run(self, tensors: Sequence[NDArray[np.float32]]) -> list[list[NDArray[Any]]]:
        """For each input, its row of every output."""
        padding = [tensors[0]] * ((self.input_shape[0] or 0) - len(tensors))
        batch = np.stack([*tensors, *padding], dtype=np.float16 if "float16" in self._input.type else np.float32)
        inputs = self._inputs(batch)
        try:
            outputs = self._session.run(None, inputs)
            return [[output[row] for output in outputs] for row in range(len(tensors))]
        except Exception as error:
            raise InputError(f"{self.source} failed on a picture ({_cause(error)}). Export it again") from error

    def _inputs(self, batch: NDArray[Any]) -> dict[str, NDArray[Any]]:
        return {self._input.name: batch}


def _options(threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _FATAL_ONLY
    # Looks come seconds apart. Threads that spin while they wait would cost more than the looks do.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


def _providers() -> list[Any]:
    if CUDA not in onnxruntime.get_available_providers():
        return [CPU]
    onnxruntime.preload_dlls()
    # The default times every algorithm anew for each batch size, and batch sizes vary all day.
    return [(CUDA, {"cudnn_conv_algo_search": "HEURISTIC"}), CPU]


def _cause(error: Exception) -> str:
    return " ".join(str(error).split(" : ")[-1].split()).rstrip(".")[:200]
