"""Builds YOLOv3 (Redmon and Farhadi, 2018), and the jujube paper's version with squeeze-and-excitation (SE)."""

from collections.abc import Sequence
from typing import Any

from timm.layers.squeeze_excite import SqueezeExcite
from torch import nn

from trapnest_trainer.networks.backbones import STRIDES, darknet_backbone
from trapnest_trainer.networks.base import Network, NetworkSpec
from trapnest_trainer.networks.heads.anchor import AnchorHead
from trapnest_trainer.networks.layers import PerLevel, PyramidPath, conv_bn_leaky, yolo_conv_set

NECK_CHANNELS = (128, 256, 512)  # finest first


def build(spec: NetworkSpec, *, squeeze_excite: bool = False) -> Network:
    backbone, channels = darknet_backbone("darknet53", spec, "leaky_relu")
    if squeeze_excite:
        _add_squeeze_excite(backbone, channels)
    neck_channels = [spec.scale_channels(count) for count in NECK_CHANNELS]
    fine, middle, coarse = neck_channels
    trunks = [
        yolo_conv_set(channels[2], coarse, 5),
        yolo_conv_set(middle + channels[1], middle, 5),
        yolo_conv_set(fine + channels[0], fine, 5),
    ]
    bridges = [conv_bn_leaky(coarse, middle, 1), conv_bn_leaky(middle, fine, 1)]
    head_channels = [2 * count for count in neck_channels]
    neck = nn.Sequential(
        PyramidPath(trunks, bridges, top_down=True), PerLevel(map(conv_bn_leaky, neck_channels, head_channels))
    )
    return Network(backbone, neck, AnchorHead(head_channels, STRIDES, spec.class_count))


def _add_squeeze_excite(backbone: Any, channels: Sequence[int]) -> None:
    """Puts an SE block after the two finer maps, inside the backbone, so that later stages get them weighted too."""
    stage_names = list(getattr(backbone, "return_layers", None) or backbone.feature_info.module_name())
    for name, count in zip(stage_names[:2], channels[:2], strict=True):
        backbone.set_submodule(name, nn.Sequential(backbone.get_submodule(name), SqueezeExcite(count)))
