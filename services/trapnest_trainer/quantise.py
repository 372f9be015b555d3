"""Makes an INT8 copy of a graph, by ONNX Runtime's static post-training quantisation."""

import logging
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from trapnest.vision.native import INPUT_NAME
from trapnest_trainer.arrays import Array

# The head stays in floats, since rounding would make ties between neighbouring scores.
_QUANTISED_NODE_PREFIXES = ("/network/backbone", "/network/neck")


class _CalibrationInputs(CalibrationDataReader):  # type: ignore[misc]
    """The prepared pictures from which the range of each activation is measured."""

    def __init__(self, tensors: Iterable[Array]) -> None:
        self._inputs = ({INPUT_NAME: tensor[None]} for tensor in tensors)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._inputs, None)


def quantise(source: Path, target: Path, calibration_tensors: Iterable[Array]) -> onnx.ModelProto:
    """Writes the INT8 copy of `source` to `target`, and returns it."""
    node_names = [node.name for node in onnx.load(source).graph.node]
    logging.disable(logging.WARNING)  # the quantiser's advice is for those who call it by hand
    try:
        quantize_static(
            source,
            target,
            _CalibrationInputs(calibration_tensors),
            nodes_to_quantize=[name for name in node_names if name.startswith(_QUANTISED_NODE_PREFIXES)],
            per_channel=True,
            reduce_range=True,  # the model may run on a CPU without VNNI, whose sums overflow with all eight bits
            activation_type=QuantType.QUInt8,
        )
    finally:
        logging.disable(logging.NOTSET)
    return onnx.load(target)
