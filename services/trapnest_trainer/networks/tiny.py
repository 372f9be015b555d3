"""Builds Tiny-YOLOv3, and the pheasant paper's ET-YOLO, which extends it.

That paper's figure of its layers was not available. Its text gives what changes; the channels that it leaves open are
set so that the weights come near its 56 MB.
"""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from trapnest_trainer.networks.backbones import STRIDES, timm_backbone
from trapnest_trainer.networks.base import Network, NetworkSpec
from trapnest_trainer.networks.heads.anchor import AnchorHead
from trapnest_trainer.networks.heads.centernet import CenterNetHead
from trapnest_trainer.networks.layers import PerLevel, PyramidPath, conv_bn_leaky
from trapnest_trainer.networks.yolov3 import NECK_CHANNELS

BACKBONE_CHANNELS = (16, 32, 64, 128, 256, 512, 1024)


class SameSizeMaxPool(nn.Module):
    """Darknet's 2x2 pooling with a stride of one, which keeps a map's size."""

    def forward(self, features: Tensor) -> Tensor:
        return functional.max_pool2d(features, 2, stride=1, padding=1)[..., 1:, 1:]


class StagedBackbone(nn.ModuleList):
    """A backbone that runs its stages one after another, and returns the output of each."""

    def forward(self, features: Tensor) -> list[Tensor]:
        maps = []
        for stage in self:
            features = stage(features)
            maps.append(features)
        return maps


def build_tiny_yolov3(spec: NetworkSpec) -> Network:
    backbone, channels = _backbone(spec, strided_conv=False)
    _, middle, coarse = map(spec.scale_channels, NECK_CHANNELS)
    trunks, bridges, outputs = _two_scale_neck_layers(spec, channels)
    neck = nn.Sequential(PyramidPath(trunks, bridges, top_down=True), PerLevel(outputs))
    return Network(backbone, neck, AnchorHead([middle, coarse], STRIDES[1:], spec.class_count))


def build_et_yolo(spec: NetworkSpec) -> Network:
    """Adds a strided convolution, a third scale and CenterNet's head to Tiny-YOLOv3."""
    backbone, channels = _backbone(spec, strided_conv=True)
    neck_channels = [spec.scale_channels(count) for count in NECK_CHANNELS]
    fine, middle, _ = neck_channels
    trunks, bridges, outputs = _two_scale_neck_layers(spec, channels)
    trunks.append(conv_bn_leaky(fine + channels[0], fine))
    bridges.append(conv_bn_leaky(middle, fine, 1))
    # CenterNet has a 3x3 convolution before each of heat, offset and size. The three run as one, each half as wide
    # as its map.
    tower_channels = [3 * count // 2 for count in neck_channels]
    neck = nn.Sequential(
        PyramidPath(trunks, bridges, top_down=True),
        PerLevel([nn.Identity(), *outputs]),
        PerLevel(map(conv_bn_leaky, neck_channels, tower_channels)),
    )
    return Network(backbone, neck, CenterNetHead(tower_channels, spec.class_count))


def _backbone(spec: NetworkSpec, *, strided_conv: bool) -> tuple[nn.Module, Sequence[int]]:
    """Returns the backbone and its maps' channels. `strided_conv` replaces the third pooling, as ET-YOLO does."""
    if spec.backbone:
        return timm_backbone(spec.backbone, spec.pretrained)
    c16, c32, c64, c128, c256, c512, c1024 = map(spec.scale_channels, BACKBONE_CHANNELS)
    pool = nn.MaxPool2d(2)
    to_stride_8: list[nn.Module] = [pool]
    if strided_conv:
        to_stride_8 = [conv_bn_leaky(c64, c128, stride=2), conv_bn_leaky(c128, c64, 1)]
    stages = [
        nn.Sequential(
            conv_bn_leaky(3, c16), pool, conv_bn_leaky(c16, c32), pool, conv_bn_leaky(c32, c64), *to_stride_8
        ),
        nn.Sequential(conv_bn_leaky(c64, c128), pool, conv_bn_leaky(c128, c256)),
        nn.Sequential(pool, conv_bn_leaky(c256, c512), SameSizeMaxPool(), conv_bn_leaky(c512, c1024)),
    ]
    return StagedBackbone(stages), (c64, c256, c1024)


def _two_scale_neck_layers(
    spec: NetworkSpec, backbone_channels: Sequence[int]
) -> tuple[list[nn.Module], list[nn.Module], list[nn.Module]]:
    """Returns the trunks and bridges of Tiny-YOLOv3's top-down path, and the layers that follow it on each map."""
    fine, middle, coarse = map(spec.scale_channels, NECK_CHANNELS)
    trunks: list[nn.Module] = [
        conv_bn_leaky(backbone_channels[2], middle, 1),
        conv_bn_leaky(fine + backbone_channels[1], middle),
    ]
    bridges: list[nn.Module] = [conv_bn_leaky(middle, fine, 1)]
    outputs = [nn.Identity(), conv_bn_leaky(middle, coarse)]
    return trunks, bridges, outputs
