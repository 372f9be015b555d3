"""Builds the default network: a timm backbone, a narrow feature pyramid (FPN) and a heatmap head."""

import math
from collections.abc import Sequence

from torch import Tensor, nn

from trapnest_trainer.networks.backbones import timm_backbone
from trapnest_trainer.networks.base import Network, NetworkSpec
from trapnest_trainer.networks.heads.heatmap import HeatmapHead, PyramidLevel
from trapnest_trainer.networks.layers import conv_bn_relu, upsample

DEFAULT_BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
NECK_CHANNELS = (48, 64, 96)  # finest first; a fine map has the most cells, so its channels cost the most
COARSE_BOTTLENECK_CHANNELS = 64

# The ranges overlap, so that no size lies on the edge of every level's. Eggs in a heap need a cell every 4 px;
# predicting four cells from each position of the stride-8 map gives that without any convolution at stride 4.
LEVELS = (
    PyramidLevel(stride=8, subdivision=2, min_box_px=0, max_box_px=56),
    PyramidLevel(stride=16, subdivision=1, min_box_px=36, max_box_px=160),
    PyramidLevel(stride=32, subdivision=1, min_box_px=104, max_box_px=math.inf),
)


class FeaturePyramid(nn.Module):
    """A top-down feature pyramid, which adds what each coarser map knows to the next finer one."""

    def __init__(self, backbone_channels: Sequence[int]) -> None:
        super().__init__()
        fine_in, middle_in, coarse_in = backbone_channels
        fine, middle, coarse = NECK_CHANNELS
        self.coarse = nn.Sequential(
            conv_bn_relu(coarse_in, COARSE_BOTTLENECK_CHANNELS, 1), conv_bn_relu(COARSE_BOTTLENECK_CHANNELS, coarse)
        )
        self.coarse_down = conv_bn_relu(coarse, middle, 1)
        self.middle_in = conv_bn_relu(middle_in, middle, 1)
        self.middle = nn.Sequential(conv_bn_relu(middle, middle), conv_bn_relu(middle, middle))
        self.middle_down = conv_bn_relu(middle, fine, 1)
        self.fine_in = conv_bn_relu(fine_in, fine, 1)
        self.fine = nn.Sequential(conv_bn_relu(fine, fine), conv_bn_relu(fine, fine))

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        coarse = self.coarse(maps[2])
        middle = self.middle(self.middle_in(maps[1]) + upsample(self.coarse_down(coarse)))
        fine = self.fine(self.fine_in(maps[0]) + upsample(self.middle_down(middle)))
        return [fine, middle, coarse]


def build(spec: NetworkSpec) -> Network:
    backbone, channels = timm_backbone(spec.backbone or DEFAULT_BACKBONE, spec.pretrained)
    return Network(backbone, FeaturePyramid(channels), HeatmapHead(NECK_CHANNELS, LEVELS, spec.class_count))
