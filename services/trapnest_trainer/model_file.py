"""One ONNX file holds the graph for detection and, where runtimes do not look, the weights for further training."""

import base64
import io
import warnings
from pathlib import Path

import onnx
import torch
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper
from torch import Tensor, nn

from trapnest.errors import InputError
from trapnest.vision.encoder import FEATURE_CHANNELS, FEATURES_NAME, PATCH_PX
from trapnest.vision.native import INPUT_NAME, METADATA_KEY, OUTPUT_NAME, STRONG_KEY, NativeFormat
from trapnest_trainer.networks import ARCHITECTURES
from trapnest_trainer.networks.blocks import Design, Network
from trapnest_trainer.networks.strong import StrongNetwork

OPSET = 17
HALF_MAX = 60_000
_TRACED_SHAPE = (96, 128)
_DYNAMIC_AXES = {
    INPUT_NAME: {0: "batch", 2: "height", 3: "width"},
    FEATURES_NAME: {0: "batch", 1: "rows", 2: "columns"},
    OUTPUT_NAME: {0: "batch", 1: "places"},
}


class _Detector(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.network.head.candidates(self.network(*inputs))


def export(network: Network) -> onnx.ModelProto:
    return _traced(network, {INPUT_NAME: torch.zeros(1, 3, *_TRACED_SHAPE)})


def export_strong(network: Network) -> onnx.ModelProto:
    rows, columns = (side // PATCH_PX for side in _TRACED_SHAPE)
    features = torch.zeros(1, rows, columns, FEATURE_CHANNELS)
    model = _traced(network, {INPUT_NAME: torch.zeros(1, 3, *_TRACED_SHAPE), FEATURES_NAME: features})
    _store_kernels_as_halves(model.graph)
    return model


def described(graph: onnx.ModelProto, form: NativeFormat, network: Network | None = None) -> onnx.ModelProto:
    """Returns a copy of the graph with its description and, given the network, the weights for further training."""
    model = onnx.ModelProto()
    model.CopyFrom(graph)
    helper.set_model_props(model, {METADATA_KEY: form.model_dump_json()})
    if network is not None:
        kept = model.training_info.add().initialization
        kept.name = "weights"
        for name, weight in network.state_dict().items():
            halved = weight.ndim > 1 and weight.abs().max() < HALF_MAX  # batch norm's figures need their range
            kept.initializer.append(numpy_helper.from_array((weight.half() if halved else weight).numpy(), name))
    return model


def with_strong(quick: onnx.ModelProto, strong: onnx.ModelProto) -> onnx.ModelProto:
    model = onnx.ModelProto()
    model.CopyFrom(quick)
    helper.set_model_props(
        model, _metadata(quick) | {STRONG_KEY: base64.b64encode(strong.SerializeToString()).decode()}
    )
    return model


def save(path: Path, model: onnx.ModelProto) -> None:
    """A reader of `path` sees the old file or the new one, never a part."""
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(model.SerializeToString())
    partial.replace(path)


def read(path: Path) -> tuple[NativeFormat, Network]:
    """Returns the file's quick network."""
    model = _parsed(path.read_bytes())
    form = NativeFormat.from_metadata(_metadata(model), path)
    if form is None or not model.training_info or form.arch not in ARCHITECTURES:
        raise InputError(f"{path} is not a model that this `trapnest train` made, so it cannot start from it.")
    network = ARCHITECTURES[form.arch].build(Design(len(form.classes), form.backbone, width=form.width))
    return form, _with_weights(network, model)


def read_strong(path: Path) -> tuple[NativeFormat, Network] | None:
    model = _parsed(base64.b64decode(_metadata(_parsed(path.read_bytes())).get(STRONG_KEY, "")))
    form = NativeFormat.from_metadata(_metadata(model), path)
    return (form, _with_weights(StrongNetwork(len(form.classes)), model)) if form else None


def _traced(network: Network, inputs: dict[str, Tensor]) -> onnx.ModelProto:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the tracing exporter is deprecated, but thirty times as quick
        torch.onnx.export(
            _Detector(network).eval(),
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=[OUTPUT_NAME],
            dynamic_axes={name: _DYNAMIC_AXES[name] for name in (*inputs, OUTPUT_NAME)},
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def _store_kernels_as_halves(graph: onnx.GraphProto) -> None:
    """This only makes the file smaller. ONNX Runtime turns them back into float32 once, as it loads them."""
    for weight in [each for each in graph.initializer if len(each.dims) == 4]:
        halves = numpy_helper.from_array(numpy_helper.to_array(weight).astype("float16"), f"{weight.name}.halves")
        graph.node.insert(0, helper.make_node("Cast", [halves.name], [weight.name], to=onnx.TensorProto.FLOAT))
        weight.CopyFrom(halves)


def _parsed(content: bytes) -> onnx.ModelProto:
    try:
        return onnx.load_from_string(content)
    except DecodeError:
        return onnx.ModelProto()


def _metadata(model: onnx.ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}


def _with_weights(network: Network, model: onnx.ModelProto) -> Network:
    weights = model.training_info[0].initialization.initializer
    network.load_state_dict({weight.name: torch.tensor(numpy_helper.to_array(weight)) for weight in weights})
    return network
