"""Writes the encoder's ONNX file from the published DINOv2 weights: `python -m trapnest_trainer.shipped_data.encoder`.

Every strong model that users have trained depends on this file's exact features, so a released one is never replaced.
"""

import argparse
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
from trapnest_trainer.model_file import example_pictures, trace

SOURCE = "vit_small_patch14_dinov2.lvd142m"
TAPPED_BLOCKS = (3, 6, 9, 12)  # early blocks know where an edge is, and late ones what a thing is
POSITION_GRID = 24  # patches; the table of positions is kept at about the usual picture's size, and stretched to each


class _Dinov2Encoder(nn.Module):
    """DINOv2 with patches of 16 px, which returns the concatenated outputs of a few of its blocks."""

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
    model = trace(_Dinov2Encoder(), {INPUT_NAME: example_pictures()}, FEATURES_NAME)
    _store_matrices_as_int8(model.graph)
    return model


def _store_matrices_as_int8(graph: onnx.GraphProto) -> None:
    """Makes the file smaller, and nothing else. ONNX Runtime turns them back into floats once, as it loads them."""
    matrices = [weight for weight in graph.initializer if len(weight.dims) == 2]
    for weight in matrices:
        matrix = numpy_helper.to_array(weight)
        scales = np.abs(matrix).max(0) / np.iinfo(np.int8).max
        levels = np.round(matrix / scales).astype(np.int8)
        levels_name = f"{weight.name}.levels"
        floats_name = f"{weight.name}.floats"
        scales_name = f"{weight.name}.scales"
        graph.initializer.append(numpy_helper.from_array(levels, levels_name))
        graph.initializer.append(numpy_helper.from_array(scales, scales_name))
        graph.node.insert(0, helper.make_node("Mul", [floats_name, scales_name], [weight.name]))
        graph.node.insert(0, helper.make_node("Cast", [levels_name], [floats_name], to=onnx.TensorProto.FLOAT))
        graph.initializer.remove(weight)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    onnx.save(export(), parser.parse_args().out)
