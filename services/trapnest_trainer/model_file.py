"""Writes and reads model files. One ONNX file holds the graph for detection and the weights for further training.

The weights stand in `training_info`, which runtimes ignore, under their `state_dict` keys. So the attribute names of a
network's modules are part of the file format.
"""

import base64
import io
import warnings
from pathlib import Path

import onnx
import torch
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper
from torch import Tensor, nn

from trapnest.atomic_file import atomic_write
from trapnest.errors import InputError
from trapnest.vision.encoder import FEATURE_CHANNELS, FEATURES_NAME, PATCH_PX
from trapnest.vision.native import INPUT_NAME, METADATA_KEY, OUTPUT_NAME, STRONG_KEY, NativeFormat
from trapnest_trainer.networks import ARCHITECTURES
from trapnest_trainer.networks.base import Network, NetworkSpec
from trapnest_trainer.networks.strong import StrongNetwork

OPSET = 17
MAX_FLOAT16_WEIGHT = 60_000  # float16 ends at 65,504
TRACED_HEIGHT_PX = 96  # any size would do; the two differ so that the tracer cannot take one for the other
TRACED_WIDTH_PX = 128
_DYNAMIC_AXES = {
    INPUT_NAME: {0: "batch", 2: "height", 3: "width"},
    FEATURES_NAME: {0: "batch", 1: "rows", 2: "columns"},
    OUTPUT_NAME: {0: "batch", 1: "places"},
}


class _ExportWrapper(nn.Module):
    """A network whose output is decoded into `candidates`. Its attribute's name starts every node's name."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.network.head.candidates(self.network(*inputs))


def export(network: Network) -> onnx.ModelProto:
    """Returns a quick network's graph, with no metadata."""
    return trace(_ExportWrapper(network), {INPUT_NAME: example_pictures()}, OUTPUT_NAME)


def export_strong(network: Network) -> onnx.ModelProto:
    """Returns a strong network's graph, with no metadata."""
    features = torch.zeros(1, TRACED_HEIGHT_PX // PATCH_PX, TRACED_WIDTH_PX // PATCH_PX, FEATURE_CHANNELS)
    model = trace(_ExportWrapper(network), {INPUT_NAME: example_pictures(), FEATURES_NAME: features}, OUTPUT_NAME)
    _store_kernels_as_float16(model.graph)
    return model


def example_pictures() -> Tensor:
    return torch.zeros(1, 3, TRACED_HEIGHT_PX, TRACED_WIDTH_PX)


def trace(module: nn.Module, inputs: dict[str, Tensor], output_name: str) -> onnx.ModelProto:
    """Exports a module to ONNX by tracing it on example inputs. The graph takes any batch and any picture size."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the tracing exporter is deprecated, but thirty times as quick
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=[output_name],
            dynamic_axes={name: _DYNAMIC_AXES[name] for name in (*inputs, output_name)},
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def with_metadata(
    graph: onnx.ModelProto, model_format: NativeFormat, network: Network | None = None
) -> onnx.ModelProto:
    """Returns a copy of the graph with its description and, given the network, the weights for further training."""
    model = _copy(graph)
    helper.set_model_props(model, {METADATA_KEY: model_format.model_dump_json()})
    if network is not None:
        _add_training_weights(model, network)
    return model


def with_strong(quick: onnx.ModelProto, strong: onnx.ModelProto) -> onnx.ModelProto:
    """Returns a copy of the quick model that carries the strong one in its metadata."""
    model = _copy(quick)
    encoded = base64.b64encode(strong.SerializeToString()).decode()
    helper.set_model_props(model, _metadata(quick) | {STRONG_KEY: encoded})
    return model


def save(path: Path, model: onnx.ModelProto) -> None:
    with atomic_write(path) as file:
        file.write(model.SerializeToString())


def read(path: Path) -> tuple[NativeFormat, Network]:
    """Returns the file's quick network."""
    model = _parse(path.read_bytes())
    model_format = NativeFormat.from_metadata(_metadata(model), path)
    if model_format is None or not model.training_info or model_format.arch not in ARCHITECTURES:
        raise InputError(f"{path} is not a model that this `trapnest train` made, so it cannot start from it.")
    spec = NetworkSpec(len(model_format.classes), model_format.backbone, width=model_format.width)
    network = ARCHITECTURES[model_format.arch].build(spec)
    _load_training_weights(network, model)
    return model_format, network


def read_strong(path: Path) -> tuple[NativeFormat, Network] | None:
    """Returns the file's strong network, or None if it has none."""
    encoded = _metadata(_parse(path.read_bytes())).get(STRONG_KEY, "")
    model = _parse(base64.b64decode(encoded))
    model_format = NativeFormat.from_metadata(_metadata(model), path)
    if model_format is None:
        return None
    network = StrongNetwork(len(model_format.classes))
    _load_training_weights(network, model)
    return model_format, network


def _add_training_weights(model: onnx.ModelProto, network: Network) -> None:
    weights = model.training_info.add().initialization
    weights.name = "weights"
    for name, weight in network.state_dict().items():
        is_kernel = weight.ndim > 1  # batch norm's statistics need the range of float32
        if is_kernel and weight.abs().max() < MAX_FLOAT16_WEIGHT:
            weight = weight.half()
        weights.initializer.append(numpy_helper.from_array(weight.numpy(), name))


def _load_training_weights(network: Network, model: onnx.ModelProto) -> None:
    weights = model.training_info[0].initialization.initializer
    network.load_state_dict({weight.name: torch.tensor(numpy_helper.to_array(weight)) for weight in weights})


def _store_kernels_as_float16(graph: onnx.GraphProto) -> None:
    """Makes the file smaller, and nothing else. ONNX Runtime turns them back into float32 once, as it loads them."""
    kernels = [weight for weight in graph.initializer if len(weight.dims) == 4]
    for kernel in kernels:
        halves = numpy_helper.from_array(numpy_helper.to_array(kernel).astype("float16"), f"{kernel.name}.halves")
        graph.node.insert(0, helper.make_node("Cast", [halves.name], [kernel.name], to=onnx.TensorProto.FLOAT))
        kernel.CopyFrom(halves)


def _copy(model: onnx.ModelProto) -> onnx.ModelProto:
    duplicate = onnx.ModelProto()
    duplicate.CopyFrom(model)
    return duplicate


def _parse(content: bytes) -> onnx.ModelProto:
    """Returns an empty model for bytes that are not ONNX, which callers treat like any model that is not ours."""
    try:
        return onnx.load_from_string(content)
    except DecodeError:
        return onnx.ModelProto()


def _metadata(model: onnx.ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}
