"""Writes the encoder's ONNX file from the published DINOv2 weights: `python -m trapnest_trainer.shipped_data.encoder`.

Every strong model that users have trained depends on this file's exact features, so a released one is never replaced.
"""

import argparse
import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import timm
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from trapnest.vision.encoder import FEATURES_NAME, PATCH_PX
from trapnest.vision.native import INPUT_NAME
from trapnest_trainer.model_file import OPSET

SOURCE = "vit_small_patch14_dinov2.lvd142m"
TAPPED_BLOCKS = (3, 6, 9, 12)  # early blocks know where an edge is, and late ones what a thing is
POSITION_GRID = 24  # the table of positions is kept at about the usual picture's size, and stretched to each


class _Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.vit: Any = timm.create_model(SOURCE, True, patch_size=PATCH_PX, img_size=POSITION_GRID * PATCH_PX)
        positions = self.vit.get_parameter("pos_embed").detach()
        self.class_token = self.vit.get_parameter("cls_token").detach() + positions[:, :1]
        self.positions = positions[:, 1:].transpose(1, 2).reshape(1, -1, POSITION_GRID, POSITION_GRID)

    def forward(self, pictures: Tensor) -> Tensor:
        patches = self.vit.patch_embed.proj(pictures)
        batch, _, rows, columns = patches.shape
        patches = patches + functional.interpolate(self.positions, (rows, columns), mode="bilinear")
        tokens = torch.cat([self.class_token.expand(batch, -1, -1), patches.flatten(2).transpose(1, 2)], 1)
        tapped = []
        for number, block in enumerate(self.vit.blocks, 1):
            tokens = block(tokens)
            if number in TAPPED_BLOCKS:
                tapped.append(self.vit.norm(tokens[:, 1:]))
        return torch.cat(tapped, 2).reshape(batch, rows, columns, -1)


def export() -> onnx.ModelProto:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the tracing exporter is deprecated
        torch.onnx.export(
            _Encoder().eval(),
            (torch.zeros(1, 3, 96, 128),),
            buffer,  # type: ignore[arg-type]
            input_names=[INPUT_NAME],
            output_names=[FEATURES_NAME],
            dynamic_axes={
                INPUT_NAME: {0: "batch", 2: "height", 3: "width"},
                FEATURES_NAME: {0: "batch", 1: "rows", 2: "columns"},
            },
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    _store_matrices_as_bytes(model.graph)
    return model


def _store_matrices_as_bytes(graph: onnx.GraphProto) -> None:
    """This only makes the file smaller. ONNX Runtime turns the bytes back into floats once, as it loads them."""
    for weight in [each for each in graph.initializer if len(each.dims) == 2]:
        matrix = numpy_helper.to_array(weight)
        scales = np.abs(matrix).max(0) / 127
        levels = np.round(matrix / scales).astype(np.int8)
        levels_name, floats_name, scales_name = (f"{weight.name}.{part}" for part in ("levels", "floats", "scales"))
        graph.initializer.append(numpy_helper.from_array(levels, levels_name))
        graph.initializer.append(numpy_helper.from_array(scales, scales_name))
        graph.node.insert(0, helper.make_node("Mul", [floats_name, scales_name], [weight.name]))
        graph.node.insert(0, helper.make_node("Cast", [levels_name], [floats_name], to=onnx.TensorProto.FLOAT))
        graph.initializer.remove(weight)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    onnx.save(export(), parser.parse_args().out)
