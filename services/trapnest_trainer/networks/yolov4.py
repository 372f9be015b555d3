"""Builds YOLOv4 (Bochkovskiy, Wang and Liao, 2020), the goose paper's network: CSPDarknet53, SPP and PANet."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from trapnest_trainer.networks.backbones import STRIDES, darknet_backbone
from trapnest_trainer.networks.base import Network, NetworkSpec
from trapnest_trainer.networks.heads.anchor import CiouAnchorHead
from trapnest_trainer.networks.layers import PerLevel, PyramidPath, conv_bn_leaky, yolo_conv_set
from trapnest_trainer.networks.yolov3 import NECK_CHANNELS


class ExportableMish(nn.Mish):
    """The Mish activation, exported by way of a sigmoid, since ONNX Runtime has no quick softplus."""

    def forward(self, input: Tensor) -> Tensor:
        if not torch.onnx.is_in_onnx_export():
            return super().forward(input)
        falling = torch.sigmoid(-input)
        return 2 * input / (1 + falling * falling) - input


class SpatialPyramidPooling(nn.Module):
    """A map concatenated with its maxima over 5, 9 and 13 cells. Pooling by 5 three times gives those more cheaply."""

    def forward(self, features: Tensor) -> Tensor:
        pooled = [features]
        for _ in range(3):
            pooled.append(functional.max_pool2d(pooled[-1], 5, stride=1, padding=2))
        return torch.cat(pooled, 1)


def build(spec: NetworkSpec) -> Network:
    backbone, channels = darknet_backbone("cspdarknet53", spec, ExportableMish)
    neck_channels = [spec.scale_channels(count) for count in NECK_CHANNELS]
    fine, middle, coarse = neck_channels
    spp = nn.Sequential(
        yolo_conv_set(channels[2], coarse, 3), SpatialPyramidPooling(), yolo_conv_set(4 * coarse, coarse, 3)
    )
    laterals = PerLevel([conv_bn_leaky(channels[0], fine, 1), conv_bn_leaky(channels[1], middle, 1), spp])
    top_down = PyramidPath(
        trunks=[nn.Identity(), yolo_conv_set(2 * middle, middle, 5), yolo_conv_set(2 * fine, fine, 5)],
        bridges=[conv_bn_leaky(coarse, middle, 1), conv_bn_leaky(middle, fine, 1)],
        top_down=True,
    )
    bottom_up = PyramidPath(
        trunks=[nn.Identity(), yolo_conv_set(2 * middle, middle, 5), yolo_conv_set(2 * coarse, coarse, 5)],
        bridges=[conv_bn_leaky(fine, middle, stride=2), conv_bn_leaky(middle, coarse, stride=2)],
        top_down=False,
    )
    head_channels = [2 * count for count in neck_channels]
    neck = nn.Sequential(laterals, top_down, bottom_up, PerLevel(map(conv_bn_leaky, neck_channels, head_channels)))
    return Network(backbone, neck, CiouAnchorHead(head_channels, STRIDES, spec.class_count))
